package op

import (
	"context"
	"errors"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rawslice"
	"github.com/kmeans/kmeans/shared/rows"
)

// FuzzySum adds every row to every cluster, weighted by its membership to the power of the fuzziness.
// Of the counts, it fills only the weights.
type FuzzySum struct {
	Centroids exec.Centroids
	Fuzziness float64
}

func (*FuzzySum) Name() string { return "blend" }

func (f *FuzzySum) Valid(job *pass.Job) bool {
	return f.Centroids.Valid(job) && len(f.Centroids.Values) > 0
}

// Memory leaves out the memberships of a batch. Every fit announces a Label, which counts them and lends its memory.
func (*FuzzySum) Memory(job *pass.Job) pass.Memory {
	memory := summerMemory(job.K, job.Plan.Dims)
	// A row's memberships span many orders of magnitude, so an adder, its sums and their encoding each reach about
	// twice the usual limbs.
	memory.Shared += 3 * adderBytes(job.K, job.Plan.Dims)
	return memory
}

func (f *FuzzySum) Execute(ctx context.Context, run *exec.Run) (*Sums, error) {
	summer, points := keptSummer(run), nearest.Pad(f.Centroids.Values, run.Dims)
	threads := make([]memberships, run.Threads)
	err := run.EachBlock(ctx, func(t *exec.Thread, b *rows.Block) error {
		adder, counter, m := <-summer.adders, &summer.threads[t.Number], &threads[t.Number]
		defer func() { summer.adders <- adder }()
		for some, values := range t.Batches(b, t.Usable(b)) {
			m.find(b, some, values, points, f.Fuzziness)
			if err := errors.Join(adder.Spread(values, m.masses, m.line), counter.adder.AddLines(m.masses, m.line, countWeight)); err != nil {
				return err
			}
		}
		return nil
	})
	sums := new(Sums)
	summer.drainInto(sums) // also after a failure, so that the next pass starts from zero
	return sums, err
}

func (f *FuzzySum) Merge(total, part *Sums) error { return total.Add(part, f.Centroids.K) }

// memberships holds the fuzzy memberships of one batch of rows.
type memberships struct {
	// shares and masses have line values for each cluster, of which the first are the rows'. The masses are the
	// shares to the power of the fuzziness, times the weights.
	shares, masses, weights []float64
	line                    int
	table                   kernel.DistanceTable
}

func membershipsBytes(job *pass.Job) int64 {
	return 2 * 8 * int64(job.K) * int64(kernel.Stride(nearest.BatchRows(job.Plan.Dims)))
}

// find computes the memberships of a batch in the clusters around points, which are padded.
func (m *memberships) find(b *rows.Block, some []int32, values, points []float64, fuzziness float64) {
	k := len(points) / kernel.Stride(b.Values.Dims)
	m.line = kernel.Stride(len(some))
	rawslice.Resize(&m.shares, k*m.line)
	rawslice.Resize(&m.masses, k*m.line)
	rawslice.Resize(&m.weights, m.line)
	for i, row := range some {
		m.weights[i] = b.Weight(row)
	}
	clear(m.weights[len(some):]) // so that the padding has no mass
	m.table.Fill(m.masses, values, points, b.Values.Dims)
	kernel.Memberships(m.shares, m.masses, m.weights, fuzziness)
}
