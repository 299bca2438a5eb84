package op

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/store"
)

// Arrange writes the assignments by cluster, from the rows that a Label sent through the exchange. Each task sorts
// the rows of some clusters: by cluster, then by distance, and then by position.
type Arrange struct {
	Folder  string
	Columns result.PartColumns
	Sent    []exchange.Object
}

// Arranged is the result of Arrange.
type Arranged struct{ Parts []store.Object }

// mostKeys bounds the keys of records that every thread of every worker sends, since each costs a read of each object.
const mostKeys = 512

// keyCosts returns the bytes under each of so many keys.
func keyCosts(objects []exchange.Object, keys int) []int64 {
	costs := make([]int64, keys)
	for i := range objects {
		for key := range costs {
			costs[key] += objects[i].SizeOf(key)
		}
	}
	return costs
}

// keyCount returns the number of keys up to the last that has records.
func keyCount(objects []exchange.Object) (keys int) {
	for _, object := range objects {
		if len(object.Keys) > 0 {
			keys = max(keys, int(slices.Max(object.Keys))+1)
		}
	}
	return keys
}

// senderBytes is the memory of a Sender with a limit, whose buffers have room to grow.
func senderBytes(limit int64) int64 { return 5 * limit / 2 }

// putBytes is the memory that writing one object takes.
func putBytes(job *pass.Job) int64 {
	if store.IsS3(job.Exchange) {
		return store.PutBytes
	}
	return 0
}

func (*Arrange) Name() string { return "arrange" }

func (a *Arrange) Tasks() []int64 { return keyCosts(a.Sent, keyCount(a.Sent)) }

func (a *Arrange) Valid(*pass.Job) bool {
	return exchange.Valid(a.Sent) && keyCount(a.Sent) <= mostKeys+1
}

func (a *Arrange) Memory(job *pass.Job) pass.Memory {
	return pass.Memory{PerThread: exchange.SortBytes + a.Columns.SortedBytes(job.Plan) + putBytes(job), Lent: true}
}

func (a *Arrange) Execute(ctx context.Context, run *exec.Run) (*Arranged, error) {
	results := make([]Arranged, run.Threads)
	err := run.EachTask(ctx, func(ctx context.Context, t *exec.Thread, task int) error {
		sorter := exchange.Sorter{Exchange: run.Exchange, Progress: run.Progress}
		return sorter.Sort(ctx, a.Sent, task, func(sorted *exchange.Stream) error {
			return a.writeFiles(ctx, run, task, sorted, &results[t.Number])
		})
	})
	if err != nil {
		return nil, err
	}
	return exec.MergeAll(a, results)
}

// writeFiles writes a task's rows: into each cluster's folder, or without folders one cluster after another.
func (a *Arrange) writeFiles(ctx context.Context, run *exec.Run, task int, sorted *exchange.Stream, arranged *Arranged) error {
	writer, err := result.NewSortedWriter(run.Job.Plan, a.Columns)
	if err != nil {
		return err
	}
	number := 0
	for first, found := sorted.Peek(); found; {
		name, last := result.RangePartName(task, number, a.Columns.Format), uint64(math.MaxUint64)
		if a.Columns.InFolders {
			name, last = result.ClusterPartName(rowOf(first).Cluster, number, a.Columns.Format), first.Group
		}
		part, err := run.Store.Put(ctx, store.Join(a.Folder, name), func(w io.Writer) error {
			err := writer.WriteFile(progressWriter{w, run}, func(yield func(result.Row) bool) {
				sorted.Through(last)(func(item exchange.Item) bool { return yield(rowOf(item)) })
			})
			// A file that a failed read cut short must not replace one that another attempt wrote whole.
			return cmp.Or(sorted.Err(), err)
		})
		if err != nil {
			return err
		}
		arranged.Parts = append(arranged.Parts, part)
		first, found = sorted.Peek()
		number++
		if first.Group > last {
			number = 0
		}
	}
	return nil
}

// progressWriter tells the coordinator that a long file is still growing.
type progressWriter struct {
	out io.Writer
	run *exec.Run
}

func (w progressWriter) Write(data []byte) (int, error) {
	w.run.Progress()
	return w.out.Write(data)
}

func (*Arrange) Merge(total, part *Arranged) error {
	total.Parts = append(total.Parts, part.Parts...)
	return nil
}

// itemOf gives a row its place in the sort. The bits of distances are in the same order as the distances.
func itemOf(row result.Row) exchange.Item {
	order := exchange.Order{Group: uint64(uint32(row.Cluster)), Rank: math.Float64bits(row.Distance), Position: row.Position}
	return exchange.Item{Order: order, Payload: row.Cells}
}

func rowOf(item exchange.Item) result.Row {
	return result.Row{Cluster: int32(item.Group), Distance: math.Float64frombits(item.Rank), Position: item.Position, Cells: item.Payload}
}

// arrangeKey returns the task that writes a cluster, or for -1 the skipped rows. Without folders a task's clusters
// share files, so they are a range, and the number of tasks must not depend on the workers.
func (l *Label) arrangeKey(job *pass.Job, cluster int32) int {
	keys := min(len(job.Plan.Shards), mostKeys)
	switch {
	case cluster < 0:
		return keys
	case len(l.IDs) <= result.MostFolders:
		return int(cluster) % keys // Clusters are numbered by size, so ranges would be uneven.
	}
	return int(int64(cluster) * int64(keys) / (int64(l.IDs[len(l.IDs)-1]) + 1))
}

// Arrange returns the operation that writes the rows which l sent.
func (l *Label) Arrange(sent []exchange.Object) *Arrange {
	return &Arrange{Folder: l.Folder, Columns: l.partColumns(), Sent: sent}
}

// sendRows labels a shard, and sends its rows to the tasks of an Arrange.
func (l *labeller) sendRows(ctx context.Context, t *exec.Thread, s *rows.Shard, sender *exchange.Sender) error {
	part, err := result.NewRowPart(ctx, l.run.Store, l.run.Job.Plan, s.Number, l.partColumns(), func(row result.Row) error {
		return sender.AddItem(ctx, l.arrangeKey(l.run.Job, row.Cluster), itemOf(row))
	})
	if err != nil {
		return err
	}
	return l.fillPart(ctx, t, s, part)
}
