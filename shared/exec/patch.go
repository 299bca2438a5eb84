package exec

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/pass"
)

// Patch holds new centroids for some clusters.
type Patch struct {
	Clusters []int32
	Values   pass.Floats // row-major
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

// Apply overwrites row-major centroids.
func (p Patch) Apply(centroids []float64, dims int) {
	for i, c := range p.Clusters {
		copy(centroids[int(c)*dims:][:dims], p.Values[i*dims:])
	}
}
