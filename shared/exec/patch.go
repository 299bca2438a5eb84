package exec

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/pass"
)

// Patch holds new centroids for some clusters.
type Patch struct {
	Clusters []int32
	Values   []float64 // row-major
}

// NewPatch keeps those of the clusters whose new values differ from their centroids. It reuses the values' memory.
func NewPatch(centroids []float64, dims int, clusters []int32, values []float64) Patch {
	p := Patch{Values: values[:0]}
	for i, c := range clusters {
		row := values[i*dims:][:dims]
		if !bytes.Equal(arrow.GetBytes(row), arrow.GetBytes(centroids[int(c)*dims:][:dims])) {
			p.Clusters, p.Values = append(p.Clusters, c), append(p.Values, row...)
		}
	}
	return p
}

// WholePatch returns the patch that sets the clusters from first on to values.
func WholePatch(first int, values []float64, dims int) Patch {
	clusters := make([]int32, len(values)/dims)
	for i := range clusters {
		clusters[i] = int32(first + i)
	}
	return Patch{clusters, values}
}

// Apply overwrites row-major centroids, of which the first is that of cluster first.
func (p Patch) Apply(centroids []float64, first, dims int) {
	for i, c := range p.Clusters {
		copy(centroids[(int(c)-first)*dims:][:dims], p.Values[i*dims:])
	}
}

// Send writes the patch to the exchange: its values, and then its clusters.
func (p Patch) Send(ctx context.Context, e exchange.Exchange) (exchange.Object, error) {
	return e.Send(ctx, [][]byte{slices.Concat(arrow.GetBytes(p.Values), arrow.GetBytes(p.Clusters))})
}

func decodePatch(data []byte, k, dims int) (Patch, error) {
	count := len(data) / (8*dims + 4)
	p := Patch{arrow.GetData[int32](data[8*dims*count:]), arrow.GetData[float64](data[:8*dims*count])}
	outside := func(c int32) bool { return c < 0 || int(c) >= k }
	if len(data) != count*(8*dims+4) || slices.ContainsFunc(p.Clusters, outside) || !pass.Finite(p.Values) {
		return Patch{}, pass.ErrMalformed
	}
	return p, nil
}

// PatchReader follows centroids that lie in the exchange. It reads only the patches that it has not seen.
type PatchReader struct {
	values []float64
	// last is the location of a patch in the latest generation that values holds.
	last string
}

// Read returns the row-major values of centroids, which it never changes afterwards.
func (r *PatchReader) Read(ctx context.Context, e exchange.Exchange, c *Centroids, dims int) ([]float64, error) {
	if len(c.Patches) == 0 {
		return c.Values, nil
	}
	// A request that lacks the last generation begins afresh, or goes back to an earlier start. All of it is then new.
	isLast := func(o exchange.Object) bool { return o.Location == r.last }
	seen := slices.IndexFunc(c.Patches, func(generation []exchange.Object) bool { return slices.ContainsFunc(generation, isLast) })
	values, last := r.values, r.last
	if seen+1 < len(c.Patches) {
		values = make([]float64, c.K*dims)
		copy(values, r.values)
	}
	for _, generation := range c.Patches[seen+1:] {
		if len(generation) > 0 {
			last = generation[0].Location
		}
		err := e.Receive(ctx, generation, 0, 8*int64(len(values)), func(_ int, data []byte) error {
			patch, err := decodePatch(data, c.K, dims)
			patch.Apply(values, 0, dims)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	r.values, r.last = values, last
	if len(r.values) != c.K*dims {
		return nil, pass.ErrMalformed
	}
	return r.values, nil
}
