package coordinator

import (
	"context"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
)

// outcome is a finished fit. Its Score is set only where there are others to compare it with.
type outcome struct {
	Fit   cluster.Fit
	Sizes []int64
	Score result.Candidate
}

// expectedOperations lists the operations of a fit that need much memory.
func (f *fitting) expectedOperations() []pass.Operation {
	var expected []pass.Operation
	switch {
	case f.Settings.Method == Fuzzy:
		expected = append(expected, new(op.FuzzySum))
	case f.Conn.Embedded():
		expected = append(expected, new(op.Sum))
	default:
		expected = append(expected, new(op.Sum), new(op.Reduce))
	}
	if cluster.UsesTree(f.Settings.Init, f.k.high) {
		expected = append(expected, cluster.TreeOperations(f.mostCentroids(), f.plan.Dims, f.plan.Rows)...)
	}
	return expected
}

// mostCentroids is the most that a request will hold. A tree also measures those of the earlier result.
func (f *fitting) mostCentroids() int {
	most := int(min(int64(f.k.high), f.plan.Rows))
	if cluster.UsesTree(f.Settings.Init, f.k.high) && f.saved.Series != nil && f.saved.Series.Latest != nil {
		most = max(most, f.saved.Series.Latest.Model.K)
	}
	return most
}

// search fits every k from every start, and returns the best.
func (f *fitting) search(ctx context.Context) (outcome, error) {
	seeder := &cluster.Seeder{Data: f.fitted, K: f.k.high, Seed: f.seed(seedStart), Tree: &f.saved.Tree, Checkpoint: f}
	if f.earlier != nil {
		seeder.Warm = f.all.Fitting(toSpace(f.earlier.Centroids, f.model.Preprocessing))
	}
	restarts := f.Settings.Restarts
	if !cluster.IsRandom(f.Settings.Init) {
		restarts = 1
	}
	trials := (f.k.high - f.k.low + 1) * restarts
	for state := &f.saved; state.Trials < trials; state.Trials++ {
		k, attempt := f.k.low+state.Trials/restarts, state.Trials%restarts
		found, err := f.trial(ctx, seeder, k, attempt)
		if err == nil && (trials > 1 || f.k.isRange) {
			found.Score, err = f.fitted.WithPrices(found.Fit.Pricing.Prices).Score(ctx, &found.Fit, f.k.isRange)
		}
		if err != nil {
			return outcome{}, err
		}
		state.Current = nil
		if attempt == 0 {
			state.Best = append(state.Best, found)
		} else if best := &state.Best[len(state.Best)-1]; found.Score.Inertia < best.Score.Inertia {
			*best = found
		}
	}
	// Publishing removes the result in OUT, and then only the checkpoint has what the fit took from it.
	if f.saved.Series.DependsOnOut || f.Due() {
		if err := f.Save(ctx); err != nil {
			return outcome{}, err
		}
	}
	return f.choose(ctx)
}

// trial runs one start to its end, or the rest of the one in the checkpoint.
func (f *fitting) trial(ctx context.Context, seeder *cluster.Seeder, k, attempt int) (outcome, error) {
	if f.saved.Current == nil {
		f.enter("seed")
		start := f.fitted.Fitting(toSpace(cluster.Matrix{Values: f.start, Dims: f.plan.Dims}, f.model.Preprocessing))
		err := checkCentroids(start.Values, f.plan.Layout, "--init, once scaled")
		if f.start == nil {
			start, err = seeder.Start(ctx, f.Settings.Init, k, attempt)
		}
		if err == nil && f.capper != nil && f.Settings.Init == "auto" {
			start, err = f.capper.Balance(ctx, f.fitted, start, attempt)
		}
		if err != nil {
			return outcome{}, err
		}
		f.saved.Current, f.saved.Tree = &cluster.Fit{Centroids: start}, cluster.TreeState{}
		if err := f.saveIfDue(ctx); err != nil {
			return outcome{}, err
		}
	}

	f.enter("iterate")
	loop := cluster.Loop{MaxIter: f.Settings.MaxIter, Tolerance: f.tolerance, Checkpoint: f, Watch: func(fit *cluster.Fit, moved int64) {
		f.Watch.Iterated(k, len(fit.History), moved, fit.History[len(fit.History)-1].Shift)
	}}
	loop.WantsMeans = f.k.isRange
	var (
		sizes []int64
		err   error
	)
	switch {
	case f.Settings.Method == Fuzzy:
		sizes, err = cluster.Fuzzy(ctx, f.fitted, f.saved.Current, loop, f.Settings.Fuzziness)
	case f.capper != nil:
		sizes, err = f.capper.Lloyd(ctx, f.fitted, f.saved.Current, loop)
	default:
		sizes, err = cluster.Lloyd(ctx, f.fitted, f.saved.Current, loop)
	}
	return outcome{Fit: *f.saved.Current, Sizes: sizes}, err
}

// choose returns the k with the best silhouette.
func (f *fitting) choose(ctx context.Context) (outcome, error) {
	outcomes := f.saved.Best
	if !f.k.isRange {
		return outcomes[0], nil
	}
	f.enter("choose")
	candidates, fits := make([]result.Candidate, len(outcomes)), make([]cluster.Matrix, len(outcomes))
	for i, o := range outcomes {
		candidates[i], fits[i] = o.Score, o.Fit.Centroids
	}
	choice, best, err := f.fitted.Choose(ctx, candidates, fits, f.seed(seedSilhouette))
	f.model.Choice = choice
	return outcomes[best], err
}
