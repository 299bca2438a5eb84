package op

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/store"
)

// Label measures every row against its nearest centroid, and writes each shard's part of the assignments.
type Label struct {
	exec.Centroids
	Folder, Format string
	// IDs is the number to write for each cluster, and Groups, if set, its group.
	IDs, Groups []int32
	// Radii, if set, is the outlier rule. Scores above Threshold are flagged.
	Radii     pass.Floats
	Threshold float64
	// Fuzziness, if not zero, adds the memberships.
	Fuzziness float64
	// NearestCount, if not zero, lists so many nearest clusters for each row.
	NearestCount int
	// MarksDuplicates adds the columns of dedup, from the Marks that CompareGroups sent.
	MarksDuplicates bool
	Marks           []exchange.Object
	// ByCluster writes no parts, and sends the rows through the exchange for Arrange.
	ByCluster bool
	// Moves takes rows out of the clusters that are over a cap.
	Moves Moves
	// Fetch returns some rows on the way, with their clusters.
	Fetch Fetch
	// Summarize describes the clusters on the way.
	Summarize Summarize
}

// Labelled is the result of Label.
type Labelled struct {
	Measured
	Fetched   Fetched
	Summaries Summaries
	// Nearest and Farthest have a row of each cluster.
	Nearest, Farthest   []Extreme
	Flagged, Duplicates int64
	Parts               []store.Object
	Sent                []exchange.Object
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
	k := l.K
	return l.Centroids.Valid(job) && l.Fetch.Valid(job) && l.Summarize.valid(job) && l.Moves.valid(&l.Centroids) &&
		len(l.IDs) == k && pass.AbsentOr(k, len(l.Groups), len(l.Radii)) &&
		0 <= l.NearestCount && l.NearestCount <= min(k, exec.MaxNearest) && exchange.Valid(l.Marks)
}

func (l *Label) Memory(job *pass.Job) pass.Memory {
	const extremesBytes = 2 * 16
	memory := new(Measure).Memory(job)
	memory.Lent = true
	memory.Shared += l.Fetch.Memory(job).Shared + 2*extremesBytes*int64(job.K)
	for _, more := range []pass.Memory{l.Summarize.memory(job), l.Moves.memory(job)} {
		memory.Shared += more.Shared
		memory.PerThread += more.PerThread
	}
	columns := l.partColumns()
	if l.Fuzziness != 0 {
		columns.Memberships = job.K
		memory.PerThread += membershipsBytes(job) * 3 / 2
	}
	memory.PerThread += columns.Bytes(job.Plan) + extremesBytes*int64(job.K) + exec.NearestNBytes(job, l.NearestCount)
	memory.PerThread += putBytes(job)
	if l.ByCluster {
		memory.PerThread += senderBytes(exchange.SendBytes)
	}
	if l.MarksDuplicates {
		memory.PerThread += exchange.SortBytes
	}
	return memory
}

func (l *Label) Execute(ctx context.Context, run *exec.Run) (*Labelled, error) {
	search, err := run.Search(ctx, &l.Centroids)
	if err != nil {
		return nil, err
	}
	measurers, labellers := newMeasurers(run, search.K), make([]labeller, run.Threads)
	summarizer, movers := newSummarizer(&l.Summarize, run, l.IDs), newMovers(run, &l.Moves, search)
	for i := range labellers {
		labellers[i] = labeller{Label: l, run: run, search: search, summarizer: summarizer, measurer: &measurers[i], mover: &movers[i], found: Labelled{
			Nearest:  slices.Repeat([]Extreme{{Position: -1, Distance: math.MaxFloat64}}, search.K),
			Farthest: slices.Repeat([]Extreme{{Position: -1, Distance: -1}}, search.K),
		}}
	}
	senders := slices.Repeat([]exchange.Sender{{Exchange: run.Exchange, Limit: exchange.SendBytes}}, run.Threads)
	err = run.EachShard(ctx, func(ctx context.Context, t *exec.Thread, s *rows.Shard) error {
		if l.ByCluster {
			return labellers[t.Number].sendRows(ctx, t, s, &senders[t.Number])
		}
		return labellers[t.Number].writePart(ctx, t, s)
	})
	if err != nil {
		return nil, err
	}
	total := &Labelled{Measured: *drainMeasurers(measurers), Summaries: summarizer.finish()}
	total.Sent, err = exchange.Finish(ctx, senders)
	for i := range labellers {
		err = errors.Join(err, l.mergeRows(total, &labellers[i].found))
	}
	return total, err
}

func (l *Label) Merge(total, part *Labelled) error {
	k := l.K
	if len(part.Nearest) != k || len(part.Farthest) != k || !inClusters(part.Fetched.Rows, k) || !exchange.Valid(part.Sent) {
		return pass.ErrShape
	}
	return errors.Join(total.add(&part.Measured, k), l.Summarize.merge(&total.Summaries, &part.Summaries, k), l.mergeRows(total, part))
}

// mergeRows merges all but the measurements and the summaries.
func (l *Label) mergeRows(total, part *Labelled) error {
	total.Flagged += part.Flagged
	total.Duplicates += part.Duplicates
	total.Sent = append(total.Sent, part.Sent...)
	total.Parts = append(total.Parts, part.Parts...)
	return errors.Join(
		l.Fetch.Merge(&total.Fetched, &part.Fetched),
		combine(&total.Nearest, part.Nearest, nearer),
		combine(&total.Farthest, part.Farthest, farther),
	)
}

func (l *Label) partColumns() result.PartColumns {
	columns := result.PartColumns{Format: l.Format, Outliers: len(l.Radii) > 0, Groups: len(l.Groups) > 0, Nearest: l.NearestCount}
	columns.Duplicates, columns.InFolders = l.MarksDuplicates, l.ByCluster && len(l.IDs) <= result.MostFolders
	if l.Fuzziness != 0 {
		columns.Memberships = l.K
	}
	return columns
}
