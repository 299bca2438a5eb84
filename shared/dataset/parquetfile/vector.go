package parquetfile

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// The leaves of a Spark ML vector.
const (
	sparkType = iota
	sparkSize
	sparkIndices
	sparkValues
	sparkLeaves
)

// vectors reads a Vector column: a list, which has one leaf however it is nested, or a Spark ML vector.
type vectors[F table.Float] struct {
	*columnReader[F]
	dims    int
	scratch buffer
}

func (v *vectors[F]) Start(segment table.Segment, row, _ int64) error {
	return v.seekRow(segment, row, v.dims)
}

func (v *vectors[F]) Read(dst []F, row int64) error {
	for len(dst) > 0 {
		rows, err := v.readEven(dst)
		if err != nil {
			return v.damaged(err)
		}
		if rows == 0 {
			rows = 1
			switch length, err := v.readOne(dst[:v.dims], row); {
			case err != nil:
				return err
			case length == 0:
				table.FillNaN(dst[:v.dims])
			case length != v.dims:
				return badData(table.WrongLength(v.name, row, length, v.dims))
			}
		}
		dst, row = dst[rows*v.dims:], row+int64(rows)
	}
	return nil
}

// readEven reads in one go the next lists that need no attention of their own.
func (v *vectors[F]) readEven(dst []F) (rows int, err error) {
	if len(v.leaves) == sparkLeaves {
		return 0, nil
	}
	list := v.leaves[0]
	if err := list.ready(); err != nil {
		return 0, err
	}
	rows = list.evenRows(v.dims, len(dst)/v.dims)
	return rows, list.read(dst[:rows*v.dims])
}

// readOne returns the next vector's length, or 0 if it is missing, and fills dst if that is dst's length too.
func (v *vectors[F]) readOne(dst []F, row int64) (length int, err error) {
	if len(v.leaves) == sparkLeaves {
		length, err = v.readSpark(dst)
	} else {
		length, err = v.leaves[0].readList(dst)
	}
	if err != nil {
		return 0, &table.RowError{Column: v.name, Row: row, Err: badData(err)}
	}
	return length, nil
}

func (v *vectors[F]) readSpark(dst []F) (int, error) {
	scratch := floats[F](&v.scratch, 2+2*len(dst))
	kind, size, indices, values := scratch[:1], scratch[1:2], scratch[2:][:len(dst)], scratch[2+len(dst):]
	if err := errors.Join(v.leaves[sparkType].read(kind), v.leaves[sparkSize].read(size)); err != nil {
		return 0, err
	}
	sparse := kind[0] == 0
	if !sparse {
		values = dst
	}
	indexCount, err := v.leaves[sparkIndices].readList(indices)
	if err != nil {
		return 0, err
	}
	count, err := v.leaves[sparkValues].readList(values)
	switch {
	case err != nil:
		return 0, err
	case math.IsNaN(float64(kind[0])):
		return 0, nil
	case !sparse:
		return count, nil
	case size[0] < 0 || math.IsNaN(float64(size[0])):
		return 0, errors.New("the sparse vector has no size")
	case int(size[0]) != len(dst):
		return int(size[0]), nil
	case indexCount != count || count > len(dst):
		return 0, fmt.Errorf("the sparse vector of size %d has %d indices and %d values", len(dst), indexCount, count)
	}
	clear(dst)
	for i, index := range indices[:count] {
		if index < 0 || index >= size[0] || math.IsNaN(float64(index)) {
			return 0, fmt.Errorf("index %.0f is outside a sparse vector of %d values", index, len(dst))
		}
		dst[int(index)] = values[i]
	}
	return len(dst), nil
}

func (v *vectors[F]) Close() {
	v.columnReader.Close()
	v.scratch.release()
}

// firstVectorLength gives the length of a column's first vector that is neither null nor empty, if there is one.
func firstVectorLength(ctx context.Context, f *footer, column table.Column, segments []table.Segment) (length int, found bool, err error) {
	release, err := waitForMemory(ctx, pageMemory, column.Footprint.Page/2)
	if err != nil {
		return 0, false, err
	}
	defer release()
	reader, err := newColumnReader[float64](f, &pager{fetcher: &f.fetcher}, column)
	if err != nil {
		return 0, false, err
	}
	v := vectors[float64]{columnReader: reader}
	defer v.Close()
	for _, segment := range segments {
		if err := errors.Join(ctx.Err(), v.Start(segment, 0, 0)); err != nil {
			return 0, false, err
		}
		for row := range segment.Rows {
			if length, err := v.readOne(nil, segment.Row+row); err != nil || length > 0 {
				return length, err == nil, err
			}
		}
	}
	return 0, false, nil
}
