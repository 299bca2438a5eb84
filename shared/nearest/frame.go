package nearest

import (
	"math"

	"github.com/kmeans/kmeans/shared/kernel"
)

// Frame gives the filters their origin and unit. They measure (x - centre) × zoom, so that neither a large offset nor
// an odd scale of the data uses up their precision. A poor frame costs time, and nothing else.
type Frame struct {
	dims   int
	centre []float64
	zoom   float64
	axes   axesChoice
}

// maxZoom keeps what underflows in a canonical distance, once zoomed, far below the filters' own slack.
const maxZoom = 400

// NewFrame returns the frame for rows that lie about radius from centre. An empty centre is the origin.
func NewFrame(dims int, centre []float64, radius float64) *Frame {
	_, exponent := math.Frexp(radius)
	f := &Frame{dims: dims, centre: make([]float64, kernel.Stride(dims)), zoom: math.Ldexp(1, min(max(-exponent, -maxZoom), maxZoom))}
	copy(f.centre[:dims], centre)
	return f
}

// above and below turn a canonical distance into bounds in the frame. It is within 2^-39 of the true square, or
// short by what underflowed, so the rounding to float32 is all that the margins need to cover.
func (f *Frame) above(distance float64) float32 {
	return float32(math.Sqrt(distance)*f.zoom)*kernel.Outward + 0x1p-100
}

func (f *Frame) below(distance float64) float32 {
	return min(float32(math.Sqrt(min(distance, math.MaxFloat64))*f.zoom), math.MaxFloat32)*kernel.Inward - 0x1p-100
}
