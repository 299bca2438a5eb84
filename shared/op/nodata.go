package op

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/feature"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// FindNoData counts, in each numeric feature, the values that are commonly written in place of a missing one, and finds
// the range of all other values. Of a large input it looks at about a million values, in runs of rows that depend on
// their positions alone.
type FindNoData struct{}

// NoData is the result of FindNoData. It is empty if no row was looked at.
type NoData struct{ Dimensions []NoDataCounts }

// NoDataCounts describes one dimension.
type NoDataCounts struct {
	// Low and High are the range of the other values, after any log. Low is above High if there are none.
	Low, High float64
	// Rows counts the rows by value.
	Rows map[float64]int64
}

// leastNoData is the smallest magnitude of a no-data value.
const leastNoData = 99

// isNoData holds the no-data values of surveys, weather stations, well logs, rasters and NetCDF, and the limits of the
// number types.
var isNoData = func() map[float64]bool {
	set := map[float64]bool{-99: true, -8888: true, -9998: true, math.MinInt16: true, math.MinInt32: true, math.MaxUint16: true, math.MaxUint32: true}
	for _, x := range []float64{999, 9999, 99999, 999999, 9999999, 99999999, 999999999, math.MaxInt16, math.MaxInt32, math.MaxInt64} {
		set[x], set[-x] = true, true
	}
	for _, x := range []float64{
		-99.9, -99.99, -999.25, 999.9, -999.9, 999.99, -999.99, 9999.9, -9999.9, 9999.99, -9999.99, 1e20, 9.96921e36, 9.969209968386869e36,
		-3.4e38, -3.402823e38, -3.4028235e38, 3.4028235e38,
	} {
		set[x], set[float64(float32(x))] = true, true
	}
	return set
}()

// noDataByLog leads from the log of a no-data value to the value.
var noDataByLog = sync.OnceValue(func() map[float64]float64 {
	values := map[float64]float64{}
	for _, x := range slices.Sorted(maps.Keys(isNoData)) {
		values[feature.Log(x)] = x
	}
	return values
})

func (*FindNoData) Name() string { return "find no-data" }

func (*FindNoData) Valid(*pass.Job) bool { return true }

func (*FindNoData) Memory(job *pass.Job) pass.Memory {
	return pass.Memory{PerThread: 64 * int64(job.Plan.Dims)}
}

func (f *FindNoData) Execute(ctx context.Context, run *exec.Run) (*NoData, error) {
	const mostValues, runRows = 1 << 20, 32
	plan := run.Job.Plan
	isLog := make([]bool, plan.Numbers())
	for _, j := range plan.Encoding.Log {
		isLog[j] = true
	}
	period := runRows * (1 + plan.Rows*int64(len(isLog))/mostValues)
	return run.Collect(ctx, f, func(_ *exec.Thread, b *rows.Block, found *NoData) error {
		end := b.First + int64(b.Rows)
		for start := b.First - b.First%period; start < end; start += period {
			for position := max(start, b.First); position < min(start+runRows, end); position++ {
				found.addRow(b, int(position-b.First), run.Dims, isLog)
			}
		}
		return nil
	})
}

// addRow takes the numbers of a row, for each of which isLog has an entry.
func (n *NoData) addRow(b *rows.Block, row, dims int, isLog []bool) {
	if b.Skipped(row) || b.Weight(int32(row)) == 0 {
		return
	}
	for len(n.Dimensions) < len(isLog) {
		n.Dimensions = append(n.Dimensions, NoDataCounts{Low: math.Inf(1), High: math.Inf(-1)})
	}
	for j := range n.Dimensions {
		if b.F64 != nil {
			n.Dimensions[j].add(b.F64[row*dims+j], isLog[j])
		} else {
			n.Dimensions[j].add(float64(b.F32[row*dims+j]), isLog[j])
		}
	}
}

func (c *NoDataCounts) add(x float64, isLog bool) {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
	case isLog && noDataByLog()[x] != 0:
		c.count(noDataByLog()[x], 1)
	case !isLog && math.Abs(x) >= leastNoData && isNoData[x]:
		c.count(x, 1)
	case x < c.Low || x > c.High:
		c.Low, c.High = min(c.Low, x), max(c.High, x)
	}
}

func (c *NoDataCounts) count(value float64, rows int64) {
	if c.Rows == nil {
		c.Rows = map[float64]int64{}
	}
	c.Rows[value] += rows
}

func (*FindNoData) Merge(total, part *NoData) error {
	return combine(&total.Dimensions, part.Dimensions, func(a, b NoDataCounts) NoDataCounts {
		a.Low, a.High = min(a.Low, b.Low), max(a.High, b.High)
		for value, rows := range b.Rows {
			a.count(value, rows)
		}
		return a
	})
}
