// Package table is the contract between dataset and the file formats, and the parts that the formats share.
// It may import store and fault.
package table

import (
	"context"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
)

// MaxDims is the most dimensions that a row may have.
const MaxDims = 65536

// Format reads one kind of file, and each format's package exports one as the empty struct Format.
// Its errors need not name the file, and its panics are recovered: the caller
// does both, and makes any error without a kind a fault.Data. An error about one cell is a *RowError.
type Format interface {
	// Inspect describes a file. It is called for several files at once.
	Inspect(ctx context.Context, src Source) (*Info, error)
	// Open starts reading the request's columns as numbers. They are Number columns, or one Vector column.
	Open(ctx context.Context, req Request) (Cursor, error)
	// Records streams the request's columns, in the request's order and with the types that Inspect gave.
	// A batch is valid until the next is asked for.
	Records(ctx context.Context, req Request) iter.Seq2[arrow.RecordBatch, error]
}

// Source is an open file, which the caller closes. On S3 each ReadAt is one request: see ReadAhead.
type Source struct {
	io.ReaderAt
	Size int64
	// Name is the file's path, for its extension.
	Name string
	// Remote is set if each read is a request that takes tens of milliseconds, however little it asks for.
	Remote bool
}

// Info is what Inspect learns. It depends on the file alone.
type Info struct {
	Columns []Column
	// Segments hold all the rows, in order.
	Segments []Segment
	// Detail is whatever else the format needs in order to read, such as a CSV dialect. It travels in the
	// plan and comes back in every Request, so it is small.
	Detail []byte
}

// Kind says how a column can serve as a feature.
type Kind uint8

// The kinds of column.
const (
	Other  Kind = iota // text and the rest: a feature only if it has a Unit and is named
	Number             // one dimension
	Vector             // a list of numbers, or a Spark ML vector
)

// Column is a top-level column of one file. Describe fills in what follows from an Arrow type.
type Column struct {
	Name string
	// Index is the column's place in Info.Columns.
	Index int
	// FieldID is the id by which a Delta or Iceberg table knows a Parquet column, or 0.
	FieldID int32 `cbor:"-" json:"-"`
	// Type is the type that Records gives. It does not travel in the plan: never use it from a Request.
	Type arrow.DataType `cbor:"-" json:"-"`
	// TableType is set for a column that a Delta or Iceberg table has and the file lacks, unless it is nested.
	TableType arrow.DataType `cbor:"-" json:"-"`
	Kind      Kind
	// Unit, if not 0, is what one of the stored integers is worth: 1 for a boolean, and nanoseconds for a date, time
	// or duration, so that files with other units agree. A Cursor gives the stored integers.
	Unit float64
	// Wide is set unless every value is exact in float32.
	Wide bool
	// Dims is a Vector's length: from its type or its first row that is not null, and 0 if there is none.
	Dims int
	// MayBeOtherList marks a Vector column of text whose cells could as well be lists of references, or places.
	MayBeOtherList bool `cbor:"-" json:"-"`
	// Empty is set if the column is known to hold only nulls. If its Kind is Other, no Cursor is asked for it.
	Empty bool
	// RowLabel marks a pandas index.
	RowLabel bool
	// Footprint is the memory that reading the column takes.
	Footprint Footprint
	// Flaw says why a Number column cannot be read, or why an Other column is not a number. On a Number
	// column, such as one with a stray word, it is the error for using it as a feature.
	Flaw *RowError `cbor:"-" json:"-"`
}

// Cut says what it costs to start reading inside a segment.
type Cut uint8

// The costs of a cut.
const (
	Whole Cut = iota // the segment is read only from its start to its end
	Skip             // the rows before the cut are fetched, or decoded, and dropped
	Seek             // any row is as cheap to reach as the first
)

// Segment is a run of rows that can be read without those before it: a row group, a record batch or a range
// of lines.
type Segment struct {
	// Row is the number of rows in the file before the segment.
	Row, Rows int64
	Cut       Cut
	// Index, Offset and Size locate the segment, in whatever way suits the format.
	Index        int
	Offset, Size int64
	// Line is the line of the first row, counted from 1, if the rows lie on successive lines of text. Else 0.
	Line int64
	// Buffer is about the most bytes that a reader holds for the segment, beside its columns' footprints.
	Buffer int64
}

// Request names some columns of a range of rows.
type Request struct {
	Source
	Detail []byte
	// Segments are the successive segments that the range touches. None is without rows.
	Segments []Segment
	// Row is the first row, counted from the start of the file.
	Row, Rows int64
	Columns   []Column
	// Dims is the number of values in a row: len(Columns), or the length that every vector must have.
	Dims int
	// Weights, if not nil, is one more Number column, which a Cursor reads apart from the rest.
	Weights *Column
	// Memory bounds the bytes that the reader keeps to save work: see Footprint.
	Memory int64
	// Coded lets Records give text as a dictionary array, in whichever batches that is cheaper.
	Coded bool
}

// Float is a precision in which rows are held.
type Float interface{ float32 | float64 }

// Cursor reads a Request's rows in order. Each call reads exactly len(dst)/Dims rows into dst, row-major,
// with NaN for a null, and as many weights if the request has them. dst is not zeroed, and never reaches past
// the range. A cursor is used in one precision only, and in float32 only if no column is Wide.
type Cursor interface {
	Read32(dst []float32, weights []float64) error
	Read64(dst, weights []float64) error
	Close()
}
