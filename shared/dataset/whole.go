package dataset

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// mostTableValues bounds what ReadColumns holds, at 2 GiB.
const mostTableValues = 1 << 28

// ReadTable reads a table of centroids. It is ReadColumns, but also knows how a result spells its features: one
// called cluster is renamed, and in CSV a vector v becomes v_0, v_1 and so on.
//
// A result's own centroids are plain CSV whatever its input was, so the input's options apply only to a table that
// cannot be read without them.
func ReadTable(ctx context.Context, st store.Reader, location string, layout Layout, csv CSVOptions) ([]float64, error) {
	values, err := readTable(ctx, st, location, layout, CSVOptions{})
	if fault.KindOf(err) == fault.Data {
		return readTable(ctx, st, location, layout, csv)
	}
	return values, err
}

func readTable(ctx context.Context, st store.Reader, location string, layout Layout, csv CSVOptions) ([]float64, error) {
	spellings := [][]string{InputNames(layout.Columns, []string{ClusterColumn})}
	if layout.Vector {
		spellings = append(spellings, Numbered(spellings[0][0], layout.Dims))
	}
	for _, names := range spellings {
		if slices.Equal(names, layout.Columns) {
			continue
		}
		spelled := Layout{Columns: names, Dims: layout.Dims}
		_, err := openColumns(ctx, st, location, spelled, csv)
		if err == nil {
			return readColumns(ctx, st, location, spelled, csv)
		}
	}
	return readColumns(ctx, st, location, layout, csv)
}

func openColumns(ctx context.Context, st store.Reader, location string, layout Layout, csv CSVOptions) (*Plan, error) {
	// An array has no names to match, so its values are taken in the order of the features.
	if strings.HasSuffix(location, ".npy") {
		return Open(ctx, st, []string{location}, Options{})
	}
	return Open(ctx, st, []string{location}, Options{Columns: layout.Columns, FromModel: true, CSV: csv})
}

// ReadColumns reads a small table whole, row-major. It matches the layout's columns by name and ignores others.
// A missing value is an error.
func ReadColumns(ctx context.Context, st store.Reader, location string, layout Layout) ([]float64, error) {
	return readColumns(ctx, st, location, layout, CSVOptions{})
}

func readColumns(ctx context.Context, st store.Reader, location string, layout Layout, csv CSVOptions) ([]float64, error) {
	p, err := openColumns(ctx, st, location, layout, csv)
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
		err = p.Read(ctx, st, i, int(p.Rows), sink)
		if err != nil {
			return nil, err
		}
	}
	return sink.values, nil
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
