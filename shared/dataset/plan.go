// Package dataset lists, plans and decodes Parquet, Arrow, CSV and .npy files, and Delta and Iceberg tables, into
// blocks of rows. It may import store, feature, fault and the packages below it.
package dataset

import (
	"sort"

	"github.com/kmeans/kmeans/shared/dataset/csvfile"
	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/feature"
	"github.com/kmeans/kmeans/shared/store"
)

// MaxDims is the most dimensions that a row may have.
const MaxDims = table.MaxDims

// Options are the settings of Open.
type Options struct {
	Selection
	// Out is the folder of the job's result, or empty.
	Out string
	// CSV says how text files are read.
	CSV CSVOptions
	// NA lists more values that count as missing. Text files need them in CSV too.
	NA []string
	// Tables says which snapshots and partitions are read.
	Tables TableOptions
}

// CSVOptions are the flags that say how a text file is read.
type CSVOptions = csvfile.Options

// Layout is the shape of the features: one vector column, or one column a dimension.
type Layout struct {
	Columns []string
	Vector  bool
	Dims    int
}

// LeftOut is an input column that is not a feature.
type LeftOut struct {
	Column, Reason string
}

// Plan is all that a process needs in order to read any part of the input. It is plain data, and depends on
// the input and the Options alone.
type Plan struct {
	// Files are those that have rows, in the order of the rows.
	Files  []File
	Shards []Shard
	Rows   int64
	Layout
	// Encoding is applied as the rows are read. Layout counts and names its indicators too.
	Encoding feature.Encoding
	Weights  string
	IDs      []string
	// Carried names the columns that the last pass reads: the ids and then the kept columns, which it copies into the
	// assignments, and then so many Uncopied ones, which are only described.
	Carried   []string
	Uncopied  int
	Described []Described
	LeftOut   []LeftOut
	// PassedOver names the files, such as a README or those of a failed write, that lay among the data files.
	PassedOver []string
	// NA holds the numbers that count as missing, and NAText the cells of a categorical column that do.
	NA     []float64
	NAText []string
	// Pin says which snapshots were read, and on which date.
	Pin Pin

	Bindings []Binding
	// CarriedTypes is CarriedSchema as an Arrow IPC stream.
	CarriedTypes []byte

	// memory is set by WithReadLimit.
	memory *readMemory
	// These stay with the process that made the plan. Segments is by file.
	segments    [][]table.Segment
	textLeftOut []Field
}

// File is one input file. Its Location is absolute.
type File struct {
	store.Object
	// Name is the path as INPUT led to it.
	Name string
	// First is the position of the file's first row in the whole input.
	First, Rows int64

	Format Format
	Detail []byte
	// Binding is an index into Plan.Bindings, which files with the same columns share.
	Binding int
	// Partition holds the values that are the same in every row: those of the key=value folders in Name, or those
	// that a table's log gives. A null is empty.
	Partition []string
	// Live is set if a table has deleted some of the file's rows. Rows then counts the others.
	Live *lake.LiveRows `cbor:",omitempty"`

	// inTable is set for a file of a table, until the file has been inspected.
	inTable *tableFile
}

// Binding says where a file has the plan's columns.
type Binding struct {
	// Features holds the numbers or the vector.
	Features, Categories, Carried []Field
	Weights                       *Field
}

// Field is one of the plan's columns in one file.
type Field struct {
	table.Column
	Origin Origin
}

// Origin says where a field's values come from.
type Origin uint8

// The origins of a field.
const (
	Absent    Origin = iota // every value is null
	Stored                  // a column of the file
	Partition               // File.Partition[Index], in every row
	Constant                // likewise, but of a column that other files store
)

// Shard is a range of rows that one thread decodes, and that becomes one part of the assignments.
type Shard struct {
	// First is the position of the shard's first row in the whole input.
	First, Rows int64
	// Wide is set if the values need float64.
	Wide   bool
	Pieces []Piece
}

// Piece is a range of rows of one file.
type Piece struct {
	File      int
	Row, Rows int64
	Segments  []table.Segment
}

// Block is a run of decoded rows, row-major, with NaN for a null: in F64 if its shard is Wide, else in F32.
// Weights has one value a row if the plan has weights.
type Block struct {
	First   int64
	Rows    int
	F32     []float32
	F64     []float64
	Weights []float64
}

// Sink receives the blocks of a shard.
type Sink interface {
	// Next supplies the memory of a block, which need not be zeroed.
	Next(first int64, rows int) (*Block, error)
	// Done takes the block back, filled.
	Done(*Block) error
}

// Locate gives the file and source row of a position in the whole input.
func (p *Plan) Locate(position int64) (name string, row int64) {
	file := p.fileAt(position)
	return file.Name, file.SourceRow(position - file.First)
}

func (p *Plan) fileAt(position int64) *File {
	return &p.Files[sort.Search(len(p.Files), func(i int) bool { return p.Files[i].First > position })-1]
}

// ShardOf returns the number of the shard that has a position.
func (p *Plan) ShardOf(position int64) int {
	return sort.Search(len(p.Shards), func(i int) bool { return p.Shards[i].First > position }) - 1
}

// Place names a position in a message: its file and row, and its line in a text file where that is known.
func (p *Plan) Place(position int64) string {
	name, row := p.Locate(position)
	shard := p.Shards[p.ShardOf(position)]
	var line int64
	for _, piece := range shard.Pieces {
		for _, segment := range piece.Segments {
			at := position - p.Files[piece.File].First - segment.Row
			if segment.Line > 0 && at >= 0 && at < segment.Rows {
				line = segment.Line + at
			}
		}
	}
	return name + ", " + table.RowName(row, line)
}
