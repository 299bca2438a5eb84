package op

import (
	"errors"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// Sums is what the means of clusters are made from. It is exact, so it can also hold the change from one
// labelling to the next.
type Sums struct {
	// Values sums weight × row, by cluster. Counts has the columns below.
	Values, Counts exact.Sums
}

// The columns of Sums.Counts.
const (
	countWeight  = iota
	countRows    // all rows
	countMembers // the rows that have weight
	countWidth
)

// Weight returns the weight of a cluster's rows.
func (s *Sums) Weight(cluster int32) exact.Value { return s.Counts.Value(cluster, countWeight) }

// Add adds other, which must not be used again, if it has no more than k clusters.
func (s *Sums) Add(other *Sums, k int) error {
	if !other.Values.Within(k, other.Values.Width) || !other.Counts.Within(k, countWidth) {
		return pass.ErrShape
	}
	return errors.Join(s.Values.Add(&other.Values), s.Counts.Add(&other.Counts))
}

const (
	// sumBytes is the usual size of an exact sum: three limbs.
	sumBytes = 24
	// addersBytes is the memory beyond which threads share their adders. Adding takes so much less time than
	// searching among that many centroids that they seldom wait.
	addersBytes = 64 << 20
)

func adderBytes(k, dims int) int64 { return int64(k) * int64(kernel.Stride(dims)) * sumBytes }

// summerMemory counts the adders, the sums that they drain into and the encoding of those, and each thread's counts.
func summerMemory(k, dims int) pass.Memory {
	one := adderBytes(k, dims)
	return pass.Memory{Shared: max(one, min(addersBytes, 16*one)) + 2*one, PerThread: adderBytes(k, countWidth)}
}

// summer builds Sums on all the threads of a run.
type summer struct {
	k, dims int
	adders  chan *exact.Adder
	threads []counter
}

// counter is one thread's part of Sums.Counts. Whole numbers are quicker to count apart from the adder.
type counter struct {
	Counted
	adder    *exact.Adder
	batch    []float64
	weighted bool
}

// newSummer returns a summer for k clusters, and for the first dims of a row's values.
func newSummer(run *exec.Run, k, dims int) summer {
	s := summer{k: k, dims: dims, threads: make([]counter, run.Threads)}
	s.adders = make(chan *exact.Adder, max(1, min(int64(run.Threads), addersBytes/adderBytes(k, dims))))
	for range cap(s.adders) {
		s.adders <- exact.NewAdder(k, dims)
	}
	for i := range s.threads {
		s.threads[i] = counter{
			adder: exact.NewAdder(k, countWidth), batch: make([]float64, nearest.BatchRows(run.Dims)*kernel.Stride(countWidth)),
			Rows: make([]int64, k), Weightless: make([]int64, k),
		}
	}
	return s
}

// keptSummer returns a summer for the job's clusters, whose memory lasts from pass to pass.
func keptSummer(run *exec.Run) *summer {
	s := run.Kept[summer]()
	if s.adders == nil {
		*s = newSummer(run, run.Job.K, run.Dims)
	}
	return s
}

// move takes a batch of rows out of the clusters from, unless that is nil, and adds it to the clusters to.
// It destroys the values.
func (s *summer) move(t *exec.Thread, adder *exact.Adder, b *rows.Block, some []int32, values []float64, from, to []int32) error {
	c := &s.threads[t.Number]
	c.add(b, some, from, -1)
	c.add(b, some, to, 1)
	if b.Weights == nil {
		return adder.Move(values, from, to)
	}
	c.weighted = true
	stride := kernel.Stride(s.dims)
	for i, row := range some {
		weight := b.Weights[row]
		weighted := values[i*stride:][:s.dims]
		for j := range weighted {
			weighted[j] *= weight
		}
		c.set(i, weight, 0, 0)
	}
	return errors.Join(adder.Move(values, from, to), c.adder.Move(c.batch, from, to))
}

// set fills the i-th row of the batch. Its padding stays zero.
func (c *counter) set(i int, weight, rows, members float64) {
	counts := c.batch[i*kernel.Stride(countWidth):][:countWidth]
	counts[countWeight], counts[countRows], counts[countMembers] = weight, rows, members
}

// drainInto moves what has been summed into sums, and starts again from zero.
func (s *summer) drainInto(sums *Sums) {
	for range cap(s.adders) {
		adder := <-s.adders
		adder.DrainInto(&sums.Values)
		s.adders <- adder
	}
	for i := range s.threads {
		s.threads[i].drainInto(&sums.Counts)
	}
}

func (c *counter) drainInto(counts *exact.Sums) {
	var clusters []int32
	for cluster := range c.Rows {
		if c.Rows[cluster] != 0 || c.Weightless[cluster] != 0 {
			clusters = append(clusters, int32(cluster))
		}
	}
	for some := range nearest.Batches(clusters, len(c.batch)/kernel.Stride(countWidth)) {
		for i, cluster := range some {
			weight := float64(c.Members(cluster))
			if c.weighted {
				weight = 0 // the adder has it already
			}
			c.set(i, weight, float64(c.Rows[cluster]), float64(c.Members(cluster)))
			c.Rows[cluster], c.Weightless[cluster] = 0, 0
		}
		_ = c.adder.Move(c.batch, nil, some) // counts are never too large
	}
	c.adder.DrainInto(counts)
}
