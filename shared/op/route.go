package op

import (
	"context"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/store"
)

// Route sends a weighted sample of the rows through the exchange, each row to the branch of its nearest centroid.
type Route struct {
	exec.Centroids
	// BranchOf gives each cluster an index into Branches, or -1 if its rows are not wanted.
	BranchOf []int32
	Branches []Sampling
	Seed     hashrand.Seed
	// Rounded allows values to be rounded to float32.
	Rounded bool
}

// Sampling says where a branch's rows go, and which. A row is sent with probability
// Least + Rate × weight × (squared distance + Floor), and its weight is divided by that probability.
type Sampling struct {
	_                  struct{} `cbor:",toarray"`
	Key                int32
	Least, Rate, Floor float64
}

// Routed is the result of Route.
type Routed struct {
	Sent []exchange.Object
	// LabelsDropped says that a worker had no room to keep its labels, so another Route would search again.
	LabelsDropped bool
}

// RoutedRow is a record that Route sends. Its values follow it: in float64 if Wide is 1, and otherwise in float32,
// padded to a multiple of eight bytes.
type RoutedRow struct {
	Position     int64
	Weight       float64
	Branch, Wide int32
}

const routedRowBytes = 24

// RoutedBytes is the size of a record with its values.
func RoutedBytes(dims int, wide bool) int {
	if wide {
		return routedRowBytes + 8*dims
	}
	return routedRowBytes + 8*((dims+1)/2)
}

// ReadRouted yields the records in data, each with the bytes of its values. It stops at one that is cut short.
func ReadRouted(data []byte, dims int) iter.Seq2[RoutedRow, []byte] {
	return func(yield func(RoutedRow, []byte) bool) {
		for len(data) >= routedRowBytes {
			order := binary.LittleEndian
			row := RoutedRow{
				Position: int64(order.Uint64(data)), Weight: math.Float64frombits(order.Uint64(data[8:])),
				Branch: int32(order.Uint32(data[16:])), Wide: int32(order.Uint32(data[20:])),
			}
			size := RoutedBytes(dims, row.Wide == 1)
			if size > len(data) || !yield(row, data[routedRowBytes:size]) {
				return
			}
			data = data[size:]
		}
	}
}

func (*Route) Name() string { return "route" }

func (r *Route) Valid(job *pass.Job) bool {
	return r.Centroids.Valid(job) && len(r.BranchOf) == r.K &&
		!slices.ContainsFunc(r.BranchOf, func(branch int32) bool { return int(branch) >= len(r.Branches) }) &&
		!slices.ContainsFunc(r.Branches, func(s Sampling) bool { return s.Key < 0 || int(s.Key) >= len(r.Branches) })
}

// routeBytes is what a thread gathers before it sends an object. A store prefers few, large ones.
func routeBytes(job *pass.Job) int {
	if job.OneProcess {
		return 2 << 20
	}
	return 16 << 20
}

func (*Route) Memory(job *pass.Job) pass.Memory {
	return pass.Memory{PerThread: 2*int64(routeBytes(job)) + store.PutBytes}
}

func (r *Route) Execute(ctx context.Context, run *exec.Run) (*Routed, error) {
	search, err := run.Search(ctx, &r.Centroids)
	if err != nil {
		return nil, err
	}
	senders := slices.Repeat([]exchange.Sender{{Exchange: run.Exchange, Limit: routeBytes(run.Job)}}, run.Threads)
	routed, err := run.Collect(ctx, r, func(t *exec.Thread, b *rows.Block, routed *Routed) error {
		routed.LabelsDropped = routed.LabelsDropped || !b.KeepsLabels()
		return r.routeBlock(ctx, t, b, search, &senders[t.Number])
	})
	if err != nil {
		return nil, err
	}
	routed.Sent, err = exchange.Finish(ctx, senders)
	return routed, err
}

func (r *Route) routeBlock(ctx context.Context, t *exec.Thread, b *rows.Block, search *exec.Search, sender *exchange.Sender) error {
	t.Search(b, search.Index)
	usable := t.Usable(b)
	var wanted []int32
	for i, cluster := range t.Clusters(search, b, usable) {
		if r.BranchOf[cluster] >= 0 && b.Weight(usable[i]) > 0 {
			wanted = append(wanted, usable[i])
		}
	}
	dims := b.Values.Dims
	record := make([]byte, RoutedBytes(dims, true))
	for some, values := range t.Batches(b, wanted) {
		clusters := t.Clusters(search, b, some)
		var squared []float64
		for i, row := range some {
			branch := r.BranchOf[clusters[i]]
			sampling, probability := r.Branches[branch], 1.0
			if sampling.Least < 1 {
				if squared == nil {
					squared = t.Distances(values, search.Points, clusters)
				}
				probability = min(sampling.Least+float64(sampling.Rate*float64(b.Weight(row)*(squared[i]+sampling.Floor))), 1)
			}
			if r.Seed.Uniform(b.Position(row)) > probability {
				continue
			}
			header := RoutedRow{Position: b.Position(row), Weight: b.Weight(row) / probability, Branch: branch}
			size := r.encode(record, header, values[i*kernel.Stride(dims):][:dims])
			if err := sender.Add(ctx, int(sampling.Key), record[:size]); err != nil {
				return err
			}
		}
	}
	return nil
}

// encode fills a record, and returns its size.
func (r *Route) encode(record []byte, row RoutedRow, values []float64) int {
	narrow := arrow.GetData[float32](record[routedRowBytes:])[:len(values)]
	switch {
	case kernel.Narrow(narrow, values):
	case r.Rounded && kernel.Magnitude(values) < math.MaxFloat32/2:
		for j, x := range values {
			narrow[j] = float32(x)
		}
	default:
		row.Wide = 1
		copy(record[routedRowBytes:], arrow.GetBytes(values))
	}
	order := binary.LittleEndian
	order.PutUint64(record, uint64(row.Position))
	order.PutUint64(record[8:], math.Float64bits(row.Weight))
	order.PutUint32(record[16:], uint32(row.Branch))
	order.PutUint32(record[20:], uint32(row.Wide))
	return RoutedBytes(len(values), row.Wide == 1)
}

func (*Route) Merge(total, part *Routed) error {
	if !exchange.Valid(part.Sent) {
		return pass.ErrShape
	}
	total.Sent = append(total.Sent, part.Sent...)
	total.LabelsDropped = total.LabelsDropped || part.LabelsDropped
	return nil
}
