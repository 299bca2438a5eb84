package dataset

import (
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/dataset/table"
)

// NullPartition is how Hive, and all that follow it, spell a null in a folder's name.
const NullPartition = "__HIVE_DEFAULT_PARTITION__"

// folderPartitions gives the values of the key=value folders in a file's name, the innermost first.
func folderPartitions(name string) []lake.PartitionValue {
	var values []lake.PartitionValue
	for _, folder := range slices.Backward(strings.Split(path.Dir(name), "/")) {
		key, text, isPartition := strings.Cut(folder, "=")
		if !isPartition || key == "" {
			continue
		}
		text = unescape(text)
		if text == NullPartition {
			text = ""
		}
		values = append(values, lake.PartitionValue{Column: &lake.Column{Name: unescape(key)}, Text: text, Null: text == ""})
	}
	return values
}

// withPartitions gives a plain file its own columns, and then a field for each key=value folder in its name.
// Of two columns with one name, the file's own wins, and then the innermost folder's.
func (f *File) withPartitions(stored []table.Column) *schema {
	s := &schema{fields: make([]Field, len(stored))}
	for i, column := range stored {
		s.fields[i] = Field{column, Stored}
	}
	for _, value := range folderPartitions(f.Name) {
		key := value.Column.Name
		if slices.ContainsFunc(s.fields, func(field Field) bool { return strings.EqualFold(field.Name, key) }) {
			continue
		}
		column := table.Column{Name: key, Index: len(f.Partition), Type: arrow.BinaryTypes.String, Empty: value.Null}
		if !math.IsNaN(partitionNumber(value.Text)) {
			column.Kind, column.Wide = table.Number, true
		}
		s.fields = slices.Insert(s.fields, len(stored), Field{column, Partition})
		f.Partition = append(f.Partition, value.Text)
	}
	return s
}

// isConstant reports whether the field's value is in File.Partition.
func (f *Field) isConstant() bool { return f.Origin == Partition || f.Origin == Constant }

// constant gives the value as a feature of a field that the file does not store.
func (f *File) constant(field *Field) float64 {
	switch {
	case !field.isConstant():
		return math.NaN()
	case field.Unit != 0:
		return lake.Ordinal(f.Partition[field.Index])
	}
	return partitionNumber(f.Partition[field.Index])
}

// partitionNumber is a partition value as a number, or NaN.
func partitionNumber(value string) float64 {
	number, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

// unescape undoes Hive's %XX escapes. A folder that was named by hand may hold a bare %.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
