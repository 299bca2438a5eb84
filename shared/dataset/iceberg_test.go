package dataset_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
)

// The tables here are built from the specification, for what the pyiceberg library cannot write.

const (
	positionDeletes, equalityDeletes = 1, 2
	icebergMetadata                  = "t/metadata/v1.metadata.json"
)

// icebergFile is a manifest's entry. It is in the partition with this value of the column part, or in none if that is 0.
type icebergFile struct {
	Content   int     `avro:"content"`
	Path      string  `avro:"file_path"`
	Format    string  `avro:"file_format"`
	Rows      int64   `avro:"record_count"`
	Keys      []int32 `avro:"equality_ids"`
	Target    *string `avro:"referenced_data_file"`
	Offset    *int64  `avro:"content_offset"`
	Partition struct {
		Part int32 `avro:"part"`
	} `avro:"partition"`

	sequence int64
}

func inPartition(part int32, sequence int64, content int, name string, keys ...int32) icebergFile {
	file := icebergFile{Content: content, Path: "s3://old/place/" + name, Format: "PARQUET", Rows: 1, Keys: keys, sequence: sequence}
	file.Partition.Part = part
	return file
}

func asAvro(t testing.TB, schema string, records ...any) string {
	var out bytes.Buffer
	writer, err := ocf.NewWriter(&out, avro.MustParse(schema))
	require.NoError(t, err)
	for _, record := range records {
		require.NoError(t, writer.Encode(record))
	}
	require.NoError(t, writer.Close())
	return out.String()
}

// icebergTable adds to the tree a table that was copied to t from elsewhere. It has the columns id, name, part and
// bonus, with the field ids 1 to 4, and once had the column old, with the id 5.
func icebergTable(t testing.TB, tree files, entries ...icebergFile) files {
	const entrySchema = `{"type":"record","name":"entry","fields":[{"name":"status","type":"int"},
		{"name":"data_file","type":{"type":"record","name":"file","fields":[
			{"name":"content","type":"int"},{"name":"file_path","type":"string"},{"name":"file_format","type":"string"},
			{"name":"partition","type":{"type":"record","name":"partition","fields":[%s]}},
			{"name":"record_count","type":"long"},{"name":"equality_ids","type":{"type":"array","items":"int"}},
			{"name":"referenced_data_file","type":["null","string"]},{"name":"content_offset","type":["null","long"]}]}}]}`
	tree = maps.Clone(tree)
	var manifests []any
	for i, file := range entries {
		spec, partitionFields := 0, ""
		if file.Partition.Part != 0 {
			spec, partitionFields = 1, `{"name":"part","type":"int"}`
		}
		name := fmt.Sprintf("metadata/%d.avro", i)
		tree["t/"+name] = asAvro(t, fmt.Sprintf(entrySchema, partitionFields), avro.ArrayRecord{1, file})
		manifests = append(manifests, avro.ArrayRecord{"s3://old/place/" + name, spec, file.sequence})
	}
	tree["t/metadata/list.avro"] = asAvro(t, `{"type":"record","name":"manifest","fields":[{"name":"manifest_path","type":"string"},
		{"name":"partition_spec_id","type":"int"},{"name":"sequence_number","type":"long"}]}`, manifests...)
	tree[icebergMetadata] = `{"format-version":3,"location":"s3://old/place","current-schema-id":1,"current-snapshot-id":7,
		"schemas":[{"schema-id":0,"fields":[{"id":5,"name":"old","type":"int"}]},
			{"schema-id":1,"fields":[{"id":1,"name":"id","type":"long"},{"id":2,"name":"name","type":"string"},
				{"id":3,"name":"part","type":"int"},{"id":4,"name":"bonus","type":"float","initial-default":0.1}]}],
		"partition-specs":[{"spec-id":0,"fields":[]},{"spec-id":1,"fields":[{"source-id":3,"transform":"identity"}]}],
		"refs":{"main":{"snapshot-id":7,"type":"branch"}},"properties":{},
		"snapshots":[{"snapshot-id":7,"manifest-list":"s3://old/place/metadata/list.avro"}]}`
	return tree
}

