package table

import "math"

// Real is a Go type that holds a column's values.
type Real interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Convert sets dst[i] to src[i], for every i in src.
func Convert[F Float, T Real](dst []F, src []T) {
	if same, ok := any(src).([]F); ok {
		copy(dst[:len(src)], same)
		return
	}
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = F(v)
	}
}

// FillNaN marks all of dst as missing.
func FillNaN[F Float](dst []F) {
	nan := F(math.NaN())
	for i := range dst {
		dst[i] = nan
	}
}

// TileRows is how many rows of each column to decode before a Scatter, so that they are still in cache.
func TileRows(dims int) int {
	return min(max(32768/dims, 256), 4096)
}

// stripRows is how many rows Scatter finishes before it goes on to the next.
const stripRows = 64

// Scatter turns columns of equal length into rows: dst[r*len(columns)+c] = columns[c][r].
// It goes by strips of rows that stay in cache, and stores four neighbours at a time.
func Scatter[F Float](dst []F, columns [][]F) {
	dims, rows := len(columns), len(columns[0])
	for from := 0; from < rows; from += stripRows {
		to := min(from+stripRows, rows)
		c := 0
		if to-from == stripRows {
			c = transposeStrip(dst, columns, from)
		}
		for ; c+4 <= dims; c += 4 {
			c0 := columns[c][from:to]
			c1, c2, c3 := columns[c+1][from:][:len(c0)], columns[c+2][from:][:len(c0)], columns[c+3][from:][:len(c0)]
			at := from*dims + c
			for r, v := range c0 {
				cells := dst[at : at+4 : at+4]
				cells[0], cells[1], cells[2], cells[3] = v, c1[r], c2[r], c3[r]
				at += dims
			}
		}
		for ; c < dims; c++ {
			at := from*dims + c
			for _, v := range columns[c][from:to] {
				dst[at] = v
				at += dims
			}
		}
	}
}
