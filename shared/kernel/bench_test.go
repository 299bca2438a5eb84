package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func BenchmarkScan(b *testing.B) {
	for _, shape := range [][2]int{{6, 8}, {32, 64}, {64, 256}, {128, 32}, {768, 32}} {
		dims, k := shape[0], shape[1]
		rng := rand.New(rand.NewPCG(1, 2))
		rows, centroids := centred(normals(rng, PanelRows*dims), dims, 1), centred(normals(rng, k*dims), dims, 1)
		run := func(name string, scan func()) {
			b.Run(fmt.Sprintf("%s/dims=%d/k=%d", name, dims, k), func(b *testing.B) {
				for b.Loop() {
					scan()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/PanelRows, "ns/row")
			})
		}
		codes, book, survivors := make([]byte, CodesBytes(PanelRows, dims)), NewCodebook(k, dims), new(Survivors)
		Quantize(codes, rows, nil, dims)
		book.Set(numbers(k), centroids, nil)
		groups, all, upper := book.Groups(numbers(k)), numbers(PanelRows), make([]float32, PanelRows)
		run("codes", func() { survivors.Filter(groups, codes, all, upper) })

		tile, scanner := new(Tile), new(Scanner)
		tile.SetFloats(centroids, dims)
		run("floats", func() { scanner.Scan(tile, rows) })
	}
}

func BenchmarkSweep(b *testing.B) {
	const rows = 4096
	for _, shape := range [][2]int{{6, 8}, {17, 10}, {32, 64}} {
		dims, k := shape[0], shape[1]
		b.Run(fmt.Sprintf("dims=%d/k=%d", dims, k), func(b *testing.B) {
			if !Sweeps() {
				b.Skip("this set has no sweep")
			}
			rng := rand.New(rand.NewPCG(1, 2))
			codes, list := make([]byte, ShortCodesBytes(rows, dims)), make([]int32, rows)
			Shorten(codes, centred(normals(rng, rows*dims), dims, 1), dims)
			for row := range list {
				list[row] = int32(row)
			}
			var tile Tile
			tile.SetShortCodes(centred(normals(rng, k*dims), dims, 1), dims)
			margins, scanner := make([]Margin, rows), new(Scanner)
			for b.Loop() {
				scanner.Sweep(margins, &tile, codes, list, dims)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}

func BenchmarkExtractProducts(b *testing.B) {
	const count, dims = 128, 11
	rng := rand.New(rand.NewPCG(1, 2))
	rows, factors := make([]float64, count*Stride(dims)), normals(rng, count)
	(&Rows{F64: normals(rng, count*dims), Dims: dims}).Widen(rows, numbers(count))
	remainders, sums := make([]float64, len(rows)), make([]int64, 3*Stride(dims))
	for b.Loop() {
		limbs := [3][]int64{sums, sums[Stride(dims):], sums[2*Stride(dims):]}
		ExtractProducts(limbs, remainders, rows, factors, dims, [3]float64{0x1p-20, 0x1p-62, 0x1p-104})
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/count, "ns/row")
}
