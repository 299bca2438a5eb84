package delta

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/store"
)

// readParquetActions reads a checkpoint or a sidecar, which has a column for each kind of action and a row for each
// action. Its Remove actions are left out: they are there for VACUUM, and cancel nothing in the checkpoint.
func readParquetActions(ctx context.Context, st store.Reader, location string) ([]action, error) {
	var chosen []table.Column
	choose := func(stored []table.Column) ([]table.Column, error) {
		chosen = slices.DeleteFunc(stored, func(c table.Column) bool {
			return !slices.Contains([]string{"add", "metaData", "protocol", "sidecar"}, c.Name)
		})
		return chosen, nil
	}
	var actions []action
	err := lake.ScanParquet(ctx, st, location, choose, func(columns []arrow.Array, rows int) error {
		for i, column := range columns {
			for row := range rows {
				if column.IsValid(row) {
					actions = append(actions, decodeAction(chosen[i].Name, cell{column, row}))
				}
			}
		}
		return nil
	})
	return actions, err
}

func decodeAction(kind string, c cell) action {
	switch kind {
	case "protocol":
		return action{Protocol: &protocol{
			MinReaderVersion: c.field("minReaderVersion").integer(), ReaderFeatures: c.field("readerFeatures").textList(),
		}}
	case "metaData":
		return action{Metadata: &metadata{
			Format: fileFormat{c.field("format").field("provider").text()}, Schema: c.field("schemaString").text(),
			PartitionColumns: c.field("partitionColumns").textList(), Configuration: c.field("configuration").textMap(),
		}}
	case "sidecar":
		return action{Sidecar: &fileAction{Path: c.field("path").text()}}
	}
	added := &fileAction{Path: c.field("path").text(), PartitionValues: c.field("partitionValues").textMap()}
	if vector := c.field("deletionVector"); vector.field("storageType").text() != "" {
		added.DeletionVector = &deletionVector{
			StorageType: vector.field("storageType").text(), PathOrData: vector.field("pathOrInlineDv").text(),
			Offset: vector.field("offset").integer(), Cardinality: vector.field("cardinality").integer(),
		}
	}
	return action{Add: added}
}

// cell is one value of an array. A null or absent one reads as a zero value, and one of another type panics.
type cell struct {
	values arrow.Array
	row    int
}

func (c cell) isNull() bool { return c.values == nil || c.values.IsNull(c.row) }

func (c cell) field(name string) cell {
	if c.isNull() {
		return cell{}
	}
	index, found := c.values.DataType().(*arrow.StructType).FieldIdx(name)
	if !found {
		return cell{}
	}
	return cell{c.values.(*array.Struct).Field(index), c.row}
}

func (c cell) text() string {
	if c.isNull() {
		return ""
	}
	return strings.Clone(c.values.(*array.String).Value(c.row))
}

func (c cell) integer() int64 {
	if c.isNull() {
		return 0
	}
	if narrow, isNarrow := c.values.(*array.Int32); isNarrow {
		return int64(narrow.Value(c.row))
	}
	return c.values.(*array.Int64).Value(c.row)
}

// elements gives the items of a list, or the entries of a map.
func (c cell) elements() []cell {
	if c.isNull() {
		return nil
	}
	list := c.values.(array.ListLike)
	var cells []cell
	for i, end := list.ValueOffsets(c.row); i < end; i++ {
		cells = append(cells, cell{list.ListValues(), int(i)})
	}
	return cells
}

func (c cell) textList() []string {
	var texts []string
	for _, item := range c.elements() {
		texts = append(texts, item.text())
	}
	return texts
}

func (c cell) textMap() map[string]string {
	texts := map[string]string{}
	for _, entry := range c.elements() {
		texts[entry.field("key").text()] = entry.field("value").text()
	}
	return texts
}
