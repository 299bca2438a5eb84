package kernel

import "slices"

// DistanceTable finds the canonical distances from a batch of rows to all of some points. The zero value is ready for use.
type DistanceTable struct {
	columns     []float64
	rows, zeros []int32
}

// Fill gives dst a line for each point, which starts with the distances from the rows to it. Rows and points are
// padded to Stride, and so is a line. Its padding gets zeros.
func (t *DistanceTable) Fill(dst, rows, points []float64, dims int) {
	stride := Stride(dims)
	count := len(rows) / stride
	line := Stride(count)
	dst = dst[:len(points)/stride*line]
	// With the rows across the lanes, no sum has to be folded. That pays where there are rows to fill the lanes.
	if active.columnDistances != nil && count >= 4*lanes {
		t.columns = slices.Grow(t.columns[:0], dims*line)[:dims*line]
		transposeRows(t.columns, rows, dims)
		active.columnDistances(dst, t.columns, points, line, dims, stride)
	} else {
		for len(t.rows) < count {
			t.rows, t.zeros = append(t.rows, int32(len(t.rows))), append(t.zeros, 0)
		}
		for point := range len(points) / stride {
			Distances(dst[point*line:], rows, t.rows, points[point*stride:], t.zeros[:count], stride)
		}
	}
	for end := line; count < line && end <= len(dst); end += line {
		clear(dst[end-line+count : end])
	}
}

// transposeRows turns padded rows into columns that are padded too. It goes by four rows, which share a cache line of
// each column.
func transposeRows(columns, rows []float64, dims int) {
	stride := Stride(dims)
	count := len(rows) / stride
	line, i := Stride(count), 0
	for ; i+4 <= count; i += 4 {
		a := rows[i*stride:][:dims]
		b, c, d := rows[(i+1)*stride:][:len(a)], rows[(i+2)*stride:][:len(a)], rows[(i+3)*stride:][:len(a)]
		for j := range a {
			four := (*[4]float64)(columns[j*line+i:])
			four[0], four[1], four[2], four[3] = a[j], b[j], c[j], d[j]
		}
	}
	for ; i < count; i++ {
		for j, x := range rows[i*stride:][:dims] {
			columns[j*line+i] = x
		}
	}
}