// withIDs writes a Parquet file whose columns' names end in their field ids.
func withIDs(t testing.TB, columns ...column) string {
	batch := record(columns)
	fields := batch.Schema().Fields()
	for i, field := range fields {
		fields[i].Metadata = arrow.NewMetadata([]string{"PARQUET:field_id"}, []string{field.Name[len(field.Name)-1:]})
	}
	schema := arrow.NewSchema(fields, nil)
	var out bytes.Buffer
	writer, err := pqarrow.NewFileWriter(schema, &out, nil, pqarrow.DefaultWriterProps())
	require.NoError(t, err)
	require.NoError(t, writer.Write(array.NewRecordBatch(schema, batch.Columns(), batch.NumRows())))
	require.NoError(t, writer.Close())
	return out.String()
}

func TestIcebergDeletesApplyByCommitAndPartition(t *testing.T) {
	names := col("name2", text, `["x", "y", null, "y"]`)
	vector := framed(deletionVector(t, 3))
	tree := files{
		"t/a":      withIDs(t, col("id1", i32, "[1, 2, 3, 4]"), names, col("old5", i32, "[0, 0, 0, 8]")),
		"t/b":      withIDs(t, names, col("id1", i64, "[5, 6, 7, 8]")),
		"t/c":      withIDs(t, col("id1", i64, "[9, 10, 11, 12]"), names),
		"t/vector": "PFA1" + vector,
		"t/positions": asParquet(t, col("pos", i64, "[0, 2, 1]"),
			col("file_path", text, `["s3://old/place/a", "s3://old/place/a", "s3://old/place/c"]`)),
		"t/ids":   withIDs(t, col("id1", i64, "[2, 6, 10]")),
		"t/pairs": withIDs(t, col("part3", i32, "[2, 1]"), col("name2", text, `[null, "x"]`)),
		"t/olds":  withIDs(t, col("old5", i32, "[8]")),
	}
	vectorOfA := inPartition(1, 4, positionDeletes, "vector")
	vectorOfA.Format, vectorOfA.Target, vectorOfA.Offset = "PUFFIN", new("s3://old/place/a"), new(int64(4))
	for _, c := range []struct {
		what    string
		deletes []icebergFile
		gone    []int
	}{
		{"nothing", nil, nil},
		{"positions in older data", []icebergFile{inPartition(1, 2, positionDeletes, "positions")}, []int{1, 3}},
		{"positions in data of the same commit", []icebergFile{inPartition(1, 3, positionDeletes, "positions")}, []int{1, 3, 10}},
		{"a vector in place of positions", []icebergFile{inPartition(1, 3, positionDeletes, "positions"), vectorOfA}, []int{4, 10}},
		{"keys in one partition", []icebergFile{inPartition(1, 4, equalityDeletes, "ids", 1)}, []int{2, 10}},
		{"keys in older data only", []icebergFile{inPartition(0, 3, equalityDeletes, "ids", 1)}, []int{2, 6}},
		{"a null and a partition value", []icebergFile{inPartition(0, 2, equalityDeletes, "pairs", 3, 2)}, []int{1, 7}},
		{"a dropped column", []icebergFile{inPartition(0, 2, equalityDeletes, "olds", 5)}, []int{4}},
		{"keys beside a vector", []icebergFile{vectorOfA, inPartition(1, 2, equalityDeletes, "ids", 1)}, []int{2, 4}},
	} {
		data := []icebergFile{inPartition(1, 3, 0, "c"), inPartition(1, 1, 0, "a"), inPartition(2, 1, 0, "b")}
		enter(t, icebergTable(t, tree, append(data, c.deletes...)...))
		var want []string
		for id := 1; id <= 12; id++ {
			if !slices.Contains(c.gone, id) {
				want = append(want, strconv.Itoa(id))
			}
		}
		require.Equal(t, want, carried(t, open(t, local, dataset.Options{}, "t")), c.what)
	}
}

