package result

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/store"
)

// A row group ends at groupRows rows, or once its wide columns hold about groupBytes.
const (
	groupRows   = 1 << 17
	groupBytes  = 4 << 20
	writeBuffer = 64 << 10
)

// PartColumns chooses the format of the assignments and their optional columns.
type PartColumns struct {
	Format           string
	Outliers, Groups bool
	// Memberships is the number of memberships a row, or 0 for none.
	Memberships int
	// Nearest is the number of nearest clusters that are listed for a row, or 0 for none.
	Nearest int
	// Duplicates adds the columns of dedup.
	Duplicates bool
	// InFolders says that each cluster's rows lie in a folder whose name gives the cluster.
	InFolders bool
}

// listValues is the number of values that a row has in all the optional lists, and in the columns of dedup.
func (c PartColumns) listValues() int {
	values := c.Memberships + 2*c.Nearest
	if c.Duplicates {
		values += duplicateValues
	}
	return values
}

// Bytes is about the most memory that a Part holds, beside what reads the carried columns.
func (c PartColumns) Bytes(plan *dataset.Plan) int64 {
	const standardBytes, perColumn, perChunk, usualValue = 32 * groupRows, 32 << 10, 2 << 10, 16
	columns := int64(len(plan.Carried))
	if c.Format == CSV {
		return standardBytes + groupBytes + 128*(columns+int64(c.listValues()))
	}
	var rows int64
	for _, shard := range plan.Shards {
		rows = max(rows, shard.Rows)
	}
	// The library holds a row group several times over: as values and levels, as pages, and as a file. The footer
	// describes each column of each row group, and is held until the end.
	group := int64(groupSize(len(plan.Carried)))
	groups := 1 + rows*(usualValue*columns+8*int64(c.listValues()))/group
	if columns == 0 && c.listValues() == 0 {
		group /= 4
	}
	return standardBytes + 5*group + perColumn*columns + perChunk*groups*(columns+int64(len(standardFields)))
}

// groupSize is the bytes at which a row group ends. It grows with the columns, so that the footer stays small.
func groupSize(columns int) int { return max(groupBytes, columns*(16<<10)) }

// Labels is what a pass found for consecutive rows. A Cluster of -1 marks a skipped row, whose other values
// are ignored, as are the slices of columns that PartColumns leaves out.
type Labels struct {
	Cluster         []int32
	Distance, Score []float64
	Outlier         []bool
	Group           []int32
	Duplicates      []Duplicate
	// The lists are row-major.
	Memberships      []float64
	NearestClusters  []int32
	NearestDistances []float64
}

// Slice returns the rows from one index up to another.
func (c PartColumns) Slice(l Labels, from, to int) Labels {
	rows := Labels{Cluster: l.Cluster[from:to], Distance: l.Distance[from:to]}
	if c.Outliers {
		rows.Score, rows.Outlier = l.Score[from:to], l.Outlier[from:to]
	}
	if c.Groups {
		rows.Group = l.Group[from:to]
	}
	if c.Duplicates {
		rows.Duplicates = l.Duplicates[from:to]
	}
	rows.Memberships = l.Memberships[from*c.Memberships : to*c.Memberships]
	rows.NearestClusters = l.NearestClusters[from*c.Nearest : to*c.Nearest]
	rows.NearestDistances = l.NearestDistances[from*c.Nearest : to*c.Nearest]
	return rows
}

func (l *Labels) add(rows Labels) {
	l.Cluster = append(l.Cluster, rows.Cluster...)
	l.Distance = append(l.Distance, rows.Distance...)
	l.Score = append(l.Score, rows.Score...)
	l.Outlier = append(l.Outlier, rows.Outlier...)
	l.Group = append(l.Group, rows.Group...)
	l.Duplicates = append(l.Duplicates, rows.Duplicates...)
	l.Memberships = append(l.Memberships, rows.Memberships...)
	l.NearestClusters = append(l.NearestClusters, rows.NearestClusters...)
	l.NearestDistances = append(l.NearestDistances, rows.NearestDistances...)
}

func (l *Labels) reset() {
	*l = Labels{
		Cluster: l.Cluster[:0], Distance: l.Distance[:0], Score: l.Score[:0], Outlier: l.Outlier[:0], Group: l.Group[:0],
		Memberships: l.Memberships[:0], NearestClusters: l.NearestClusters[:0], NearestDistances: l.NearestDistances[:0],
		Duplicates: l.Duplicates[:0],
	}
}

// standardFields are the first columns of every part.
var standardFields = []arrow.Field{
	{Name: clusterColumn, Type: arrow.PrimitiveTypes.Int32, Nullable: true},
	{Name: distanceColumn, Type: arrow.PrimitiveTypes.Float64, Nullable: true},
	{Name: fileColumn, Type: arrow.BinaryTypes.String},
	{Name: rowColumn, Type: arrow.PrimitiveTypes.Int64},
}

