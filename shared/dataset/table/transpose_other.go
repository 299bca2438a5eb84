//go:build !amd64

package table

// transposeStrip leaves every column to Scatter's own loops.
func transposeStrip[F Float]([]F, [][]F, int) (done int) { return 0 }
