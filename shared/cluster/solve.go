package cluster

import (
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/op"
)

// priceSources is a sample of the rows, with equal ones merged, as the sources of a transport.
type priceSources struct {
	points   padded
	contents []uint64
	// supplies are weights times scale, which is a power of two. Together they stand for all rows.
	supplies []int64
	scale    float64
	// repeated marks the sources that have several rows, and whole says that the sample is every row.
	repeated []bool
	whole    bool
}

// priceSampleRows is the size of that sample.
func priceSampleRows(dims int) int { return min(1<<14, 1<<22/dims) }

const (
	// mostPriceCosts bounds the sources times the clusters, and mostSolvedK the clusters, whose cube is in the time.
	mostPriceCosts, mostSolvedK = 1 << 22, 512
	// rowsPerPrice is the fewest rows for each cluster in a sample that is not whole.
	rowsPerPrice = 128
)

// CapValues is about the most values that the coordinator holds for a balanced start, and for the prices.
func CapValues(rows int64, k, dims int) int {
	start, sampled := int(min(rows, int64(SampleRows(k, dims)))), int(min(rows, int64(priceSampleRows(dims))))
	return max(start, sampled)*(2*dims+30) + min(sampled*k, mostPriceCosts) + 4*min(k, mostSolvedK)*min(k, mostSolvedK)
}

func (c *Capper) solvesPrices(k int) bool {
	sampled := priceSampleRows(c.all.Dims)
	if c.all.Rows <= int64(sampled) {
		return k <= mostSolvedK && int(c.all.Rows)*k <= mostPriceCosts
	}
	return k*rowsPerPrice <= sampled
}

func (c *Capper) drawSources(ctx context.Context) (*priceSources, error) {
	sample, err := c.all.Draw(ctx, priceSampleRows(c.all.Dims), 1, c.seed)
	if err != nil {
		return nil, err
	}
	_, exponent := math.Frexp(c.total)
	s := &priceSources{scale: math.Ldexp(1, min(40-exponent, 1000)), whole: int64(sample.Points.Len()) == c.all.Rows}
	var distinct []int32
	sourceOf, represents := map[uint64]int{}, c.total/sum(sample.weights)
	for row, weight := range sample.weights {
		content := op.Content(sample.Points.Row(row))
		source, seen := sourceOf[content]
		if !seen {
			source, sourceOf[content] = len(distinct), len(distinct)
			distinct, s.contents = append(distinct, int32(row)), append(s.contents, content)
			s.supplies, s.repeated = append(s.supplies, 0), append(s.repeated, false)
		}
		s.supplies[source] += max(int64(weight*represents*s.scale), 1)
		s.repeated[source] = seen
	}
	s.points = sample.Points.Take(distinct).pad()
	return s, nil
}

// solvingPricer finds the prices of the cheapest assignment of a sample. If that is every row, they are exact. If not,
// each pass shows by how much the sample misjudges each cluster's weight, and the next solution allows for that.
type solvingPricer struct {
	*Pricing
	*priceSources
	total, size float64
	threads     int

	costs  []float64
	solved *transport
}

func (c *Capper) newSolvingPricer(ctx context.Context, pricing *Pricing) (pricer, error) {
	if c.sources == nil {
		sources, err := c.drawSources(ctx)
		if err != nil {
			return nil, err
		}
		c.sources = sources
	}
	k := len(pricing.Prices)
	// The margin is for one row of the sample, or for a row that the solution divides and that must go whole.
	var margin float64
	switch {
	case !c.sources.whole:
		margin = min(c.margin(k), c.total/float64(priceSampleRows(c.all.Dims)))
	case c.weighted:
		margin = min(c.margin(k), c.heaviest)
	}
	return &solvingPricer{
		Pricing: pricing, priceSources: c.sources, total: c.total, size: c.Cap(k) - margin, threads: c.all.Threads,
		costs: make([]float64, (len(c.sources.supplies)+1)*k),
	}, nil
}

func (p *solvingPricer) follow(centroids func() (Matrix, error)) error {
	matrix, err := centroids()
	if err != nil {
		return err
	}
	k, points := matrix.Len(), matrix.pad()
	op.Parallel(p.threads, len(p.supplies), k*matrix.Dims, func(from, to int) {
		var r distanceBuffer
		for source := from; source < to; source++ {
			copy(p.costs[source*k:], r.measure(p.points.Row(source), points, nearest.Sequence(k)))
		}
	})
	p.solved = solveTransport(p.costs, p.supplies, p.capacities(), p.Prices)
	// Equal rows all get one label, however many clusters they need. Giving a tie to the lower price pulls the
	// furthest of those clusters towards them, until they have enough centroids of their own.
	const favourLower = 1 + 0x1p-30
	for c := range p.Prices {
		p.solved.prices[c] *= favourLower
	}
	copy(p.Prices, p.solved.prices)
	return nil
}

// capacities returns the room in each cluster for the sample. Rounding never leaves them short of the supplies.
func (p *solvingPricer) capacities() []int64 {
	capacities, shortfall := make([]int64, len(p.Errors)), int64(0)
	for c, sampling := range p.Errors {
		capacities[c] = max(int64((p.size-sampling)*p.scale), 1)
		shortfall -= capacities[c]
	}
	for _, supply := range p.supplies {
		shortfall += supply
	}
	for c := 0; c < len(capacities) && shortfall > 0; c++ {
		capacities[c] += shortfall/int64(len(capacities)) + 1
	}
	return capacities
}

func (p *solvingPricer) observe(loads []float64) bool {
	if p.whole {
		return true
	}
	represents := p.total / sum(loads)
	for c, load := range loads {
		p.Errors[c] = load * represents
	}
	for source, supply := range p.supplies {
		p.Errors[p.solved.cheapest(source)] -= float64(supply) / p.scale
	}
	return true
}

func (p *solvingPricer) needed([]float64) func(int32) bool {
	return func(cluster int32) bool {
		return slices.ContainsFunc(p.solved.shipments[cluster], func(s shipment) bool { return !p.solved.isRoom(s) })
	}
}

func (p *solvingPricer) passes() int {
	if p.whole {
		return 1
	}
	return 4
}

// tie is equal rows, and the share of their weight that each of some clusters should get.
type tie struct {
	content  uint64
	clusters []int32
	shares   []float64
}

func (p *solvingPricer) ties() []tie {
	var ties []tie
	all := make([]tie, len(p.supplies))
	for c, shipments := range p.solved.shipments {
		for _, s := range shipments {
			if !p.solved.isRoom(s) {
				t := &all[s.source]
				t.clusters, t.shares = append(t.clusters, int32(c)), append(t.shares, float64(s.amount)/float64(p.supplies[s.source]))
			}
		}
	}
	for source, t := range all {
		misplaced := len(t.clusters) > 1 || int(t.clusters[0]) != p.solved.cheapest(source)
		if misplaced && (p.whole || p.repeated[source]) {
			t.content = p.contents[source]
			ties = append(ties, t)
		}
	}
	return ties
}
