package kernel

import (
	"math"
	"slices"
)

// Projection shortens rows to their coordinates along some axes, followed by the length of what the axes leave out.
// No two rows come out further apart than they were, so a lower bound on the distance between short rows is one on
// the distance between the rows. It is a tight one if the axes are the directions in which the centroids vary most.
type Projection struct {
	axes Tile
	// defect bounds the error of a row's coordinates, as a share of its length.
	defect float64
	// shift is taken off the last value of every short row. That changes no distance, and keeps the codes fine.
	shift float32
}

// Why the bound holds.
//
// Let Q have h orthonormal rows, and let φ(x) = (Qx, ρ(x)), where ρ(x) = ‖x - QᵀQx‖ = √(‖x‖² - ‖Qx‖²). By Pythagoras
// and the triangle inequality, ‖x-c‖² = ‖Qx-Qc‖² + ‖(I-QᵀQ)(x-c)‖² ≥ ‖Qx-Qc‖² + (ρ(x)-ρ(c))² = ‖φ(x)-φ(c)‖².
//
// The axes A are only nearly orthonormal: η is the Frobenius norm of AAᵀ - I, and is under 1/2. Write A = UΣVᵀ and
// take Q = UVᵀ. Every singular value has |σ-1| ≤ |σ²-1| ≤ η, so ‖Ax - Qx‖ ≤ η‖x‖.
//
// With u and γ as in scan.go, each computed coordinate is off by at most γ(1+η)‖x‖, and rounding the row to float32
// moved it by u‖x‖. So the computed p has ‖p - Qx‖ ≤ κ‖x‖, for the defect κ = η + (1+η)(γ√h + u).
//
// Then ‖p‖² is within (2κ + κ²)‖x‖² of ‖Qx‖². The squared length of the row is a float32 sum, and that of p too, and
// 8γ‖x‖² covers both. So the computed r² = max(‖x‖² - ‖p‖², 0) is within δ = (2κ + κ² + 8γ)‖x‖² + tiny of ρ², and
// |r - ρ| = |r² - ρ²| / (r + ρ) is at most both √δ and δ/r. The second is small unless the axes leave little out.
//
// The short row is therefore within √(κ²‖x‖² + (r-ρ)²) of φ(x), and that joins the error of its code.

// NewProjection returns the projection on axes, which are rows of Stride(dims) values, or nil if they are far from
// orthonormal. Shift is about the length of what they leave out of a typical row.
func NewProjection(axes []float32, dims int, shift float32) *Projection {
	stride := Stride(dims)
	count, squares := len(axes)/stride, 0.0
	for i := range count {
		for j := range i + 1 {
			entry := dot64(axes[i*stride:][:stride], axes[j*stride:][:stride])
			if i == j {
				squares += (entry - 1) * (entry - 1)
			} else {
				squares += 2 * entry * entry
			}
		}
	}
	skew := math.Sqrt(squares) + 0x1p-36*float64(count) // the sums above were rounded too
	if !(skew < 0.5) {
		return nil
	}
	p := &Projection{defect: skew + (1+skew)*(gamma(dims)*math.Sqrt(float64(count))+0x1p-24), shift: shift}
	p.axes.SetFactors(axes, dims)
	return p
}

// gamma bounds the relative error of a float32 sum of so many products.
func gamma(terms int) float64 { return 1.01 * 0x1p-24 * float64(terms+2) }

// dot64 takes lengths that are multiples of four.
func dot64(a, b []float32) float64 {
	var s0, s1, s2, s3 float64
	for j := 0; j < len(a)-3; j += 4 {
		a, b := a[j:j+4], b[j:j+4]
		s0 += float64(a[0]) * float64(b[0])
		s1 += float64(a[1]) * float64(b[1])
		s2 += float64(a[2]) * float64(b[2])
		s3 += float64(a[3]) * float64(b[3])
	}
	return (s0 + s1) + (s2 + s3)
}

// Dims returns the length of a short row.
func (p *Projection) Dims() int { return p.axes.count + 1 }

// NewCodebook returns room for the codes of count short centroids.
func (p *Projection) NewCodebook(count int) *Codebook {
	book := NewCodebook(count, p.Dims())
	book.excess = infinity
	return book
}

// Project shortens PanelRows rows that came from Centre. It writes them to dst, each padded to Stride, and sets errors
// to how far each may be from its exact value.
func (s *Scanner) Project(dst []float32, errors *[PanelRows]float32, p *Projection, rows []float32) {
	s.Scan(&p.axes, rows)
	count, stride, rounding := p.axes.count, Stride(p.Dims()), gamma(p.axes.words)
	for lane := range PanelRows {
		short, kept := dst[lane*stride:][:stride], float32(0)
		for axis := range short[:count] {
			x := s.scores[axis*PanelRows+lane]
			short[axis] = x
			kept += x * x
		}
		// The scan left the row's squared length in base, less a margin that undoing rounds by under 3u.
		norm := (float64(s.base[lane]) + tiny) / float64(1-p.axes.epsilon)
		left := math.Sqrt(max(norm-float64(kept), 0))
		high := max(norm, 0)*(1+2*rounding) + tiny
		doubt := (2*p.defect+p.defect*p.defect+8*rounding)*high + tiny
		offBy := min(math.Sqrt(doubt), doubt/left)
		clear(short[count:])
		short[count] = float32(left) - p.shift
		errors[lane] = float32((math.Sqrt(p.defect*p.defect*high+offBy*offBy) + 0x1p-22*(left+math.Abs(float64(p.shift)))) * (1 + 0x1p-20))
	}
}

// SetFactors fills the tile so that a scan's scores are the plain dot products with these rows.
func (t *Tile) SetFactors(rows []float32, dims int) {
	halved := slices.Clone(rows)
	for j := range halved {
		halved[j] *= -0.5
	}
	t.SetFloats(halved, dims)
	for i := range t.count {
		t.column(i)[lineBias*TileGroup] = 0
	}
}

// Products returns the dot product of each row of a with each of b, in float32. The result has a row for each of a,
// and all three matrices have their rows padded to Stride.
func Products(a, b []float32, dims int) []float32 {
	var (
		tile    Tile
		scanner Scanner
	)
	tile.SetFactors(a, dims)
	stride := Stride(dims)
	count, panel := len(b)/stride, make([]float32, PanelRows*stride)
	products := make([]float32, tile.count*Stride(count))
	for first := 0; first < count; first += PanelRows {
		rows := copy(panel, b[first*stride:]) / stride
		scanner.Scan(&tile, panel)
		for i := range tile.count {
			copy(products[i*Stride(count)+first:], scanner.scores[i*PanelRows:][:rows])
		}
	}
	return products
}
