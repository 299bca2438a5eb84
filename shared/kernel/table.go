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
		for j := range dims {
			column := t.columns[j*line:][:count]
			for i := range column {
				column[i] = rows[i*stride+j]
			}
		}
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
