package table

import "unsafe"

// transposeStrip is Scatter for stripRows rows from a row on, in squares that are one vector wide.
// It returns the number of columns that it has done, and leaves those that do not fill a square.
func transposeStrip[F Float](dst []F, columns [][]F, from int) (done int) {
	const vectorBytes = 16
	dims, size, to := len(columns), int(unsafe.Sizeof(dst[0])), from+stripRows
	dst = dst[from*dims : to*dims]
	for lanes := vectorBytes / size; done+lanes <= dims; done += lanes {
		for _, column := range columns[done : done+lanes] {
			_ = column[to-1] // The assembly checks no bounds.
		}
		if size == 4 {
			transpose32(unsafe.Pointer(&dst[done]), unsafe.Pointer(&columns[done]), from, to, dims*size)
		} else {
			transpose64(unsafe.Pointer(&dst[done]), unsafe.Pointer(&columns[done]), from, to, dims*size)
		}
	}
	return done
}

// transpose32 and transpose64 read a range of four slices of float32, or of two of float64, and write it as rows.
//
//go:noescape
func transpose32(dst, columns unsafe.Pointer, from, to, rowBytes int)

//go:noescape
func transpose64(dst, columns unsafe.Pointer, from, to, rowBytes int)