// fields lists all of a part's columns.
func (c PartColumns) fields(carried []arrow.Field) []arrow.Field {
	var optional []arrow.Field
	add := func(of arrow.DataType, names ...string) {
		for _, name := range names {
			optional = append(optional, arrow.Field{Name: name, Type: of, Nullable: true})
		}
	}
	if c.Outliers {
		add(arrow.PrimitiveTypes.Float64, scoreColumn)
		add(arrow.FixedWidthTypes.Boolean, outlierColumn)
	}
	if c.Groups {
		add(arrow.PrimitiveTypes.Int32, groupColumn)
	}
	// CSV has a column for each value of a list.
	addList := func(of arrow.DataType, name, stem string, length int) {
		if c.Format == CSV {
			add(of, dataset.Numbered(stem, length)...)
		} else if length > 0 {
			add(arrow.ListOfNonNullable(of), name)
		}
	}
	addList(arrow.PrimitiveTypes.Float64, membershipsColumn, membershipStem, c.Memberships)
	addList(arrow.PrimitiveTypes.Int32, nearestClustersColumn, nearestClusterStem, c.Nearest)
	addList(arrow.PrimitiveTypes.Float64, nearestDistancesColumn, nearestDistanceStem, c.Nearest)
	if c.Duplicates {
		optional = append(optional, duplicateFields...)
	}
	fields := slices.Clone(standardFields)
	for i, name := range dataset.InputNames(fieldNames(carried), fieldNames(slices.Concat(standardFields, optional))) {
		field := arrow.Field{Name: name, Type: carried[i].Type, Nullable: true}
		field.Type = storedType(field)
		fields = append(fields, field)
	}
	return append(fields, optional...)
}

func fieldNames(fields []arrow.Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

// partEncoder writes one format.
type partEncoder interface {
	// write writes one or more of the first rows, taking as many from its origin, and returns their number.
	write(rows Labels) (int, error)
	finish() error
}

// buffers is the memory that one part hands on to the next.
type buffers struct {
	pending Labels
	page    []byte
}

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

// Part writes the assignments of one shard. Its bytes do not depend on how the rows are divided among calls
// to Write.
type Part struct {
	columns PartColumns
	origin  *origin
	encoder partEncoder
	buffers *buffers
	batch   int   // the rows that are gathered before they are encoded
	left    int64 // the shard's rows that Write has yet to get
	err     error
}

// NewPart starts a shard's assignments in w. Close must be called, also after an error, and does not close w.
func NewPart(ctx context.Context, st store.Reader, w io.Writer, plan *dataset.Plan, shard int, columns PartColumns) (*Part, error) {
	return newPart(w, newOrigin(ctx, st, plan, shard), plan.Shards[shard].Rows, columns)
}

// startPart returns a part that has no encoder yet.
func startPart(from *origin, rows int64, columns PartColumns) *Part {
	p := &Part{
		columns: columns,
		origin:  from,
		buffers: bufferPool.Get().(*buffers),
		batch:   min(groupRows, max(1, groupBytes/(8*(1+columns.listValues())))),
		left:    rows,
	}
	// Growing by appends would copy the buffers several times over.
	pending, capacity := &p.buffers.pending, int(min(rows, int64(p.batch)))
	pending.Cluster, pending.Distance = slices.Grow(pending.Cluster, capacity), slices.Grow(pending.Distance, capacity)
	return p
}

func newPart(w io.Writer, from *origin, rows int64, columns PartColumns) (*Part, error) {
	p := startPart(from, rows, columns)
	var err error
	if columns.Format == CSV {
		p.encoder, err = newCSVPart(w, from, columns)
	} else {
		p.encoder, err = newParquetPart(w, from, columns, p.buffers)
	}
	if err != nil {
		from.close()
		return nil, err
	}
	return p, nil
}

// Write adds the shard's next rows. It keeps none of the slices.
func (p *Part) Write(labels Labels) error {
	rows, pending := len(labels.Cluster), &p.buffers.pending
	p.left -= int64(rows)
	if p.left < 0 && p.err == nil {
		p.err = fmt.Errorf("%d labels too many for the shard", -p.left)
	}
	for from := 0; from < rows && p.err == nil; {
		to := min(rows, from+p.batch-len(pending.Cluster))
		pending.add(p.columns.Slice(labels, from, to))
		from = to
		if len(pending.Cluster) == p.batch {
			p.flush()
		}
	}
	return p.err
}

func (p *Part) flush() {
	pending := &p.buffers.pending
	p.origin.unobserved.Cluster, p.origin.unobserved.Distance = pending.Cluster, pending.Distance
	for from, rows := 0, len(pending.Cluster); from < rows && p.err == nil; {
		var written int
		written, p.err = p.encoder.write(p.columns.Slice(*pending, from, rows))
		from += written
	}
	if p.err == nil {
		p.err = p.origin.observeRest()
	}
	pending.reset()
}

// Close finishes the file. It fails unless every row of the shard was written.
func (p *Part) Close() error {
	if p.buffers == nil {
		return p.err
	}
	if p.err == nil && p.left > 0 {
		p.err = fmt.Errorf("%d rows of the shard have no label", p.left)
	}
	p.flush()
	if p.err == nil {
		p.err = p.encoder.finish()
	}
	p.origin.close()
	bufferPool.Put(p.buffers)
	p.buffers = nil
	return p.err
}
