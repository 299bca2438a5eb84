package op

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// CountValues counts exactly how often each value occurs in the categorical columns, for the values whose hashes lie
// in a range. While those do not fit Bytes, the upper half of the range is given up, for a later pass to count.
// A part of the rows never has more values than all have, so the range that remains does not depend on who read what.
type CountValues struct {
	// The range has Span+1 hashes.
	First, Span uint64
	Bytes       int64
}

// ValueCounts is the result of CountValues.
type ValueCounts struct {
	// Halvings says how often the range was halved.
	Halvings int
	// Columns holds the rows by value. It is empty if no row was read.
	Columns []map[string]int64
	// Bytes is about the memory that Columns takes.
	Bytes int64
}

const (
	// entryBytes is what a value takes in a map, beside its text.
	entryBytes = 48
	// threadCountBytes is how much a thread gathers before it adds its counts to the worker's.
	threadCountBytes = 256 << 10
	longestValue     = 16 << 10
)

func (*CountValues) Name() string { return "count values" }

func (c *CountValues) Valid(job *pass.Job) bool {
	return len(job.Plan.Encoding.Categories) > 0 && 0 < c.Bytes && c.Bytes < math.MaxInt32
}

// Memory counts the values once more for their encoding. A thread may also hold one run's new values.
func (c *CountValues) Memory(job *pass.Job) pass.Memory {
	return pass.Memory{Shared: 3 * c.Bytes / 2, PerThread: threadCountBytes + int64(len(job.Plan.Encoding.Categories))<<20}
}

func (c *CountValues) covers(value string, halvings int) bool {
	return xxh3.HashString(value)-c.First <= c.Span>>halvings
}

func (c *CountValues) Execute(ctx context.Context, run *exec.Run) (*ValueCounts, error) {
	var (
		total ValueCounts
		mu    sync.Mutex
	)
	err := run.EachShard(ctx, func(ctx context.Context, _ *exec.Thread, shard *rows.Shard) error {
		counter := newValueCounter(c, run.Job.Plan)
		flush := func() error {
			part, err := counter.drain()
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			err = c.Merge(&total, part)
			counter.halvings = total.Halvings
			return err
		}
		err := run.Job.Plan.ReadCategories(ctx, run.Store, shard.Number, counter.indexers(), func(indices [][]int32) error {
			run.Progress()
			counter.count(indices)
			if counter.bytes < threadCountBytes {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
		return flush()
	})
	return &total, err
}

func (c *CountValues) Merge(total, part *ValueCounts) error {
	for len(total.Columns) < len(part.Columns) {
		total.Columns = append(total.Columns, map[string]int64{})
	}
	if part.Halvings > total.Halvings {
		c.narrow(total, part.Halvings)
	}
	for column, counts := range part.Columns {
		for value, count := range counts {
			if !c.covers(value, total.Halvings) {
				continue
			}
			known := len(total.Columns[column])
			total.Columns[column][value] += count
			if len(total.Columns[column]) > known {
				total.Bytes += int64(len(value) + entryBytes)
			}
			for total.Bytes > c.Bytes && c.Span>>total.Halvings > 0 {
				c.narrow(total, total.Halvings+1)
			}
		}
	}
	return nil
}

// narrow forgets the values that lie outside the range once it has been halved so often.
func (c *CountValues) narrow(counted *ValueCounts, halvings int) {
	counted.Halvings = halvings
	for _, counts := range counted.Columns {
		for value := range counts {
			if !c.covers(value, halvings) {
				delete(counts, value)
				counted.Bytes -= int64(len(value) + entryBytes)
			}
		}
	}
}

// valueCounter gathers one thread's counts.
type valueCounter struct {
	request  *CountValues
	plan     *dataset.Plan
	halvings int
	// slots gives each value of each column its place in counts. Place 0 is for the values outside the range.
	slots  []map[string]int
	counts []int64
	bytes  int
}

func newValueCounter(request *CountValues, plan *dataset.Plan) *valueCounter {
	v := &valueCounter{request: request, plan: plan, counts: make([]int64, 1)}
	for range plan.Encoding.Categories {
		v.slots = append(v.slots, map[string]int{})
	}
	return v
}

func (v *valueCounter) indexers() []dataset.Indexer {
	var indexers []dataset.Indexer
	for _, slots := range v.slots {
		indexers = append(indexers, func(cell string) int { return v.slot(slots, cell) })
	}
	return indexers
}

func (v *valueCounter) slot(slots map[string]int, cell string) int {
	if slices.Contains(v.plan.NAText, cell) {
		cell = ""
	}
	slot := slots[cell]
	if slot > 0 || !v.request.covers(cell, v.halvings) {
		return slot
	}
	slot = len(v.counts)
	slots[strings.Clone(cell)], v.counts = slot, append(v.counts, 0)
	v.bytes += len(cell) + entryBytes
	return slot
}

func (v *valueCounter) count(slots [][]int32) {
	for _, column := range slots {
		for _, slot := range column {
			v.counts[slot]++
		}
	}
}

// drain takes the counts so far. It refuses a value that model.json could not hold.
func (v *valueCounter) drain() (*ValueCounts, error) {
	part := &ValueCounts{Halvings: v.halvings}
	for column, slots := range v.slots {
		counts := make(map[string]int64, len(slots))
		for value, slot := range slots {
			if len(value) > longestValue || !utf8.ValidString(value) {
				return nil, fault.Data.Errorf("--categorical: column %q has a value that is not UTF-8 text of at most %d bytes: %.40q",
					v.plan.Encoding.Categories[column].Column, longestValue, value)
			}
			counts[value] = v.counts[slot]
		}
		clear(slots)
		part.Columns = append(part.Columns, counts)
	}
	v.counts, v.bytes = v.counts[:1], 0
	return part, nil
}
