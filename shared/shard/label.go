package shard

import (
	"context"
	"io"
	"math"

	"github.com/kmeans/kmeans/shared/bulk"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// noRow loses to every row.
var noRow = pass.Row{Position: -1, Priority: -math.MaxFloat64}

// label measures every row against its centroid, and fills h.labels if the round writes them.
func (h *hand) label(b *block) error {
	if err := h.takeCensus(b); err != nil {
		return err
	}
	h.search(b)
	h.fetch(b, h.Label.Fetch.Positions)
	if h.Label.Output != nil {
		h.resetLabels(b)
	}
	for rows, values := range h.batches(b, h.usable(b)) {
		clusters := h.clustersOf(b, rows)
		distances := h.measure(values, clusters)
		if h.Label.Output != nil {
			h.annotate(b, rows, values, clusters, distances)
		}
		h.unsquare(b, rows, distances)
		h.noteExtremes(b, rows, clusters, distances)
		if out := h.Label.Output; out != nil {
			ids, labels, written := out.IDs, h.labels.Cluster, h.labels.Distance
			for i, row := range rows {
				labels[row], written[row] = ids[clusters[i]], distances[i]
			}
		}
		if err := h.tallies.Move(h.tally, nil, clusters); err != nil {
			return err
		}
	}
	return nil
}

// unsquare turns a batch's canonical distances into those that are published, and fills its tallies.
func (h *hand) unsquare(b *block, rows []int32, distances []float64) {
	cosine, tally := h.job.Cosine, h.tally
	for i, squared := range distances[:len(rows)] {
		distances[i] = math.Sqrt(squared)
		setTally(tally, i, b.weight(rows[i]), squared, distances[i])
		if cosine {
			distances[i] = squared / 2 // 1 - cos, as both have unit length
		}
	}
}

func (h *hand) noteExtremes(b *block, rows, clusters []int32, distances []float64) {
	sizes := h.summary.Sizes
	closest, farthest := h.summary.Nearest[:len(sizes)], h.summary.Farthest[:len(sizes)]
	for i, distance := range distances[:len(clusters)] {
		cluster := clusters[i]
		if sizes[cluster]++; -distance >= closest[cluster].Priority || distance >= farthest[cluster].Priority {
			promote(&closest[cluster], b.position(rows[i]), -distance)
			promote(&farthest[cluster], b.position(rows[i]), distance)
		}
	}
}

func promote(best *pass.Row, position int64, priority float64) {
	if row := (pass.Row{Position: position, Priority: priority}); pass.Compare(row, *best) < 0 {
		*best = row
	}
}

func (h *hand) resetLabels(b *block) {
	out, l := h.Label.Output, &h.labels
	bulk.Resize(&l.Cluster, b.Rows)
	bulk.Resize(&l.Distance, b.Rows)
	bulk.Resize(&l.Score, min(len(out.Radii), 1)*b.Rows)
	bulk.Resize(&l.Outlier, len(l.Score))
	bulk.Resize(&l.Group, min(len(out.Groups), 1)*b.Rows)
	bulk.Resize(&l.Memberships, h.partColumns().Memberships*b.Rows)
	for row := 0; b.skipped != nil && row < b.Rows; row++ {
		l.Cluster[row] = -1
	}
}

// annotate fills the optional columns for a batch.
func (h *hand) annotate(b *block, rows []int32, values []float64, clusters []int32, squared []float64) {
	out, l := h.Label.Output, &h.labels
	for i := 0; len(out.Radii) > 0 && i < len(rows); i++ {
		score := h.score(out.Radii, values, i, clusters[i], squared[i])
		l.Score[rows[i]], l.Outlier[rows[i]] = score, score > out.Threshold
		if score > out.Threshold {
			h.summary.Flagged++
		}
	}
	for i := 0; len(out.Groups) > 0 && i < len(rows); i++ {
		l.Group[rows[i]] = out.Groups[clusters[i]]
	}
	if out.Fuzziness != 0 {
		h.writeMemberships(b, rows, values)
	}
}

func (r *round) partColumns() result.PartColumns {
	out := r.Label.Output
	columns := result.PartColumns{Format: out.Format, Outliers: len(out.Radii) > 0, Groups: len(out.Groups) > 0}
	if out.Fuzziness != 0 {
		columns.Memberships = r.k
	}
	return columns
}

// writePart labels a shard and writes its part of the assignments.
func (h *hand) writePart(ctx context.Context, s *held) error {
	location := store.Join(h.Label.Output.Folder, result.PartName(s.number, h.Label.Output.Format))
	object, err := h.store.Put(ctx, location, func(w io.Writer) error {
		part, err := result.NewPart(ctx, h.store, w, h.job.Plan, s.number, h.partColumns())
		if err != nil {
			return err
		}
		err = h.each(ctx, s, func(*block) error { return part.Write(h.labels) })
		if closeErr := part.Close(); err == nil {
			err = closeErr
		}
		return err
	})
	h.summary.Parts = append(h.summary.Parts, object)
	return err
}
