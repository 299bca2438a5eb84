package cluster

import (
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
)

// Pricing is the prices of a capped fit, and all else that their next change depends on. Each slice is by cluster.
type Pricing struct {
	Prices pass.Floats
	// Errors holds the sampling errors of a solvingPricer, or the last errors of a feedbackPricer.
	Errors pass.Floats
	// Steps is for a feedbackPricer.
	Steps pass.Floats
}

// Fits reports whether the pricing is that of k clusters, or has not begun.
func (p *Pricing) Fits(k int) bool {
	return pass.AbsentOr(k, len(p.Prices)) && len(p.Errors) == len(p.Prices) && len(p.Steps) == len(p.Prices)
}

// Ranked returns the pricing with the i-th cluster at ranks[i], as Matrix.Ranked does.
func (p *Pricing) Ranked(ranks []int32) Pricing {
	ranked := func(values []float64) []float64 { return Matrix{values, 1}.Ranked(ranks).Clone().Values }
	return Pricing{Prices: ranked(p.Prices), Errors: ranked(p.Errors), Steps: ranked(p.Steps)}
}

// settledShare is the share of the weight that prices may leave misplaced, and still count as settled.
const settledShare = 0.005

// pricer changes a Pricing in place.
type pricer interface {
	// follow comes before the rows are assigned to new centroids.
	follow(centroids func() (Matrix, error)) error
	// observe comes after that, with the clusters' weights. It reports whether the prices are as good as settled.
	observe(loads []float64) (balanced bool)
	// needed comes before observe. It tells the clusters that got no rows but will get some, and so should stay.
	needed(loads []float64) func(cluster int32) bool
	// ties returns the rows that the prices cannot place, because they must be divided among clusters.
	ties() []tie
	// passes is the most passes that are worth spending on the prices of final centroids.
	passes() int
}

// newPricer solves for the prices where a sample in memory has enough rows for each cluster, and otherwise steers
// them by the clusters' sizes. It begins the pricing if that is empty.
func (c *Capper) newPricer(ctx context.Context, data Data, centroids Matrix, pricing *Pricing, growth float64) (pricer, error) {
	k, begins := centroids.Len(), len(pricing.Prices) == 0
	if begins {
		*pricing = Pricing{Prices: make([]float64, k), Errors: make([]float64, k), Steps: make([]float64, k)}
	}
	if c.solvesPrices(k) {
		return c.newSolvingPricer(ctx, pricing)
	}
	if begins {
		measured, err := data.Measure(ctx, centroids, nil)
		if err != nil {
			return nil, err
		}
		meanSquared := measured.Tallies.Total(op.TallySquares).Over(measured.Tallies.Total(op.TallyWeight))
		const firstShare, leastShare = 0.2, 1e-6 // The second is for rows that all lie on their centroids.
		step := firstShare * max(meanSquared, leastShare*data.Space.Radius*data.Space.Radius)
		pricing.Steps = slices.Repeat([]float64{step}, k)
	}
	return &feedbackPricer{Pricing: pricing, total: c.total, size: c.Cap(k), margin: c.margin(k), growth: growth, dims: data.Dims}, nil
}

// margin is how far below the cap inexact prices aim, so that few rows are left to move.
func (c *Capper) margin(k int) float64 {
	size := c.Cap(k)
	if size == c.total {
		return 0
	}
	return min(size/100, (size-c.total/float64(k))/4)
}

// feedbackPricer raises the price of a cluster that is over the cap, and lowers that of one with room, in proportion
// to the error. Each cluster has its own step, which grows while the error lasts and shrinks when its sign changes.
type feedbackPricer struct {
	*Pricing
	total, size, margin, growth float64
	dims                        int
}

// A step grows slowly while the centroids move. A centroid follows the rows that it wins and then wins more, so
// steps that suit still centroids would swing ever wider.
const movingGrowth, finalGrowth = 1.2, 1.5

func (*feedbackPricer) follow(func() (Matrix, error)) error { return nil }
func (*feedbackPricer) ties() []tie                         { return nil }

// passes allows more in few dimensions, where they are cheap and a row's next cluster with room can be far away.
func (p *feedbackPricer) passes() int {
	if p.dims < manyDims {
		return 60
	}
	return 5
}

// needed keeps all empty clusters while some cluster is far over the cap. That is the sign of many equal rows, which
// have several centroids and all go to one of them.
func (p *feedbackPricer) needed(loads []float64) func(int32) bool {
	crowded := slices.Max(loads)/sum(loads) > 1.5*p.size/p.total
	return func(cluster int32) bool { return crowded || p.Prices[cluster] > 0 }
}

func (p *feedbackPricer) observe(loads []float64) bool {
	const shrink, largestStep = 0.5, 1e250
	scale, misplaced := p.total/sum(loads), 0.0
	for c, load := range loads {
		miss := float64(load*scale) - (p.size - p.margin)
		if math.Abs(miss) <= p.margin || miss < 0 && p.Prices[c] == 0 {
			p.Errors[c] = 0
			continue
		}
		misplaced += math.Abs(miss) - p.margin
		now, before := min(miss/p.size, 1), p.Errors[c]
		switch {
		case now*before < 0:
			p.Steps[c] *= shrink
		case before != 0 && math.Abs(now) > math.Abs(before)/2:
			p.Steps[c] = min(p.Steps[c]*p.growth, largestStep)
		}
		p.Prices[c], p.Errors[c] = max(p.Prices[c]+float64(p.Steps[c]*now), 0), now
	}
	lowest := slices.Min(p.Prices)
	for c := range p.Prices {
		p.Prices[c] -= lowest
	}
	return misplaced <= settledShare*p.total
}
