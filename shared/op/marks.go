package op

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/rawslice"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/similar"
)

// A mark is a match on its way from CompareGroups to Label, under the key of the duplicate's shard. Its group is the
// duplicate's position, and its rank and position are those of the earlier row. So a shard's marks sort into the order
// of its rows, and each row's earliest match comes first. The payload is the similarity.

func sendMark(ctx context.Context, sender *exchange.Sender, plan *dataset.Plan, match similar.Match) error {
	var payload [8]byte
	binary.LittleEndian.PutUint64(payload[:], math.Float64bits(match.Similarity))
	order := exchange.Order{Group: uint64(match.Position), Rank: match.Rank, Position: match.Of}
	return sender.AddItem(ctx, plan.ShardOf(match.Position), exchange.Item{Order: order, Payload: payload[:]})
}

// withMarks calls label while l.marks gives the marks of a shard, if the assignments have any.
func (l *labeller) withMarks(ctx context.Context, s *rows.Shard, label func() error) error {
	if !l.MarksDuplicates {
		return label()
	}
	sorter := exchange.Sorter{Exchange: l.run.Exchange, Progress: l.run.Progress}
	return sorter.Sort(ctx, l.Marks, s.Number, func(marks *exchange.Stream) error {
		l.marks = marks
		return label()
	})
}

// addDuplicates gives each row of a block its earliest match.
func (l *labeller) addDuplicates(b *rows.Block) {
	if !l.MarksDuplicates {
		return
	}
	rawslice.Resize(&l.labels.Duplicates, b.Rows)
	clear(l.labels.Duplicates)
	for mark := range l.marks.Through(uint64(b.First) + uint64(b.Rows) - 1) {
		duplicate := &l.labels.Duplicates[int64(mark.Group)-b.First]
		if duplicate.Similarity == 0 {
			file, row := l.run.Job.Plan.Locate(mark.Position)
			*duplicate = result.Duplicate{Similarity: math.Float64frombits(binary.LittleEndian.Uint64(mark.Payload)), File: file, Row: row}
			l.found.Duplicates++
		}
	}
}
