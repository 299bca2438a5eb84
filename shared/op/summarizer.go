package op

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/rawslice"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/rows"
)

const (
	// sampleSeed is fixed, so that a description depends on the rows and their clusters alone.
	sampleSeed hashrand.Seed = 0x5eed
	// mostPendingValues is how many counts a thread gathers before it adds them to the worker's.
	mostPendingValues = 8192
	cutoffBytes       = 16
)

// summarizer builds one worker's Summaries. Its threads share one copy of the text, since most rows change none of it.
type summarizer struct {
	summaryShape
	plan *dataset.Plan
	// ids holds the number that is written for each cluster, in rising order.
	ids     []int32
	threads []summarizerThread

	mu       sync.Mutex
	clusters []ClusterSummary
	// tooMany repeats each ValueTally.TooMany, by cluster and then by column, to be read without the lock.
	tooMany []atomic.Bool
}

// summarizerThread is one thread's part of a summarizer.
type summarizerThread struct {
	*summarizer
	// These say by cluster which rows this thread knows to rank too low.
	typicalCutoffs, sampleCutoffs []cutoff
	pending                       map[valueKey]*int64
	adder                         *exact.Adder

	// These are for the rows in hand. A skipped row has the index -1.
	indices, groups []int32
	numbers, terms  []float64
}

// cutoff is the rank and position of a row that has enough better rows before it.
type cutoff struct {
	rank     float64
	position int64
}

func (c cutoff) admits(rank float64, position int64) bool {
	return rank < c.rank || rank == c.rank && position < c.position
}

// valueKey is one value of one of the counted columns in one cluster.
type valueKey struct {
	cluster, column int32
	value           string
}

// newSummarizer returns nil if there is nothing to describe.
func newSummarizer(s *Summarize, run *exec.Run, ids []int32) *summarizer {
	if len(s.Columns) == 0 {
		return nil
	}
	k := len(ids)
	z := &summarizer{summaryShape: s.shape(k), plan: run.Job.Plan, ids: ids, threads: make([]summarizerThread, run.Threads)}
	z.tooMany = make([]atomic.Bool, k*len(z.counted))
	if len(z.quoted) > 0 {
		z.clusters = make([]ClusterSummary, k)
	}
	for i := range z.threads {
		t := &z.threads[i]
		t.summarizer, t.pending = z, map[valueKey]*int64{}
		t.typicalCutoffs = slices.Repeat([]cutoff{{rank: math.Inf(1)}}, len(z.clusters))
		if len(z.counted) > 0 {
			t.sampleCutoffs = slices.Clone(t.typicalCutoffs)
		}
		if len(z.averaged) > 0 {
			t.adder = exact.NewAdder(k, 2*len(z.averaged))
		}
	}
	return z
}

// observe has a thread add the rows of a part.
func (z *summarizer) observe(t *exec.Thread, part *result.Part) {
	if z != nil {
		part.Observe(z.threads[t.Number].add)
	}
}

// finish returns the result, once all the threads are done.
func (z *summarizer) finish() (summaries Summaries) {
	if z == nil {
		return summaries
	}
	for i := range z.threads {
		z.threads[i].flushCounts()
		if len(z.averaged) > 0 {
			z.threads[i].adder.DrainInto(&summaries.Numbers)
		}
	}
	for i := range z.clusters {
		c := &z.clusters[i]
		c.Typical, c.Sample = keepBest(c.Typical, z.typicalRows), keepBest(c.Sample, z.values)
	}
	summaries.Clusters = z.clusters
	return summaries
}

func (t *summarizerThread) add(some result.LabelledRows) error {
	t.findIndices(some.Cluster)
	if len(t.quoted) > 0 {
		t.addTypical(some)
	}
	if len(t.counted) > 0 {
		t.addToSample(some)
	}
	for column, described := range t.counted {
		t.count(column, some.Columns[described.Index])
	}
	if len(t.averaged) > 0 {
		return t.addNumbers(some)
	}
	return nil
}

func (t *summarizerThread) findIndices(ids []int32) {
	t.indices = append(t.indices[:0], ids...)
	if int(t.ids[t.k-1]) == t.k-1 {
		return // The ids have no gaps.
	}
	for i, id := range ids {
		index, found := slices.BinarySearch(t.ids, id)
		if found {
			t.indices[i] = int32(index)
		}
	}
}

func (t *summarizerThread) addTypical(some result.LabelledRows) {
	for i, c := range t.indices {
		position := some.First + int64(i)
		if c < 0 || !t.typicalCutoffs[c].admits(some.Distance[i], position) {
			continue
		}
		row := RankedRow{Rank: some.Distance[i], Position: position, Values: make([]string, len(t.quoted))}
		for j, column := range t.quoted {
			row.Values[j] = clipped(t.textAt(some.Columns[column.Index], i), t.quoteBytes)
		}
		t.keep(&t.clusters[c].Typical, row, t.typicalRows, &t.typicalCutoffs[c])
	}
}

