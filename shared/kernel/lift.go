package kernel

// Lift returns the rows with one more coordinate, which is 0 and is not stored. A centroid that has √p there is
// p further from every row, in squared distance.
func (r *Rows) Lift() Rows {
	lifted := *r
	lifted.Dims++
	lifted.lifted = true
	return lifted
}

// stored undoes Lift.
func (r *Rows) stored() Rows {
	stored := *r
	stored.Dims--
	stored.lifted = false
	return stored
}

func (r *Rows) widenLifted(dst []float64, rows []int32) {
	stored := r.stored()
	stored.Widen(dst, rows)
	appendCoordinate(dst, len(rows), stored.Dims, 0)
}

func (r *Rows) centreLifted(dst []float32, rows []int32, centre []float64, zoom float64) {
	stored := r.stored()
	stored.Centre(dst, rows, centre, zoom)
	appendCoordinate(dst, len(rows), stored.Dims, float32(min(max(-centre[stored.Dims]*zoom, -Box), Box)))
}

// appendCoordinate gives padded rows one more coordinate, in place. Where their padding has no room, they move apart.
func appendCoordinate[T float32 | float64](values []T, rows, dims int, coordinate T) {
	from, to := Stride(dims), Stride(dims+1)
	for i := rows - 1; i >= 0; i-- {
		row := values[i*to:][:to]
		if to > from {
			copy(row, values[i*from:][:from])
			clear(row[from:])
		}
		row[dims] = coordinate
	}
}
