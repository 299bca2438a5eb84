package table

import (
	"fmt"

	"github.com/kmeans/kmeans/shared/fault"
)

// RowError is a fault in one row of a file.
type RowError struct {
	// Column is empty if the fault is not in one cell.
	Column string
	// Row counts the file's data rows from 0.
	Row int64
	// Line counts the lines of a text file from 1, and is otherwise 0.
	Line int64
	Err  error
}

func (e *RowError) Error() string {
	place := RowName(e.Row, e.Line)
	if e.Column != "" {
		place = fmt.Sprintf("column %q, %s", e.Column, place)
	}
	return fmt.Sprintf("%s: %v", place, e.Err)
}

func (e *RowError) Unwrap() error { return e.Err }

// BadCell is a RowError's Err for text that cannot be read as a number.
type BadCell struct{ Quoted, Why, Advice string }

func (c BadCell) Error() string { return c.Quoted + " " + c.Why + ": " + c.Advice }

// RowName names a row in a message, with its line unless that is 0.
func RowName(row, line int64) string {
	if line == 0 {
		return fmt.Sprintf("row %d", row)
	}
	return fmt.Sprintf("row %d (line %d)", row, line)
}

// WrongLength is the error for a vector of got values where want are needed.
func WrongLength(column string, row int64, got, want int) error {
	return &RowError{Column: column, Row: row, Err: LengthError(got, want)}
}

// LengthError is the cause that WrongLength gives, for a caller that adds the place itself.
func LengthError(got, want int) error {
	return fmt.Errorf("the vector has %d values, not %d", got, want)
}

// Recover, when deferred, turns a decoder's panic on a damaged file into a fault.Data in *err.
// A format needs it only in goroutines of its own.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = fault.Data.Errorf("damaged or unsupported file: %w", cause)
	default:
		*err = fault.Data.Errorf("damaged or unsupported file: %v", cause)
	}
}
