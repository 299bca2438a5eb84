package cluster

import (
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
)

// MaxSize is the most weight that a cluster may have: Value itself, or that multiple of the mean.
type MaxSize struct {
	Value      float64
	IsMultiple bool
}

// Capper keeps clusters within a MaxSize. It gives each cluster a price, and a row goes where its squared distance
// plus the price is least. The prices follow the centroids from iteration to iteration (prices.go), and in the end the
// rows that still overflow are moved (overflow.go).
type Capper struct {
	// all is every row, also where the iteration sees only a sample.
	all      Data
	maxSize  MaxSize
	seed     hashrand.Seed
	weighted bool
	// total and heaviest are weights.
	total, heaviest float64
	// sources is drawn when it is first needed.
	sources *priceSources
}

// NewCapper weighs the rows, and refuses a size that leaves the fewest clusters or the most unable to hold them.
func NewCapper(ctx context.Context, all Data, maxSize MaxSize, weighted bool, fewest, most int, seed hashrand.Seed) (*Capper, error) {
	c := &Capper{all: all, maxSize: maxSize, seed: seed, weighted: weighted, total: float64(all.Rows), heaviest: 1}
	if weighted {
		weighed, err := all.Run(ctx, new(op.Weigh))
		if err != nil {
			return nil, err
		}
		c.total, c.heaviest = weighed.Total.Total(0).High, weighed.Heaviest
	}
	for k := fewest; k <= most; k++ {
		if err := c.check(k); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Cap returns the most weight that one of k clusters may have. Without weights it is a whole number of rows, and a
// multiple is rounded down, but not below what it takes to hold all rows. A cap is never more than the total.
func (c *Capper) Cap(k int) float64 {
	size, mean := c.maxSize.Value, c.total/float64(k)
	if c.maxSize.IsMultiple {
		size *= mean
	}
	switch {
	case c.weighted:
	case c.maxSize.IsMultiple:
		const rounding = 1 + 0x1p-50 // 1.15 × 100 is a little under 115 in floats.
		size = max(math.Floor(size*rounding), math.Ceil(mean))
	default:
		size = math.Floor(size)
	}
	return min(size, c.total)
}

func (c *Capper) check(k int) error {
	size, mean := c.Cap(k), c.total/float64(k)
	switch {
	case size == c.total:
	case !c.weighted && size < mean:
		return fault.Usage.Errorf("--max-size: %d clusters of at most %.0f rows cannot hold the %.0f rows. Give at least %.0f, or raise -k",
			k, size, c.total, math.Ceil(mean))
	case c.weighted && size < mean+c.heaviest:
		return fault.Usage.Errorf("--max-size: %d clusters of at most %g may be unable to hold a weight of %g. "+
			"Give at least %g, which is the mean plus the heaviest row, or change -k", k, size, c.total, min(mean+c.heaviest, c.total))
	}
	return nil
}

// Lloyd is Lloyd's algorithm on data, with prices that are renewed in every iteration. It returns the sizes of the
// clusters under the final prices, which may still be over the cap.
func (c *Capper) Lloyd(ctx context.Context, data Data, fit *Fit, loop Loop) (sizes []int64, err error) {
	pricer, err := c.newPricer(ctx, data, fit.Centroids, &fit.Pricing, movingGrowth)
	if err != nil {
		return nil, err
	}
	data = data.WithPrices(fit.Pricing.Prices)
	if loop.goesOn(fit) {
		clusters, err := newPartition(ctx, data, fit.Centroids)
		if err != nil {
			return nil, err
		}
		defer clusters.reducer.close(ctx)
		for loop.goesOn(fit) {
			if err := iterateWithPrices(ctx, clusters, pricer, fit, loop); err != nil {
				return nil, err
			}
		}
	}
	if err := pricer.follow(func() (Matrix, error) { return fit.Centroids, nil }); err != nil {
		return nil, err
	}
	counted, err := data.Run(ctx, &op.Count{Centroids: fit.Centroids.centroids()})
	if err != nil {
		return nil, err
	}
	return counted.Rows, nil
}

func iterateWithPrices(ctx context.Context, clusters *partition, pricer pricer, fit *Fit, loop Loop) error {
	if err := pricer.follow(func() (Matrix, error) { return clusters.reducer.matrix(ctx) }); err != nil {
		return err
	}
	clusters.step = nil // Other prices give other labels, even if no centroid has moved.
	if err := clusters.assign(ctx); err != nil {
		return err
	}
	loads := make([]float64, len(clusters.clusters))
	for c, cluster := range clusters.clusters {
		loads[c] = cluster.Weight
	}
	refilled, err := clusters.refillUnless(ctx, pricer.needed(loads))
	if err != nil {
		return err
	}
	balanced := pricer.observe(loads)
	shift := clusters.move(ctx)

	// Rows on the border of a full cluster may go back and forth for ever, and then the shift stops falling.
	switch {
	case hasStalled(fit.History), !balanced && clusters.Dims >= manyDims && hasRebounded(fit.History, shift):
		loop.Tolerance = math.Inf(1)
	case !balanced:
		loop.Tolerance = math.Inf(-1)
	}
	return loop.record(ctx, fit, clusters, result.Iteration{Shift: shift, Refilled: refilled})
}

// hasStalled reports whether the last few iterations together had no clearly smaller shift than the few before them.
func hasStalled(history []result.Iteration) bool {
	const window, clearly = 5, 0.8
	if len(history) < 2*window {
		return false
	}
	var shifts [2]float64
	for i, iteration := range history[len(history)-2*window:] {
		shifts[i/window] += iteration.Shift
	}
	return shifts[1] >= clearly*shifts[0]
}

// manyDims is where distances become so alike that a row loses little by going to another cluster. Prices then need
// not be fine, and a pass is dear. But a centroid that wins a few rows of a group soon wins all, so they never settle.
const manyDims = 16

// hasRebounded reports whether a shift is clearly above an earlier one, once the first few iterations are over.
func hasRebounded(history []result.Iteration, shift float64) bool {
	const first, clearly = 4, 1.5
	isBelow := func(earlier result.Iteration) bool { return clearly*earlier.Shift < shift }
	return len(history) >= first && slices.ContainsFunc(history[first-1:], isBelow)
}

// WithPrices returns data whose passes add the prices to the centroids, as the slice holds them at the time.
// Without prices it returns d itself.
func (d Data) WithPrices(prices []float64) Data {
	if len(prices) > 0 {
		d.Runner = pricedRunner{d.Runner, prices}
	}
	return d
}

type pricedRunner struct {
	pass.Runner
	prices []float64
}

func (r pricedRunner) Run(ctx context.Context, request *pass.Request) (pass.Result, error) {
	holder, hasCentroids := request.Operation.(interface{ Self() *exec.Centroids })
	if hasCentroids && holder.Self().K > 0 {
		holder.Self().Prices = slices.Clone(r.prices)
	}
	return r.Runner.Run(ctx, request)
}