func (t *summarizerThread) addToSample(some result.LabelledRows) {
	for i, c := range t.indices {
		position := some.First + int64(i)
		hash := sampleSeed.Uniform(position)
		if c < 0 || !t.sampleCutoffs[c].admits(hash, position) {
			continue
		}
		row := RankedRow{Rank: hash, Position: position, Values: make([]string, len(t.counted))}
		for j, column := range t.counted {
			row.Values[j] = countedValue(t.textAt(some.Columns[column.Index], i))
		}
		t.keep(&t.clusters[c].Sample, row, t.values, &t.sampleCutoffs[c])
	}
}

// keep adds a row to a list of which only the best few are wanted, and brings the thread's cutoff for it up to date.
// The list is sorted only when it has grown by a quarter. Until then, the last of the few stays in its place.
func (t *summarizerThread) keep(list *[]RankedRow, row RankedRow, count int, limit *cutoff) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*list = append(*list, row)
	if len(*list) == count || len(*list) > count+count/4 {
		*list = keepBest(*list, count)
	}
	if len(*list) >= count {
		last := (*list)[count-1]
		*limit = cutoff{last.Rank, last.Position}
	}
}

func (t *summarizerThread) count(column int, values arrow.Array) {
	for i, c := range t.indices {
		if c < 0 || t.tooMany[int(c)*len(t.counted)+column].Load() {
			continue
		}
		key := valueKey{c, int32(column), t.textAt(values, i)}
		count := t.pending[key]
		if count == nil {
			// The text belongs to the batch, and may be long.
			key.value = countedValue(key.value)
			count = t.pending[key]
		}
		if count == nil {
			count = new(int64)
			t.pending[key] = count
		}
		*count++
		if len(t.pending) == mostPendingValues {
			t.flushCounts()
		}
	}
}

func (t *summarizerThread) flushCounts() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, count := range t.pending {
		summary := &t.clusters[key.cluster]
		if summary.Counts == nil {
			summary.Counts = make([]ValueTally, len(t.counted))
		}
		tally := &summary.Counts[key.column]
		tally.add(key.value, *count, t.values)
		if tally.TooMany {
			t.tooMany[int(key.cluster)*len(t.counted)+int(key.column)].Store(true)
		}
	}
	clear(t.pending)
}

// addNumbers leaves out the values that could not be features: those that are missing, infinite or nearly so.
func (t *summarizerThread) addNumbers(some result.LabelledRows) error {
	const termsAtOnce = 1 << 14
	count, stride := len(t.indices), kernel.Stride(2*len(t.averaged))
	rawslice.Resize(&t.numbers, count*len(t.averaged))
	for j, column := range t.averaged {
		t.plan.CarriedNumbers(t.numbers[j*count:][:count], column.Index, some.Columns[column.Index], some.First)
	}
	for i, c := range t.indices {
		if c >= 0 {
			t.groups, t.terms = append(t.groups, c), append(t.terms, make([]float64, stride)...)
			terms := t.terms[len(t.terms)-stride:]
			for j := range t.averaged {
				number := t.numbers[j*count+i]
				if math.Abs(number) <= rows.MaxValue {
					terms[2*j], terms[2*j+1] = number, 1
				}
			}
		}
		if len(t.terms) >= termsAtOnce || i == count-1 && len(t.groups) > 0 {
			err := t.adder.Move(t.terms, nil, t.groups)
			t.groups, t.terms = t.groups[:0], t.terms[:0]
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// textAt returns a value as text that may share the array's memory. A missing value is empty.
func (z *summarizer) textAt(values arrow.Array, i int) string {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return ""
	}
	text := values.ValueStr(i)
	if slices.Contains(z.plan.NAText, text) {
		return ""
	}
	return text
}

// clipped returns a copy of text in valid UTF-8, which ends in an ellipsis if it had to be cut to so many bytes.
func clipped(text string, bytes int) string {
	const ellipsis = "…"
	if len(text) <= bytes {
		return strings.Clone(strings.ToValidUTF8(text, "?"))
	}
	end := bytes - len(ellipsis)
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(text[end]); back++ {
		end--
	}
	return strings.ToValidUTF8(text[:end], "?") + ellipsis
}

// A counted value is cut to countedBytes. It then ends in a hash, which keeps apart the values that begin alike.
const countedBytes, hashDigits = 80, 16

func countedValue(text string) string {
	if len(text) <= countedBytes {
		return clipped(text, countedBytes)
	}
	return fmt.Sprintf("%s%0*x", clipped(text, countedBytes), hashDigits, xxh3.HashString(text))
}

func withoutHash(value string) string {
	if len(value) <= countedBytes {
		return value
	}
	return value[:len(value)-hashDigits]
}
