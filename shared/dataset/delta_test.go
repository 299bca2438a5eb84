package dataset_test

import (
	"encoding/ascii85"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"uuid"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/fault"
)

// The tables here are built from the protocol, for what the deltalake library cannot write.

func commitName(version int) string { return fmt.Sprintf("t/_delta_log/%020d.json", version) }

func deltaProtocol(features ...string) string {
	return fmt.Sprintf(`{"protocol":{"minReaderVersion":3,"readerFeatures":["%s"]}}`, strings.Join(features, `","`))
}

// deltaSchema takes each column as "NAME TYPE PHYSICAL-NAME". Those called "part" are partition columns.
func deltaSchema(columns ...string) string {
	var fields, partitions []string
	for _, column := range columns {
		words := strings.Fields(column)
		kind := strconv.Quote(words[1])
		if words[1] == "array" {
			kind = `{"type":"array","elementType":"float"}`
		}
		fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s,"metadata":{"delta.columnMapping.physicalName":%q}}`, words[0], kind, words[2]))
		if words[0] == "part" {
			partitions = append(partitions, words[0])
		}
	}
	return fmt.Sprintf(`{"metaData":{"format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":%q,`+
		`"configuration":{"delta.columnMapping.mode":"name"}}}`, `{"type":"struct","fields":[`+strings.Join(fields, ",")+`]}`, partitions)
}

func deletionVector(t testing.TB, rows ...int64) []byte {
	var set lake.RowSet
	for _, row := range rows {
		set.Add(row)
	}
	bitmap, err := set.MarshalBinary()
	require.NoError(t, err)
	return append(binary.LittleEndian.AppendUint32(nil, 1681511377), bitmap...)
}

// framed is a deletion vector as it lies in a file, for Delta and for Iceberg.
func framed(vector []byte) string {
	frame := append(binary.BigEndian.AppendUint32(nil, uint32(len(vector))), vector...)
	return string(binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(vector)))
}

func z85(data []byte) string {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	data = append(slices.Clone(data), make([]byte, -len(data)&3)...)
	digits := make([]byte, ascii85.MaxEncodedLen(len(data)))
	plain := strings.ReplaceAll(string(digits[:ascii85.Encode(digits, data)]), "z", "!!!!!")
	return strings.Map(func(digit rune) rune { return rune(alphabet[digit-'!']) }, plain)
}

func addWithVector(storage, data string, rows int) string {
	return fmt.Sprintf(`{"add":{"path":"a.parquet","deletionVector":{"storageType":%q,"pathOrInlineDv":%q,"offset":1,"cardinality":%d}}}`,
		storage, data, rows)
}

func addDeleting(t testing.TB, rows ...int64) string {
	return addWithVector("i", z85(deletionVector(t, rows...)), len(rows))
}

func TestATableReadsAsItsLiveRowsDo(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		// The first table is large enough for a row group to be cut into shards.
		rows, groupRows := 1+random.IntN(20_000), 1+random.Int64N(6000)
		if seed == 0 {
			rows, groupRows = 600_000, 500_000
		}
		var deleted, live []int64
		var numbers []string
		var want []float64
		for isDeleted := seed%2 == 1; len(numbers) < rows; isDeleted = !isDeleted {
			for range 1 + random.IntN(1<<random.IntN(14)) {
				row := int64(len(numbers))
				numbers = append(numbers, strconv.FormatInt(row, 10))
				if isDeleted {
					deleted = append(deleted, row)
				} else {
					live, want = append(live, row), append(want, float64(row))
				}
			}
		}
		values := "[" + strings.Join(numbers, ",") + "]"
		id := uuid.New()
		enter(t, files{
			"t/a.parquet": asRowGroups(t, groupRows, col("x", f64, values), col("w", f32, values), col("id", i64, values)),
			"t/ab/deletion_vector_" + id.String() + ".bin": "\x01" + framed(deletionVector(t, deleted...)),
			commitName(0): deltaProtocol("deletionVectors") + deltaSchema("x double x", "w float w", "id long id") +
				addWithVector("u", "ab"+z85(id[:]), len(deleted)),
		})
		plan := open(t, local, choosing(dataset.Selection{Weights: "w"}), "t")
		require.True(t, plan.Consistent())
		require.True(t, seed > 0 || len(plan.Shards) > 1)
		got, err := collect(t, local, plan, 1+random.IntN(3000))
		require.NoError(t, err)
		require.True(t, slices.Equal(want, got.values) && slices.Equal(want, got.weights), "seed %d", seed)
		ids := carried(t, plan)
		require.True(t, slices.EqualFunc(live, ids, func(row int64, id string) bool { return numbers[row] == id }), "seed %d", seed)
		for range 50 {
			position := random.Int64N(plan.Rows)
			_, row := plan.Locate(position)
			require.Equal(t, live[position], row, "seed %d", seed)
		}

		narrow := open(t, local, choosing(dataset.Selection{Columns: []string{"w"}}), "t")
		require.True(t, slices.Equal(want, readAll(t, local, narrow)), "seed %d", seed)
	}
}

func TestKeptColumnsOfEveryTypeLoseTheirDeletedRows(t *testing.T) {
	const rows = 3000
	random := rand.New(rand.NewPCG(1, 0))
	var kept []column
	var fields []string
	add := func(name string, kind arrow.DataType, choices ...string) {
		values := make([]string, rows)
		for row := range values {
			values[row] = choices[random.IntN(len(choices))]
			if row%1000 > 300 && random.IntN(5) == 0 {
				values[row] = "null"
			}
		}
		kept = append(kept, col(name, kind, "["+strings.Join(values, ",")+"]"))
		// A stored column has the type that its file gives it, whatever the log says.
		fields = append(fields, name+" string "+name)
	}
	numbers := strings.Fields("1 2 3 4 5 6 7")
	add("x", f64, numbers...)
	add("small", arrow.PrimitiveTypes.Int8, numbers...)
	add("half", arrow.FixedWidthTypes.Float16, numbers...)
	add("day", arrow.FixedWidthTypes.Date32, numbers...)
	add("at", arrow.FixedWidthTypes.Timestamp_us, numbers...)
	add("price", &arrow.Decimal128Type{Precision: 5, Scale: 1}, numbers...)
	add("flag", arrow.FixedWidthTypes.Boolean, "true", "false")
	add("name", text, `""`, `"a"`, `"bb"`, `"ccc"`)
	add("tags", arrow.MapOf(text, i32), `[]`, `[{"key": "a", "value": 1}]`, `[{"key": "b", "value": 2}]`)
	enter(t, files{"t/a.parquet": asRowGroups(t, 1300, kept...), commitName(0): ""})
	options := choosing(dataset.Selection{Columns: []string{"x"}, Keep: []string{"*"}})

	var deleted []int64
	var want []string
	for row, cells := range carried(t, open(t, local, options, "t/a.parquet")) {
		if row%700 > 200 && random.IntN(3) == 0 {
			deleted = append(deleted, int64(row))
		} else {
			want = append(want, cells)
		}
	}
	commit := deltaProtocol("deletionVectors") + deltaSchema(fields...) + addDeleting(t, deleted...)
	require.NoError(t, os.WriteFile(commitName(0), []byte(commit), 0o600))
	require.Equal(t, want, carried(t, open(t, local, options, "t")))
}

func TestADeletedVectorMayHaveAnyLength(t *testing.T) {
	vectors := asParquet(t, col("v", arrow.ListOf(f32), "[[9], [1, 2], [9, 9, 9], [], [3, 4], [9], [5, 6], [9]]"))
	start := deltaProtocol("deletionVectors") + deltaSchema("v array v")
	enter(t, files{"t/a.parquet": vectors, commitName(0): start + addDeleting(t, 0, 2, 3, 5, 7)})
	require.Equal(t, []float64{1, 2, 3, 4, 5, 6}, readAll(t, local, open(t, local, dataset.Options{}, "t")))

	enter(t, files{"t/a.parquet": vectors, commitName(0): start + addDeleting(t, 0, 2, 3, 7)})
	requireFault(t, failure(t, dataset.Options{}, "t"), fault.Data, "t/a.parquet", "row 5", "1 values, not 2")
}

func TestDeltaColumnsAreRenamedAddedAndDropped(t *testing.T) {
	enter(t, files{
		"t/1.parquet": asParquet(t, col("c1", i32, "[1]"), col("c2", f64, "[2]"), col("c3", f64, "[3]")),
		"t/2.parquet": asParquet(t, col("c4", f64, "[40]"), col("c2", f64, "[20]"), col("c1", i64, "[10]")),
		commitName(0): deltaProtocol("columnMapping", "typeWidening") + deltaSchema("a integer c1", "b double c2", "c double c3", "part integer c5") +
			`{"add":{"path":"1.parquet","partitionValues":{"c5":"9"}}}`,
		// a and b swap names, and c is dropped and added again.
		commitName(1): deltaSchema("b long c1", "a double c2", "c double c4", "part integer c5") +
			`{"add":{"path":"2.parquet","partitionValues":{"c5":"10"}}}`,
	})
	plan := open(t, local, choosing(dataset.Selection{Keep: []string{"*"}}), "t")
	require.Equal(t, []string{"b", "a", "c"}, plan.Columns)
	require.Equal(t, []float64{1, 2, null, 10, 20, 40}, readAll(t, local, plan))
	require.Equal(t, []string{"1|2|(null)|9", "10|20|40|10"}, carried(t, plan))
	require.Equal(t, "1", plan.Pin.Tables[0].Snapshot)

	plan = open(t, local, dataset.Options{Tables: dataset.TableOptions{Snapshot: "0"}}, "t")
	require.Equal(t, []string{"a", "b", "c"}, plan.Columns)
	require.Equal(t, []float64{1, 2, 3}, readAll(t, local, plan))
	require.Equal(t, []string{"t/2.parquet"}, fileNames(open(t, local, where("part>9"), "t", "./t")))
}

func TestBadDeltaTablesAreRefused(t *testing.T) {
	start := deltaProtocol("deletionVectors") + deltaSchema("x double x")
	vector := framed(deletionVector(t, 0))
	for cause, commit := range map[string]string{
		`Delta feature "catalogManaged"`:  deltaProtocol("deletionVectors", "catalogManaged"),
		`reader version "4"`:              `{"protocol":{"minReaderVersion":4}}`,
		`column type "quaternion"`:        deltaSchema("x quaternion x"),
		`kind of deletion vector "q"`:     addWithVector("q", "", 1),
		"00000000000000000001.json is":    `{"add":{"path":"a.par`,
		"gone.parquet is missing":         `{"add":{"path":"gone.parquet"}}`,
		"is not Parquet":                  `{"add":{"path":"b.csv"}}`,
		"twice":                           `{"add":{"path":"a.parquet"}}` + addDeleting(t, 0),
		"rows that the file does not":     addDeleting(t, 2),
		"log says 2":                      addWithVector("i", z85(deletionVector(t, 0)), 2),
		"does not match its checksum":     addWithVector("p", "damaged.bin", 1),
		"lies outside the file":           addWithVector("p", "short.bin", 1),
		`"noon" is not a value of column`: deltaSchema("x double x", "part date part") + `{"add":{"path":"a.parquet","partitionValues":{"part":"noon"}}}`,
		"there are no rows":               addDeleting(t, 0, 1),
	} {
		enter(t, files{
			commitName(0): start, commitName(1): commit, "t/a.parquet": asParquet(t, col("x", f64, "[1, 2]")), "t/b.csv": oneRow,
			"t/damaged.bin": "\x01" + vector[:len(vector)-4] + "zero", "t/short.bin": "\x01" + vector[:len(vector)-1],
		})
		requireFault(t, failure(t, dataset.Options{}, "t"), fault.Data, cause)
	}
	requireFault(t, failure(t, dataset.Options{Tables: dataset.TableOptions{Snapshot: "7"}}, "t"), fault.Usage, "versions 0 to 1")
	require.NoError(t, os.Remove(commitName(0)))
	requireFault(t, failure(t, dataset.Options{}, "t"), fault.Data, "needs commit 0")
}
