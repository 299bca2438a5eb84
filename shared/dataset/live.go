package dataset

import "github.com/kmeans/kmeans/shared/dataset/table"

// Everywhere in a plan, a file's rows are its live rows, numbered from 0 without gaps. Only results and messages speak
// of source rows, which count the rows that a table has deleted too.

// reader gives the code that decodes the file.
func (f *File) reader() table.Format {
	if f.Live != nil {
		return f.Live
	}
	return formats[f.Format]
}

// SourceRow gives the number that one of the file's rows has among all that are stored in it.
func (f *File) SourceRow(row int64) int64 {
	if f.Live == nil {
		return row
	}
	return f.Live.Deleted.LiveRow(row)
}

// SourceRows is SourceRow for a range of rows. It returns nil if their numbers have no gaps.
func (f *File) SourceRows(first int64, rows int) []int64 {
	start, end := f.SourceRow(first), f.SourceRow(first+int64(rows)-1)+1
	if end-start == int64(rows) {
		return nil
	}
	numbers := make([]int64, 0, rows)
	for row, length := range f.Live.Deleted.LiveRuns(start, end) {
		for i := range length {
			numbers = append(numbers, row+i)
		}
	}
	return numbers
}
