package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
)

type receivedRow struct {
	op.RoutedRow
	values []byte
}

// receive returns a task's rows by branch and position, an order that does not depend on who sent them.
func (f *fitBranches) receive(ctx context.Context, run *exec.Run, key int) ([]receivedRow, error) {
	bySender := make([][]receivedRow, len(f.Sent))
	err := run.Exchange.Receive(ctx, f.Sent, key, math.MaxInt64, func(sender int, data []byte) error {
		for row, values := range op.ReadRouted(data, run.Dims) {
			if row.Branch < 0 || int(row.Branch) >= len(f.Branches) {
				return pass.ErrMalformed
			}
			bySender[sender] = append(bySender[sender], receivedRow{row, values})
		}
		return nil
	})
	received := slices.Concat(bySender...)
	slices.SortFunc(received, func(a, b receivedRow) int {
		return cmp.Or(cmp.Compare(a.Branch, b.Branch), cmp.Compare(a.Position, b.Position))
	})
	return received, err
}

// holdReceived makes a sample of rows, in float32 if all of them came so.
func (d Data) holdReceived(received []receivedRow, k int) *Sample {
	values, weights := kernel.Rows{Dims: d.Dims}, make([]float64, len(received))
	if slices.ContainsFunc(received, func(r receivedRow) bool { return r.Wide == 1 }) {
		values.F64 = make([]float64, len(received)*d.Dims)
	} else {
		values.F32 = make([]float32, len(received)*d.Dims)
	}
	for i, row := range received {
		weights[i] = row.Weight
		switch {
		case row.Wide == 1:
			copy(values.F64[i*d.Dims:], arrow.GetData[float64](row.values))
		case values.F32 != nil:
			copy(values.F32[i*d.Dims:][:d.Dims], arrow.GetData[float32](row.values))
		default:
			for j, x := range arrow.GetData[float32](row.values)[:d.Dims] {
				values.F64[i*d.Dims+j] = float64(x)
			}
		}
	}
	sample := d.holdRows(values, weights, k)

	// The filters are more precise when they look from the middle of the branch.
	some := make([]int32, min(len(received), 64))
	for i := range some {
		some[i] = int32(i * len(received) / len(some))
	}
	spread := SpreadOf(sample.take(some), nil)
	sample.Space.Centre, sample.Space.Radius = spread.Centre, spread.Radius()
	return sample
}