func TestIcebergFillsInWhatAFileLacks(t *testing.T) {
	tree := files{
		"t/a": withIDs(t, col("id1", i64, "[1]"), col("part3", i32, "[5]"), col("bonus4", f32, "[2]")),
		"t/b": withIDs(t, col("id1", i64, "[2]")),
	}
	enter(t, icebergTable(t, tree, inPartition(0, 1, 0, "a"), inPartition(6, 1, 0, "b")))
	plan := open(t, local, dataset.Options{Tables: dataset.TableOptions{Snapshot: "main"}}, icebergMetadata)
	require.Equal(t, []string{"part", "bonus"}, plan.Columns)
	require.Equal(t, []float64{5, 2, 6, float64(float32(0.1))}, readAll(t, local, plan))
	require.Equal(t, "7", plan.Pin.Tables[0].Snapshot)
	requireFault(t, failure(t, where("part=6"), "t"), fault.Usage, `"part" is not a plain partition column`)
}

func TestTheNewestIcebergMetadataIsRead(t *testing.T) {
	tree := icebergTable(t, files{"t/a": withIDs(t, col("id1", i64, "[1]"))}, inPartition(0, 1, 0, "a"))
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte(tree[icebergMetadata]))
	require.NoError(t, writer.Close())
	tree["t/metadata/v10.gz.metadata.json"] = zipped.String()
	for _, name := range []string{"v1", "v9", "12345678-a-temporary-file"} {
		tree["t/metadata/"+name+".metadata.json"] = "not this one"
	}
	enter(t, tree)
	require.NoError(t, failure(t, dataset.Options{}, "t"))

	tree["t/metadata/00010-rival.metadata.json"] = "{}"
	enter(t, tree)
	requireFault(t, failure(t, dataset.Options{}, "t"), fault.Data, "have the same version", "--catalog")
}

func TestBadIcebergTablesAreRefused(t *testing.T) {
	tree := files{"t/a": withIDs(t, col("id1", i64, "[1]")), "t/bare": asParquet(t, col("id", i64, "[1]"))}
	data, orc := inPartition(0, 1, 0, "a"), inPartition(0, 1, 0, "a")
	orc.Format = "ORC"
	tooMany := inPartition(0, 2, equalityDeletes, "a", 1)
	tooMany.Rows = 1 << 30
	for cause, file := range map[string]icebergFile{
		`file format "ORC"`: orc, `kind of file "3"`: inPartition(0, 1, 3, "a"), "no field ids": inPartition(0, 1, 0, "bare"),
		"gone is missing": inPartition(0, 1, 0, "gone"), "on nested fields": inPartition(0, 2, equalityDeletes, "a", 9),
		"compact it": tooMany, `lack the column "file_path"`: inPartition(0, 1, positionDeletes, "a"),
	} {
		enter(t, icebergTable(t, tree, data, file))
		requireFault(t, failure(t, dataset.Options{}, "t"), fault.Data, cause)
	}
	for cause, change := range map[string][2]string{
		`format version "4"`:   {`"format-version":3`, `"format-version":4`},
		`column type "tensor"`: {`"string"`, `"tensor"`},
		`"encryption"`:         {`"properties":{}`, `"properties":{"encryption.key-id":"k"}`},
		"no current snapshot":  {`"current-snapshot-id":7`, `"current-snapshot-id":null`},
		"0.avro is damaged":    {},
	} {
		table := icebergTable(t, tree, data)
		table[icebergMetadata] = strings.Replace(table[icebergMetadata], change[0], change[1], 1)
		table["t/metadata/0.avro"] = table["t/metadata/0.avro"][:len(table["t/metadata/0.avro"])-5]
		enter(t, table)
		requireFault(t, failure(t, dataset.Options{}, "t"), fault.Data, cause)
	}
}
