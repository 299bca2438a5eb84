package result

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Duplicates is what dedup found.
type Duplicates struct {
	// Count is the number of rows that are marked.
	Count int64 `json:"count"`
	// Recall is SampleMarked ÷ SampleDuplicates. It is nil if the sample has no duplicates.
	Recall *float64 `json:"recall"`
	// SampleRows rows were compared with every earlier row. That found SampleDuplicates duplicates among them, of which
	// SampleMarked are marked.
	SampleRows       int `json:"sample_rows"`
	SampleDuplicates int `json:"sample_duplicates"`
	SampleMarked     int `json:"sample_marked"`
	// Probes is the most clusters in which a row was compared.
	Probes int `json:"probes"`
	// Pairs counts the pairs of rows that were compared to find the marks.
	Pairs int64 `json:"pairs"`
}

// Duplicate names the earlier row that a row matches. Similarity is above 0, and the zero Duplicate stands for no match.
type Duplicate struct {
	Similarity float64
	File       string
	Row        int64
}

// duplicateValues is about how many values of eight bytes a Duplicate takes, with its file's name.
const duplicateValues = 16

// duplicateFields are the last columns of the assignments of dedup. A skipped row is no duplicate, so that a filter on
// the first of them keeps it.
var duplicateFields = []arrow.Field{
	{Name: "duplicate", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
	{Name: "similarity", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
	{Name: "duplicate_of_file", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "duplicate_of_row", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
}

func duplicateColumns(duplicates []Duplicate) []arrow.Array {
	similarities, rows := make([]float64, len(duplicates)), make([]int64, len(duplicates))
	files := array.NewStringBuilder(memory.DefaultAllocator)
	for i, duplicate := range duplicates {
		similarities[i], rows[i] = duplicate.Similarity, duplicate.Row
		if duplicate.Similarity > 0 {
			files.Append(fileCell(duplicate.File))
		} else {
			files.AppendNull()
		}
	}
	marked := bitmap(len(duplicates), func(i int) bool { return similarities[i] > 0 })
	return []arrow.Array{
		view(arrow.FixedWidthTypes.Boolean, len(duplicates), nil, marked.Bytes()),
		numbers(similarities, marked),
		files.NewArray(),
		numbers(rows, marked),
	}
}

func (l *csvLine) duplicate(duplicate Duplicate) {
	l.plain(strconv.FormatBool(duplicate.Similarity > 0))
	if duplicate.Similarity <= 0 {
		l.empty(len(duplicateFields) - 1)
		return
	}
	l.floats(duplicate.Similarity)
	l.text(fileCell(duplicate.File))
	l.integers(duplicate.Row)
}
