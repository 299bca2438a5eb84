package op

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/bulk"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/store"
)

// Label measures every row against its nearest centroid, and writes each shard's part of the assignments.
type Label struct {
	Centroids      exec.Centroids
	Folder, Format string
	// IDs is the number to write for each cluster, and Groups, if set, its group.
	IDs, Groups []int32
	// Radii, if set, is the outlier rule. Scores above Threshold are flagged.
	Radii     pass.Floats
	Threshold float64
	// Fuzziness, if not zero, adds the memberships.
	Fuzziness float64
	// Fetch returns some rows on the way, with their clusters.
	Fetch Fetch
}

// Labelled is the result of Label.
type Labelled struct {
	Measured
	Fetched Fetched
	// Nearest and Farthest have a row of each cluster.
	Nearest, Farthest []Extreme
	Flagged           int64
	Parts             []store.Object
}

// Extreme is a row and its published distance. Position is -1 for a cluster with no rows.
type Extreme struct {
	_        struct{} `cbor:",toarray"`
	Position int64
	Distance float64
}

// nearer and farther prefer the earlier row in a tie.
func nearer(a, b Extreme) Extreme {
	if b.Distance < a.Distance || b.Distance == a.Distance && b.Position < a.Position {
		return b
	}
	return a
}

func farther(a, b Extreme) Extreme {
	if b.Distance > a.Distance || b.Distance == a.Distance && b.Position < a.Position {
		return b
	}
	return a
}

func (*Label) Name() string { return "label" }

func (l *Label) Valid(job *pass.Job) bool {
	k := l.Centroids.K
	return l.Centroids.Valid(job) && l.Fetch.Valid(job) && len(l.IDs) == k && pass.AbsentOr(k, len(l.Groups), len(l.Radii))
}

func (l *Label) Memory(job *pass.Job) pass.Memory {
	const writerBytes, extremesBytes = store.PutBytes + 8<<20, 2 * 16
	memory := new(Measure).Memory(job)
	memory.Shared += l.Fetch.Memory(job).Shared + 2*extremesBytes*int64(job.K)
	memory.PerThread += writerBytes + extremesBytes*int64(job.K)
	if l.Fuzziness != 0 {
		memory.PerThread += membershipsBytes(job) + 8*int64(job.K)*int64(rows.MostInBlock(job))
	}
	return memory
}

func (l *Label) Execute(ctx context.Context, run *exec.Run) (*Labelled, error) {
	search, err := run.Search(ctx, &l.Centroids)
	if err != nil {
		return nil, err
	}
	measurers, labellers := newMeasurers(run, search.K), make([]labeller, run.Threads)
	for i := range labellers {
		labellers[i] = labeller{Label: l, run: run, search: search, measurer: &measurers[i], found: Labelled{
			Nearest:  slices.Repeat([]Extreme{{Position: -1, Distance: math.MaxFloat64}}, search.K),
			Farthest: slices.Repeat([]Extreme{{Position: -1, Distance: -1}}, search.K),
		}}
	}
	err = run.EachShard(ctx, func(ctx context.Context, t *exec.Thread, s *rows.Shard) error {
		return labellers[t.Number].writePart(ctx, t, s)
	})
	if err != nil {
		return nil, err
	}
	total := &Labelled{Measured: *drainMeasurers(measurers)}
	for i := range labellers {
		err = errors.Join(err, l.mergeRows(total, &labellers[i].found))
	}
	return total, err
}

func (l *Label) Merge(total, part *Labelled) error {
	k := l.Centroids.K
	if len(part.Nearest) != k || len(part.Farthest) != k || !inClusters(part.Fetched.Rows, k) {
		return pass.ErrShape
	}
	return errors.Join(total.add(&part.Measured, k), l.mergeRows(total, part))
}

// mergeRows merges all but the measurements.
func (l *Label) mergeRows(total, part *Labelled) error {
	total.Flagged += part.Flagged
	total.Parts = append(total.Parts, part.Parts...)
	return errors.Join(
		l.Fetch.Merge(&total.Fetched, &part.Fetched),
		combine(&total.Nearest, part.Nearest, nearer),
		combine(&total.Farthest, part.Farthest, farther),
	)
}

func (l *Label) partColumns() result.PartColumns {
	columns := result.PartColumns{Format: l.Format, Outliers: len(l.Radii) > 0, Groups: len(l.Groups) > 0}
	if l.Fuzziness != 0 {
		columns.Memberships = l.Centroids.K
	}
	return columns
}

// labeller is one thread's part of a Label.
type labeller struct {
	*Label
	run      *exec.Run
	search   *exec.Search
	measurer *measurer
	found    Labelled

	// labels holds the columns of one block.
	labels      result.Labels
	scorer      outlierScorer
	memberships memberships
}

// writePart labels a shard and writes its part of the assignments.
func (l *labeller) writePart(ctx context.Context, t *exec.Thread, s *rows.Shard) error {
	location := store.Join(l.Folder, result.PartName(s.Number, l.Format))
	object, err := l.run.Store.Put(ctx, location, func(w io.Writer) error {
		part, err := result.NewPart(ctx, l.run.Store, w, l.run.Job.Plan, s.Number, l.partColumns())
		if err != nil {
			return err
		}
		err = l.run.VisitShard(ctx, t, s, func(b *rows.Block) error {
			if err := l.labelBlock(t, b); err != nil {
				return err
			}
			return part.Write(l.labels)
		})
		if closeErr := part.Close(); err == nil {
			err = closeErr
		}
		return err
	})
	l.found.Parts = append(l.found.Parts, object)
	return err
}

// labelBlock fills l.labels.
func (l *labeller) labelBlock(t *exec.Thread, b *rows.Block) error {
	l.measurer.census.Add(b.Census)
	l.resetLabels(b)
	err := t.Measure(l.search, b, func(batch exec.Batch) error {
		if err := l.measurer.add(b, batch); err != nil {
			return err
		}
		l.labelBatch(b, batch)
		l.addOptionalColumns(t, b, batch)
		return nil
	})
	l.Fetch.fetch(t, b, l.search, &l.found.Fetched)
	return err
}

func (l *labeller) resetLabels(b *rows.Block) {
	labels := &l.labels
	bulk.Resize(&labels.Cluster, b.Rows)
	bulk.Resize(&labels.Distance, b.Rows)
	bulk.Resize(&labels.Score, min(len(l.Radii), 1)*b.Rows)
	bulk.Resize(&labels.Outlier, len(labels.Score))
	bulk.Resize(&labels.Group, min(len(l.Groups), 1)*b.Rows)
	bulk.Resize(&labels.Memberships, l.partColumns().Memberships*b.Rows)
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

func (l *labeller) addOptionalColumns(t *exec.Thread, b *rows.Block, batch exec.Batch) {
	labels, k := &l.labels, l.search.K
	if len(l.Radii) > 0 {
		for i, row := range batch.Rows {
			labels.Score[row] = l.scorer.score(l.search, l.Radii, batch, i)
			labels.Outlier[row] = labels.Score[row] > l.Threshold
			if labels.Outlier[row] {
				l.found.Flagged++
			}
		}
	}
	if len(l.Groups) > 0 {
		for i, row := range batch.Rows {
			labels.Group[row] = l.Groups[batch.Clusters[i]]
		}
	}
	if l.Fuzziness != 0 {
		m := &l.memberships
		m.find(t, b, batch.Rows, batch.Values, l.search.Points, l.Fuzziness)
		for i, row := range batch.Rows {
			for c := range k {
				labels.Memberships[int(row)*k+c] = m.shares[c*m.line+i]
			}
		}
	}
}
