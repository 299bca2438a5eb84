package op

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
)

// Locate finds the nearest of the centroids, its targets, to each of Points. It reads no rows of the input.
type Locate struct {
	exec.Centroids
	Points exec.Centroids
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
	return validPoints(&l.Centroids, job) && validPoints(&l.Points, job) && pass.AbsentOr(job.Plan.Dims, len(l.Centre)) && pass.Finite(l.Centre)
}

// validPoints is Centroids.Valid for points that may outnumber the job's clusters.
func validPoints(points *exec.Centroids, job *pass.Job) bool {
	larger := *job
	larger.K = 8 * pass.MaxK
	return points.Valid(&larger)
}

// readPoints is Run.Values for points that are not kept for the next pass.
func readPoints(ctx context.Context, run *exec.Run, points *exec.Centroids) ([]float64, error) {
	return new(exec.PatchReader).Read(ctx, run.Exchange, points, run.Dims)
}

func (l *Locate) shape(dims int) nearest.Shape { return nearest.Shape{Dims: dims, K: l.K, Once: true} }

// Memory counts the request and its encoding, the padded targets with their index, and a task's search.
func (l *Locate) Memory(job *pass.Job) pass.Memory {
	dims, stride := job.Plan.Dims, kernel.Stride(job.Plan.Dims)
	return pass.Memory{
		Shared:    int64(2*8*(l.Points.K+l.K)*dims + (8+4+1)*l.K*stride),
		PerThread: int64(l.shape(dims).StateBytes(pointsInTask) + 8*pointsInTask*stride),
	}
}

func (l *Locate) Tasks() []int64 {
	return slices.Repeat([]int64{1}, (l.Points.K+pointsInTask-1)/pointsInTask)
}

func (l *Locate) Execute(ctx context.Context, run *exec.Run) (*Located, error) {
	allTargets, err := readPoints(ctx, run, &l.Centroids)
	if err != nil {
		return nil, err
	}
	allPoints, err := readPoints(ctx, run, &l.Points)
	if err != nil {
		return nil, err
	}
	index := nearest.NewIndex(nearest.NewFrame(run.Dims, l.Centre, l.Radius), allTargets, nil, nil)
	targets, shape := nearest.Pad(allTargets, run.Dims), l.shape(run.Dims)
	searchers, results := make([]nearest.Searcher, run.Threads), make([]Located, run.Threads)
	err = run.EachTask(ctx, func(ctx context.Context, t *exec.Thread, task int) error {
		first := task * pointsInTask
		points := allPoints[first*run.Dims : min(len(allPoints), (first+pointsInTask)*run.Dims)]
		count := len(points) / run.Dims
		state := shape.NewState(make([]byte, shape.StateBytes(count)), count, nearest.Sequence(count))
		searchers[t.Number].Search(index, &kernel.Rows{F64: points, Dims: run.Dims}, state)

		found := LocatedRun{First: first, Targets: slices.Clone(state.Labels[:count]), Squared: make([]float64, count)}
		kernel.Distances(found.Squared, nearest.Pad(points, run.Dims), nearest.Sequence(count), targets, found.Targets, kernel.Stride(run.Dims))
		results[t.Number].Runs = append(results[t.Number].Runs, found)
		return context.Cause(ctx)
	})
	if err != nil {
		return nil, err
	}
	return exec.MergeAll(l, results)
}

func (l *Locate) Merge(total, part *Located) error {
	isNoTarget := func(target int32) bool { return target < 0 || int(target) >= l.K }
	for _, run := range part.Runs {
		fits := 0 <= run.First && run.First <= l.Points.K-len(run.Targets) && len(run.Squared) == len(run.Targets)
		if !fits || slices.ContainsFunc(run.Targets, isNoTarget) {
			return pass.ErrShape
		}
	}
	total.Runs = append(total.Runs, part.Runs...)
	return nil
}
