package iceberg

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/dataset/table"
)

// maxEqualityDeletes bounds the keys that are held in memory, at about 300 MB if they are short.
const maxEqualityDeletes = 5_000_000

// deletedKeys holds the equality deletes of one partition that compare the same columns.
type deletedKeys struct {
	ids []int32
	// newest is the sequence number of the last commit that deleted any key.
	newest int64

	mutex sync.Mutex
	// sequences holds that number for each key.
	sequences map[string]int64
}

// applyEqualityDeletes applies the deletes that name rows by the values of some columns. They apply to data from
// earlier commits only. The rows are looked for now, because a plan must know how many live rows each file has.
func (p *planner) applyEqualityDeletes(ctx context.Context, data []dataFile, deletes []*entry) error {
	byPartition, err := p.readEqualityDeletes(ctx, data, deletes)
	if err != nil || len(byPartition) == 0 {
		return err
	}
	return lake.ForEach(ctx, data, func(ctx context.Context, d dataFile) error {
		for _, partition := range d.scopes() {
			for _, keys := range byPartition[partition] {
				if keys.newest <= d.sequence {
					continue
				}
				err := p.scanKeys(ctx, d.file, keys.ids, func(row int64, key []byte) {
					if keys.sequences[string(key)] > d.sequence {
						d.deleted().Add(row)
					}
				})
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// scopes gives the partitions whose equality deletes apply to a file: its own, and the whole table.
func (d dataFile) scopes() []partitionKey { return slices.Compact([]partitionKey{d.partition, {}}) }

// readEqualityDeletes reads the equality deletes that may apply to some of the data.
func (p *planner) readEqualityDeletes(ctx context.Context, data []dataFile, deletes []*entry) (map[partitionKey][]*deletedKeys, error) {
	oldestData := map[partitionKey]int64{}
	for _, d := range data {
		for _, partition := range d.scopes() {
			if oldest, found := oldestData[partition]; !found || d.sequence < oldest {
				oldestData[partition] = d.sequence
			}
		}
	}
	type deleteFile struct {
		*entry
		keys *deletedKeys
	}
	var files []deleteFile
	var total int64
	byPartition := map[partitionKey][]*deletedKeys{}
	for _, e := range deletes {
		oldest, hasData := oldestData[e.partition]
		if e.File.Content != equalityDeletes || !hasData || e.sequence <= oldest {
			continue
		}
		if err := e.requireParquet(); err != nil {
			return nil, err
		}
		ids := slices.Sorted(slices.Values(e.File.EqualityIDs))
		at := slices.IndexFunc(byPartition[e.partition], func(keys *deletedKeys) bool { return slices.Equal(keys.ids, ids) })
		if at < 0 {
			at = len(byPartition[e.partition])
			byPartition[e.partition] = append(byPartition[e.partition], &deletedKeys{ids: ids, sequences: map[string]int64{}})
		}
		keys := byPartition[e.partition][at]
		keys.newest = max(keys.newest, e.sequence)
		files, total = append(files, deleteFile{e, keys}), total+e.File.Rows
	}
	if total > maxEqualityDeletes {
		return nil, fmt.Errorf("the table has %d equality deletes, and the limit is %d: compact it, in Spark with rewrite_data_files",
			total, maxEqualityDeletes)
	}
	return byPartition, lake.ForEach(ctx, files, func(ctx context.Context, f deleteFile) error {
		file, err := p.dataFile(f.entry)
		if err != nil {
			return err
		}
		return p.scanKeys(ctx, file, f.keys.ids, func(_ int64, key []byte) {
			f.keys.mutex.Lock()
			defer f.keys.mutex.Unlock()
			f.keys.sequences[string(key)] = max(f.keys.sequences[string(key)], f.sequence)
		})
	})
}

// scanKeys calls visit with the key of each row of a file. The key is valid until visit returns.
func (p *planner) scanKeys(ctx context.Context, file *lake.File, ids []int32, visit func(row int64, key []byte)) error {
	columns := make([]lake.Column, len(ids))
	for i, id := range ids {
		if p.byID[id] == nil || p.byID[id].Type == nil {
			return lake.Unsupported("Iceberg feature", "equality deletes on nested fields")
		}
		columns[i] = *p.byID[id]
	}
	if len(columns) == 0 {
		return fmt.Errorf("the equality deletes in %s name no column", file.Location)
	}
	// constants holds the encoded value of each column that the file does not store, and nil for the others.
	constants := make([][]byte, len(columns))
	choose := func(stored []table.Column) (chosen []table.Column, _ error) {
		projection, err := lake.Project(columns, stored)
		if err != nil {
			return nil, err
		}
		for i := range columns {
			if at, found := projection.Find(&columns[i]); found {
				chosen = append(chosen, stored[at])
				continue
			}
			value, err := constantOf(file, &columns[i]).Array(columns[i].Type)
			if err != nil {
				return nil, err
			}
			constants[i] = appendKey(nil, value, 0)
		}
		return chosen, nil
	}
	var key []byte
	var first int64
	return lake.ScanParquet(ctx, p.st, file.Location, choose, func(stored []arrow.Array, rows int) error {
		for row := range rows {
			key = key[:0]
			next := 0
			for _, constant := range constants {
				key = append(key, constant...)
				if constant == nil {
					key = appendKey(key, stored[next], row)
					next++
				}
			}
			visit(first+int64(row), key)
		}
		first += int64(rows)
		return nil
	})
}

// constantOf gives the value of a column in a file that does not store it.
func constantOf(file *lake.File, column *lake.Column) lake.Value {
	for _, p := range file.Partition {
		if p.Column.ID == column.ID {
			return p.Value
		}
	}
	if column.Default != nil {
		return *column.Default
	}
	return lake.Value{Null: true}
}

// appendKey encodes a value so that equal values have equal bytes, even if their column has been widened in between.
// A null equals a null.
func appendKey(key []byte, values arrow.Array, row int) []byte {
	if values.IsNull(row) {
		return append(key, 0)
	}
	key = append(key, 1)
	appendTime := func(seconds int64, nanoseconds int) []byte {
		return binary.AppendVarint(binary.AppendVarint(key, seconds), int64(nanoseconds))
	}
	switch a := values.(type) {
	case *array.Int8:
		return binary.AppendVarint(key, int64(a.Value(row)))
	case *array.Int16:
		return binary.AppendVarint(key, int64(a.Value(row)))
	case *array.Int32:
		return binary.AppendVarint(key, int64(a.Value(row)))
	case *array.Int64:
		return binary.AppendVarint(key, a.Value(row))
	case *array.Float32:
		return binary.AppendUvarint(key, math.Float64bits(float64(a.Value(row))))
	case *array.Float64:
		return binary.AppendUvarint(key, math.Float64bits(a.Value(row)))
	case *array.Decimal128:
		return binary.AppendUvarint(binary.AppendVarint(key, a.Value(row).HighBits()), a.Value(row).LowBits())
	case *array.Date32:
		return appendTime(a.Value(row).ToTime().Unix(), 0)
	case *array.Timestamp:
		instant := a.Value(row).ToTime(a.DataType().(*arrow.TimestampType).Unit)
		return appendTime(instant.Unix(), instant.Nanosecond())
	}
	text := values.ValueStr(row)
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}
