package op

import (
	"context"
	"errors"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// Measure sums the distances from the rows to their nearest centroids.
type Measure struct {
	exec.Centroids
	// Around, if set, holds for each cluster the point to measure from, in place of its centroid.
	Around pass.Floats
}

// Measured is the result of Measure.
type Measured struct {
	rows.Census
	// Sizes counts the rows by cluster, and Tallies has the columns below for each.
	Sizes   []int64
	Tallies exact.Sums
}

// The columns of Measured.Tallies.
const (
	TallyWeight   = iota
	TallySquares  // weight × squared distance
	TallyDistance // weight × distance
	TallyInertia  // with Around, weight × squared distance to the centroid
	tallyWidth
)

// Weight returns the weight of a cluster's rows.
func (m *Measured) Weight(cluster int32) exact.Value { return m.Tallies.Value(cluster, TallyWeight) }

func (*Measure) Name() string { return "measure" }

func (m *Measure) Valid(job *pass.Job) bool {
	return m.Centroids.Valid(job) && pass.AbsentOr(m.K*job.Plan.Dims, len(m.Around))
}

func (*Measure) Memory(job *pass.Job) pass.Memory {
	return pass.Memory{Shared: adderBytes(job.K, tallyWidth), PerThread: adderBytes(job.K, tallyWidth)}
}

func (m *Measure) Execute(ctx context.Context, run *exec.Run) (*Measured, error) {
	search, err := run.Search(ctx, &m.Centroids)
	if err != nil {
		return nil, err
	}
	measurers, around := newMeasurers(run, search.K), nearest.Pad(m.Around, run.Dims)
	err = run.EachBlock(ctx, func(t *exec.Thread, b *rows.Block) error {
		measurer := &measurers[t.Number]
		measurer.census.Add(b.Census)
		return t.Measure(search, b, func(batch exec.Batch) error {
			if len(around) > 0 {
				measurer.setInertia(b, batch)
				batch.Squared = t.Distances(batch.Values, around, batch.Clusters)
			}
			return measurer.add(b, batch)
		})
	})
	if err != nil {
		return nil, err
	}
	return drainMeasurers(measurers), nil
}

func (m *Measure) Merge(total, part *Measured) error { return total.add(part, m.K) }

func (m *Measured) add(other *Measured, k int) error {
	if len(other.Sizes) != k || !other.Tallies.Within(k, tallyWidth) {
		return pass.ErrShape
	}
	m.Add(other.Census)
	return errors.Join(combine(&m.Sizes, other.Sizes, add), m.Tallies.Add(&other.Tallies))
}

// measurer builds one thread's part of a Measured.
type measurer struct {
	census rows.Census
	sizes  []int64
	adder  *exact.Adder
	// For one batch, tallies holds the terms for the adder, and distances the Euclidean distances.
	tallies, distances []float64
}

func newMeasurers(run *exec.Run, k int) []measurer {
	measurers, batch := make([]measurer, run.Threads), nearest.BatchRows(run.Dims)
	for i := range measurers {
		measurers[i] = measurer{
			sizes: make([]int64, k), adder: exact.NewAdder(k, tallyWidth),
			tallies: make([]float64, batch*kernel.Stride(tallyWidth)), distances: make([]float64, batch),
		}
	}
	return measurers
}

// tally returns the terms of the i-th row of a batch.
func (m *measurer) tally(i int) *[tallyWidth]float64 {
	return (*[tallyWidth]float64)(m.tallies[i*kernel.Stride(tallyWidth):])
}

// setInertia comes before add.
func (m *measurer) setInertia(b *rows.Block, batch exec.Batch) {
	for i, squared := range batch.Squared {
		m.tally(i)[TallyInertia] = b.Weight(batch.Rows[i]) * squared
	}
}

func (m *measurer) add(b *rows.Block, batch exec.Batch) error {
	sizes, distances, clusters := m.sizes, m.distances[:len(batch.Squared)], batch.Clusters[:len(batch.Squared)]
	kernel.Roots(distances, batch.Squared)
	for i, squared := range batch.Squared {
		tally := m.tally(i)
		tally[TallyWeight], tally[TallySquares], tally[TallyDistance] = 1, squared, distances[i]
		sizes[clusters[i]]++
	}
	for i := 0; b.Weights != nil && i < len(clusters); i++ {
		tally, weight := m.tally(i), b.Weights[batch.Rows[i]]
		tally[TallyWeight], tally[TallySquares], tally[TallyDistance] = weight, weight*tally[TallySquares], weight*tally[TallyDistance]
	}
	return m.adder.Move(m.tallies, nil, clusters)
}

func drainMeasurers(measurers []measurer) *Measured {
	total := new(Measured)
	for _, m := range measurers {
		total.Add(m.census)
		_ = combine(&total.Sizes, m.sizes, add) // their lengths are equal
		m.adder.DrainInto(&total.Tallies)
	}
	return total
}
