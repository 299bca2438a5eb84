package dataset

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// mostTableValues bounds what ReadTable holds, at 2 GiB.
const mostTableValues = 1 << 28

// ReadTable reads a small table whole, row-major. It matches the layout's columns by name and ignores others.
// A missing value is an error.
func ReadTable(ctx context.Context, st store.Reader, location string, layout Layout) ([]float64, error) {
	p, err := openTable(ctx, st, location, layout)
	if err != nil {
		return nil, err
	}
	if p.Dims != layout.Dims {
		return nil, fault.Data.Errorf("%s has %d dimensions, not %d", location, p.Dims, layout.Dims)
	}
	if p.Rows > mostTableValues/int64(p.Dims) {
		return nil, fault.Data.Errorf("%s has %d rows, too many for a table of centroids", location, p.Rows)
	}
	sink := tableSink{plan: p, values: make([]float64, int(p.Rows)*p.Dims)}
	for i := range p.Shards {
		p.Shards[i].Wide = true
		if err := p.Read(ctx, st, i, int(p.Rows), sink); err != nil {
			return nil, err
		}
	}
	return sink.values, nil
}

// openTable also takes a vector v from columns v_0, v_1 and so on, which is how CSV centroids hold one.
func openTable(ctx context.Context, st store.Reader, location string, layout Layout) (*Plan, error) {
	open := func(columns []string) (*Plan, error) {
		return Open(ctx, st, []string{location}, Options{Selection: Selection{Columns: columns, FromModel: true}})
	}
	p, err := open(layout.Columns)
	if !layout.Vector || fault.KindOf(err) != fault.Data {
		return p, err
	}
	numbered := make([]string, layout.Dims)
	for i := range numbered {
		numbered[i] = fmt.Sprintf("%s_%d", layout.Columns[0], i)
	}
	if p, numberedErr := open(numbered); numberedErr == nil {
		return p, nil
	}
	return nil, err
}

type tableSink struct {
	plan   *Plan
	values []float64
}

func (s tableSink) Next(first int64, rows int) (*Block, error) {
	return &Block{F64: s.values[int(first)*s.plan.Dims:][:rows*s.plan.Dims]}, nil
}

func (s tableSink) Done(block *Block) error {
	at := slices.IndexFunc(block.F64, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	if at < 0 {
		return nil
	}
	return fault.Data.Errorf("%s: column %q has a missing or infinite value",
		s.plan.Place(block.First+int64(at/s.plan.Dims)), s.plan.Columns[at%len(s.plan.Columns)])
}
