package exec

import "github.com/kmeans/kmeans/shared/kernel"

// Transform returns the steps that take a row into the space of the pass, for rows that do not come from a block.
func (r *Run) Transform() []float64 {
	space := r.request.Space
	return kernel.NewTransform(r.Dims, space.Fill, space.Offset, space.Scale)
}
