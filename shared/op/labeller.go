package op

import (
	"cmp"
	"context"
	"io"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/rawslice"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/store"
)

// labeller is one thread's part of a Label.
type labeller struct {
	*Label
	run        *exec.Run
	search     *exec.Search
	measurer   *measurer
	mover      *mover
	summarizer *summarizer
	found      Labelled

	part  *result.Part
	marks *exchange.Stream
	// labels holds the columns of one block, of whose rows so many have been written. A row has a membership in
	// every cluster, so those are held only for the next window of rows.
	written, window int
	labels          result.Labels
	scorer          outlierScorer
	memberships     memberships
}

// writePart labels a shard and writes its part of the assignments.
func (l *labeller) writePart(ctx context.Context, t *exec.Thread, s *rows.Shard) error {
	location := store.Join(l.Folder, result.PartName(s.Number, l.Format))
	object, err := l.run.Store.Put(ctx, location, func(w io.Writer) error {
		part, err := result.NewPart(ctx, l.run.Store, w, l.run.Job.Plan, s.Number, l.partColumns())
		if err != nil {
			return err
		}
		return l.fillPart(ctx, t, s, part)
	})
	l.found.Parts = append(l.found.Parts, object)
	return err
}

// fillPart labels a shard into a part, and closes that.
func (l *labeller) fillPart(ctx context.Context, t *exec.Thread, s *rows.Shard, part *result.Part) error {
	l.part = part
	l.summarizer.observe(t, part)
	l.mover.startShard(s.Number)
	err := l.withMarks(ctx, s, func() error {
		return l.run.VisitShard(ctx, t, s, func(b *rows.Block) error { return l.labelBlock(t, b) })
	})
	return cmp.Or(err, part.Close())
}

// labelBlock labels a block and adds it to the part.
func (l *labeller) labelBlock(t *exec.Thread, b *rows.Block) error {
	l.measurer.census.Add(b.Census)
	l.resetLabels(b)
	l.addNearest(t, b)
	l.addDuplicates(b)
	if len(l.Moves.Rounds) > 0 {
		l.mover.place(t, b)
	}
	err := t.Measure(l.search, b, func(batch exec.Batch) error {
		l.addScores(batch) // The outlier rule was found without the moves.
		l.mover.apply(t, &batch)
		if err := l.measurer.add(b, batch); err != nil {
			return err
		}
		l.labelBatch(b, batch)
		l.addGroups(batch)
		return l.addMemberships(b, batch)
	})
	l.fetch(t, b)
	for err == nil && l.written < b.Rows {
		err = l.writeWindow()
	}
	return err
}

// fetch copies out the block's share of the rows that were asked for, with their clusters after the moves.
func (l *labeller) fetch(t *exec.Thread, b *rows.Block) {
	fetched := &l.found.Fetched
	first := len(fetched.Rows)
	l.Fetch.fetch(t, b, l.search, fetched)
	for i := first; len(l.Moves.Rounds) > 0 && i < len(fetched.Rows); i++ {
		fetched.Rows[i].Cluster = l.mover.clusters[fetched.Rows[i].Position-b.First]
	}
}

func (l *labeller) writeWindow() error {
	from := l.written
	l.written = min(from+l.window, len(l.labels.Cluster))
	columns := l.partColumns()
	columns.Memberships = 0
	labels := columns.Slice(l.labels, from, l.written)
	labels.Memberships = l.labels.Memberships
	return l.part.Write(labels)
}

func (l *labeller) resetLabels(b *rows.Block) {
	labels := &l.labels
	rawslice.Resize(&labels.Cluster, b.Rows)
	rawslice.Resize(&labels.Distance, b.Rows)
	rawslice.Resize(&labels.Score, min(len(l.Radii), 1)*b.Rows)
	rawslice.Resize(&labels.Outlier, len(labels.Score))
	rawslice.Resize(&labels.Group, min(len(l.Groups), 1)*b.Rows)
	l.written, l.window = 0, b.Rows
	if l.Fuzziness != 0 {
		l.window = nearest.BatchRows(l.run.Dims)
		rawslice.Resize(&labels.Memberships, l.search.K*l.window)
	}
	for row := 0; b.Census.Skipped > 0 && row < b.Rows; row++ {
		labels.Cluster[row] = -1
	}
}

func (l *labeller) labelBatch(b *rows.Block, batch exec.Batch) {
	distances := l.measurer.distances[:len(batch.Rows)]
	if l.run.Job.Cosine {
		for i, squared := range batch.Squared {
			distances[i] = rows.PublishedDistance(squared, true)
		}
	}
	ids, labels, written := l.IDs, l.labels.Cluster, l.labels.Distance
	nearest, farthest := l.found.Nearest[:len(ids)], l.found.Farthest[:len(ids)]
	for i, distance := range distances {
		row, cluster := batch.Rows[i], batch.Clusters[i]
		labels[row], written[row] = ids[cluster], distance
		if distance <= nearest[cluster].Distance || distance >= farthest[cluster].Distance {
			this := Extreme{Position: b.Position(row), Distance: distance}
			nearest[cluster], farthest[cluster] = nearer(nearest[cluster], this), farther(farthest[cluster], this)
		}
	}
}

// addNearest lists the nearest clusters of a block's rows, as ids and published distances.
func (l *labeller) addNearest(t *exec.Thread, b *rows.Block) {
	if l.NearestCount == 0 {
		return
	}
	clusters, distances := t.NearestN(l.search, b, l.NearestCount)
	for i, cluster := range clusters {
		if cluster >= 0 {
			clusters[i], distances[i] = l.IDs[cluster], rows.PublishedDistance(distances[i], l.run.Job.Cosine)
		}
	}
	l.labels.NearestClusters, l.labels.NearestDistances = clusters, distances
}

func (l *labeller) addScores(batch exec.Batch) {
	if len(l.Radii) == 0 {
		return
	}
	labels := &l.labels
	for i, row := range batch.Rows {
		labels.Score[row] = l.scorer.score(l.search, l.Radii, batch, i)
		labels.Outlier[row] = labels.Score[row] > l.Threshold
		if labels.Outlier[row] {
			l.found.Flagged++
		}
	}
}

func (l *labeller) addGroups(batch exec.Batch) {
	if len(l.Groups) == 0 {
		return
	}
	for i, row := range batch.Rows {
		l.labels.Group[row] = l.Groups[batch.Clusters[i]]
	}
}

// addMemberships comes after a batch's other columns, since it writes the rows that fall behind the window.
func (l *labeller) addMemberships(b *rows.Block, batch exec.Batch) error {
	if l.Fuzziness == 0 {
		return nil
	}
	m, k := &l.memberships, l.search.K
	m.find(b, batch.Rows, batch.Values, l.search.Points, l.Fuzziness)
	for i, row := range batch.Rows {
		for int(row) >= l.written+l.window {
			if err := l.writeWindow(); err != nil {
				return err
			}
		}
		shares := l.labels.Memberships[(int(row)-l.written)*k:][:k]
		for c := range shares {
			shares[c] = m.shares[c*m.line+i]
		}
	}
	return nil
}
