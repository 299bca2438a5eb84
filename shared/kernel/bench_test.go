package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func BenchmarkScan(b *testing.B) {
	for _, shape := range [][2]int{{6, 8}, {32, 64}, {128, 32}, {768, 32}} {
		dims, k := shape[0], shape[1]
		rng := rand.New(rand.NewPCG(1, 2))
		rows, centroids := centred(normals(rng, PanelRows*dims), dims, 1), centred(normals(rng, k*dims), dims, 1)
		codes := make([]byte, PanelRows*CodeBytes(dims))
		Quantize(codes, rows, dims)
		var coded, floats Tile
		coded.SetCodes(centroids, dims, 0)
		floats.SetFloats(centroids, dims)
		run := func(name string, tile *Tile, src []byte) {
			b.Run(fmt.Sprintf("%s/dims=%d/k=%d", name, dims, k), func(b *testing.B) {
				var scanner Scanner
				all := numbers(PanelRows)
				for b.Loop() {
					scanner.Scan(tile, src, all)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/PanelRows, "ns/row")
			})
		}
		run("codes", &coded, codes)
		run("floats", &floats, arrow.GetBytes(rows))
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
			panels := NewPanels(arrow.GetBytes(aligned[uint32](PanelsBytes(rows, dims)/4)), rows, dims)
			for panel := range rows / PanelRows {
				panels.Set(panel, centred(normals(rng, PanelRows*dims), dims, 1))
			}
			var tile Tile
			tile.SetShortCodes(centred(normals(rng, k*dims), dims, 1), dims)
			labels, upper, lower := make([]int32, rows), aligned[float32](rows), aligned[float32](rows)
			for b.Loop() {
				Sweep(&tile, panels, labels, upper, lower)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
