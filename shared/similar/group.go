package similar

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exchange"
)

// Comparer finds the matches within groups, one group after another. Its memory does not depend on their size.
type Comparer struct {
	*Matcher
	Exchange exchange.Exchange
	// Progress is called now and then during long work.
	Progress func()
	// Mark takes each match.
	Mark func(context.Context, Match) error
	// Postpone takes the rows of the smaller groups into which a group is split if it leaves more than MostQueries rows
	// to compare. It must not keep their payloads. If it is nil, no group is split.
	Postpone    func(context.Context, exchange.Item) error
	MostQueries int
	// ComparesLeaders postpones the first few rows of every group too, as one more group.
	ComparesLeaders bool

	chunk, queryChunk []Row
	payload           []byte
}

// ComparerBytes is the memory of a Comparer: its Matcher, a spool, and two chunks, beside which the pivots are small.
func ComparerBytes(dims int, wide bool) int64 {
	const rowBytes = 80
	return MatcherBytes(dims) + exchange.SpoolBytes + 2*int64(ChunkRows(dims)*(rowBytes+PayloadBytes(dims, wide)))
}

// CompareAll compares the rows of each group in a sorted stream.
func (c *Comparer) CompareAll(ctx context.Context, sorted *exchange.Stream) error {
	for first, found := sorted.Peek(); found; first, found = sorted.Peek() {
		err := c.compare(ctx, sorted, first.Group)
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Comparer) compare(ctx context.Context, sorted *exchange.Stream, group uint64) error {
	c.readChunk(sorted, group)
	err := c.postponeLeaders(ctx)
	if err != nil {
		return err
	}
	next, found := sorted.Peek()
	if !found || next.Group != group {
		c.Ask(c.chunk)
		return c.offer(ctx, c.chunk)
	}
	spool := c.Exchange.NewSpool()
	defer spool.Delete(ctx)
	unmarked, err := c.spoolGroup(ctx, sorted, group, spool)
	if err != nil {
		return err
	}
	if unmarked > c.MostQueries && c.Postpone != nil {
		return c.split(ctx, spool, group, unmarked)
	}
	return c.compareSpooled(ctx, spool)
}

// postponeLeaders lets the first rows of c.chunk meet those of all other groups. Many rows that are all alike may
// have been divided among many clusters, and the first in each would otherwise stay unmarked.
func (c *Comparer) postponeLeaders(ctx context.Context) error {
	// No split of a cluster's group gives a number as high as this one.
	const leaders, leadersGroup = 4, 1 << 30
	for i := 0; c.ComparesLeaders && i < min(leaders, len(c.chunk)); i++ {
		err := c.Postpone(ctx, c.chunk[i].Item(leadersGroup, &c.payload))
		if err != nil {
			return err
		}
	}
	return nil
}

// readChunk fills c.chunk with the next rows of a group, and reports whether there were any.
func (c *Comparer) readChunk(stream *exchange.Stream, group uint64) bool {
	clear(c.chunk)
	c.chunk = c.chunk[:0]
	for item := range stream.Through(group) {
		c.chunk = append(c.chunk, RowOf(item, c.values.dims))
		if len(c.chunk) == ChunkRows(c.values.dims) {
			break
		}
	}
	return len(c.chunk) > 0
}

// offer is Offer, and passes the matches on.
func (c *Comparer) offer(ctx context.Context, candidates []Row) error {
	c.Offer(candidates)
	c.Progress()
	for _, match := range c.Matches {
		err := c.Mark(ctx, match)
		if err != nil {
			return err
		}
	}
	c.Matches = c.Matches[:0]
	return context.Cause(ctx)
}

// spoolGroup writes a group, of which c.chunk is the start, to a spool. It returns the number of rows that are not
// marked. On the way it offers the first such rows to all others, which settles a group that is large because its rows
// are alike. A copy of an earlier row is left out, since that row matches whatever the copy does.
func (c *Comparer) spoolGroup(ctx context.Context, sorted *exchange.Stream, group uint64, spool *exchange.Spool) (unmarked int, err error) {
	var first []Row
	for more := true; more; more = c.readChunk(sorted, group) {
		for i := 0; i < len(c.chunk) && len(first) < tileRows(c.values.dims); i++ {
			if !c.chunk[i].Marked {
				first = append(first, c.chunk[i].clone())
			}
		}
		c.Ask(c.chunk)
		err = c.offer(ctx, first)
		for i := 0; i < len(c.chunk) && err == nil; i++ {
			row := &c.chunk[i]
			if !row.Marked {
				unmarked++
			}
			if !row.isCopy {
				err = spool.Add(ctx, row.Item(group, &c.payload))
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return unmarked, spool.Finish(ctx)
}

// compareSpooled offers all rows of a spool to those that are not marked, a chunk of each at a time.
func (c *Comparer) compareSpooled(ctx context.Context, spool *exchange.Spool) error {
	queries := spool.Read(ctx)
	for c.readQueries(queries) {
		c.Ask(c.queryChunk)
		candidates := spool.Read(ctx)
		for c.readChunk(candidates, math.MaxUint64) && c.waitsFor(&c.chunk[0]) {
			err := c.offer(ctx, c.chunk)
			if err != nil {
				return err
			}
		}
		if candidates.Err() != nil {
			return candidates.Err()
		}
	}
	return cmp.Or(queries.Err(), context.Cause(ctx))
}

// readQueries fills c.queryChunk with the next rows that are not marked, and reports whether there were any.
func (c *Comparer) readQueries(stream *exchange.Stream) bool {
	c.queryChunk = slices.Delete(c.queryChunk, 0, len(c.queryChunk))
	for item := range stream.Through(math.MaxUint64) {
		row := RowOf(item, c.values.dims)
		if !row.Marked {
			c.queryChunk = append(c.queryChunk, row.clone())
		}
		if len(c.queryChunk) == ChunkRows(c.values.dims) {
			break
		}
	}
	return len(c.queryChunk) > 0
}
