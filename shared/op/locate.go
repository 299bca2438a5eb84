package op

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
)

// Locate finds the nearest of Targets to each of Points. Both are row-major, and it reads no rows of the input.
type Locate struct {
	Points, Targets pass.Floats
	Dims            int
	// Centre and Radius are as in pass.Space.
	Centre pass.Floats
	Radius float64
}

// Located is the result of Locate, in arbitrary order.
type Located struct{ Runs []LocatedRun }

// LocatedRun has the index of the nearest target, and the canonical distance to it, for consecutive points.
type LocatedRun struct {
	First   int
	Targets []int32
	Squared pass.Floats
}

// pointsInTask is enough to fill the panels of a search.
const pointsInTask = 1024

func (*Locate) Name() string { return "locate" }

func (l *Locate) Valid(job *pass.Job) bool {
	return l.Dims == job.Plan.Dims && len(l.Targets) > 0 && len(l.Targets)%l.Dims == 0 && len(l.Points)%l.Dims == 0 &&
		pass.AbsentOr(l.Dims, len(l.Centre)) && pass.Finite(l.Points) && pass.Finite(l.Targets) && pass.Finite(l.Centre)
}

func (l *Locate) shape() nearest.Shape {
	return nearest.Shape{Dims: l.Dims, K: len(l.Targets) / l.Dims, Once: true}
}

// Memory counts the request and its encoding, the padded targets with their index, and a task's search.
func (l *Locate) Memory(*pass.Job) pass.Memory {
	shape, stride := l.shape(), kernel.Stride(l.Dims)
	return pass.Memory{
		Shared:    int64(2*8*(len(l.Points)+len(l.Targets)) + (8+4+1)*shape.K*stride),
		PerThread: int64(shape.StateBytes(pointsInTask) + 8*pointsInTask*stride),
	}
}

func (l *Locate) Tasks() []int64 {
	return slices.Repeat([]int64{1}, (len(l.Points)/max(l.Dims, 1)+pointsInTask-1)/pointsInTask)
}

func (l *Locate) Execute(ctx context.Context, run *exec.Run) (*Located, error) {
	index := nearest.NewIndex(nearest.NewFrame(l.Dims, l.Centre, l.Radius), l.Targets, nil, nil)
	targets, shape := nearest.Pad(l.Targets, l.Dims), l.shape()
	searchers, results := make([]nearest.Searcher, run.Threads), make([]Located, run.Threads)
	err := run.EachTask(ctx, func(ctx context.Context, t *exec.Thread, task int) error {
		first := task * pointsInTask
		points := l.Points[first*l.Dims : min(len(l.Points), (first+pointsInTask)*l.Dims)]
		count := len(points) / l.Dims
		state := shape.NewState(make([]byte, shape.StateBytes(count)), count, nearest.Sequence(count))
		searchers[t.Number].Search(index, &kernel.Rows{F64: points, Dims: l.Dims}, state)

		found := LocatedRun{First: first, Targets: slices.Clone(state.Labels[:count]), Squared: make([]float64, count)}
		kernel.Distances(found.Squared, nearest.Pad(points, l.Dims), nearest.Sequence(count), targets, found.Targets, kernel.Stride(l.Dims))
		results[t.Number].Runs = append(results[t.Number].Runs, found)
		return context.Cause(ctx)
	})
	if err != nil {
		return nil, err
	}
	return exec.MergeAll(l, results)
}

func (l *Locate) Merge(total, part *Located) error {
	isNoTarget := func(target int32) bool { return target < 0 || int(target) >= len(l.Targets)/l.Dims }
	for _, run := range part.Runs {
		fits := 0 <= run.First && run.First <= len(l.Points)/l.Dims-len(run.Targets) && len(run.Squared) == len(run.Targets)
		if !fits || slices.ContainsFunc(run.Targets, isNoTarget) {
			return pass.ErrShape
		}
	}
	total.Runs = append(total.Runs, part.Runs...)
	return nil
}

func init() { exec.Register(new(Locate)) }
