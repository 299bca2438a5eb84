package cluster

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/op"
)

// The tree start never compares a row with all k centroids while it fits them. It goes through stages, and in each
// the rows are divided into branches, which the workers fit side by side.
//
// The first stages are the levels of the tree. Each cluster of one level is a branch of the next: all rows give
// about √k clusters, and each of those about √k more. A level cuts some natural clusters in two, so stages of
// refinement can follow. There a branch is a group of neighbouring clusters, which it fits again with some of them split.
//
// The branches of a stage fit more centroids than are wanted. The surplus is then removed by the merges that cost
// least among all branches, which moves centroids to the branches that need them.

// TreeState is how far a tree start has come. The zero TreeState has not begun.
type TreeState struct {
	// Stage counts the stages that have ended, and Centroids is the result of the last.
	Stage     int
	Centroids Matrix
	// LastInertia is that of the centroids from which the last stage began, and Forced is what its exceptionally
	// costly merges added.
	LastInertia, Forced float64
	// Fitted holds the branches of the next stage that are done.
	Fitted []FittedBranch
}

// Valid reports whether a state from a checkpoint is safe to go on from.
func (s *TreeState) Valid() bool {
	dims := s.Centroids.Dims
	return (s.Stage == 0 || s.Stage > 0 && s.Centroids.Len() > 0 && len(s.Centroids.Values) == s.Centroids.Len()*dims) &&
		!slices.ContainsFunc(s.Fitted, func(b FittedBranch) bool { return !b.Valid(dims) })
}

const (
	// widestLevel is the most clusters into which a level divides a branch, on average.
	widestLevel = 256
	// rowsPerCentroid is the size of a branch's sample.
	rowsPerCentroid = 64
	mostRefinements = 8
)

// levels returns the number of clusters after each level. They rise by about the same factor each time, to k.
func levels(k int) []int {
	depth := 2
	for reach := widestLevel * widestLevel; reach < k; reach *= widestLevel {
		depth++
	}
	power := func(base, exponent int) int {
		product := 1
		for range exponent {
			product *= base
		}
		return product
	}
	factor := 1
	for power(factor, depth) < k {
		factor++
	}
	counts := make([]int, depth)
	for level := range counts {
		counts[level] = min(power(factor, level+1), k)
	}
	counts[depth-1] = k
	return counts
}

// tree is one run of the tree start.
type tree struct {
	Data
	*TreeState
	seed       hashrand.Seed
	checkpoint Checkpoint
	// warm, if set, takes the place of the last level if it fits the rows better.
	warm Matrix
}

// grow runs the levels, and then refines the result if asked to.
func (t *tree) grow(ctx context.Context, k int, refine bool) (Matrix, error) {
	counts := levels(k)
	if t.Stage == 0 {
		t.Centroids = newMatrix(1, t.Dims)
		copy(t.Centroids.Values, t.Space.Centre)
	}
	stages := len(counts)
	if refine || t.warm.Len() > 0 { // a refinement also brings warm centroids to k
		stages += mostRefinements
	}
	for t.Stage < stages {
		ran, err := t.runStage(ctx, counts)
		if err != nil {
			return Matrix{}, err
		}
		if !ran {
			break
		}
		if err := t.saveIfDue(ctx); err != nil {
			return Matrix{}, err
		}
	}
	return t.Centroids, nil
}

// runStage fits the next centroids in the branches of the current ones. It does nothing, and returns false, if the
// last stage was a refinement that needs no other.
func (t *tree) runStage(ctx context.Context, counts []int) (ran bool, _ error) {
	parents, release, err := t.share(ctx, t.Centroids.centroids())
	if err != nil {
		return false, err
	}
	defer release()
	measured, err := t.Run(ctx, &op.Measure{Centroids: parents})
	if err != nil {
		return false, err
	}
	inertia, isLevel := t.Inertia(measured), t.Stage < len(counts)
	if t.Stage > len(counts) && t.isRefined(inertia) {
		return false, nil
	}

	count, branchOf := counts[min(t.Stage, len(counts)-1)], nearest.Sequence(parents.K)
	if !isLevel {
		branchOf, err = t.group(ctx)
		if err != nil {
			return false, err
		}
	}
	plans := planBranches(measured, branchOf, count, t.Dims, !isLevel)
	if err := t.fitAll(ctx, parents, plans, t.mayRound(measured)); err != nil {
		return false, err
	}
	next, forced := mergeDown(t.Fitted, count, t.Dims)
	next = t.Fitting(next)
	if t.Stage == len(counts)-1 && t.warm.Len() > 0 {
		next, err = t.preferWarm(ctx, next)
		if err != nil {
			return false, err
		}
	}
	*t.TreeState = TreeState{Stage: t.Stage + 1, Centroids: next, LastInertia: inertia, Forced: forced}
	return true, nil
}

// isRefined reports whether the last refinement was enough. A large gain means that whole clusters had been missed,
// so more may be. A forced merge means that centroids are short in one branch, while another may hold half of a
// cluster that was cut in two. Other branches would bring those halves together.
func (t *tree) isRefined(inertia float64) bool {
	const largeGain, negligible = 0.1, 0.002
	return inertia >= (1-largeGain)*t.LastInertia && t.Forced <= negligible*inertia
}

// group divides the centroids into about √k groups of neighbours, by k-means on some of them. Each stage gets other
// groups, so that what one cuts in two the next is likely to hold whole.
func (t *tree) group(ctx context.Context) ([]int32, error) {
	const centroidsPerGroup = 12
	k := t.Centroids.Len()
	groups := levels(k)[0]
	if k > widestLevel*widestLevel {
		groups = k / widestLevel
	}
	some := func(stream, count int) Matrix {
		var rows []int32
		for c := range (hashrand.Strata{Seed: t.seed.Fork(t.Stage).Fork(stream), Count: int64(min(count, k)), Total: int64(k)}).Between(0, int64(k)) {
			rows = append(rows, int32(c))
		}
		return t.Centroids.Take(rows)
	}
	centres, _, err := (&search{Sample: t.hold(some(2, centroidsPerGroup*groups), nil, groups)}).settle(ctx, some(3, groups))
	if err != nil {
		return nil, err
	}
	groupOf, _, err := t.hold(t.Centroids, nil, groups).nearest(ctx, centres)
	return groupOf, err
}

func (t *tree) saveIfDue(ctx context.Context) error {
	if t.checkpoint == nil || !t.checkpoint.Due() {
		return nil
	}
	return t.checkpoint.Save(ctx)
}

// preferWarm returns the warm centroids, unless fresh ones have clearly less inertia. The warm ones are measured
// last, so that the workers keep their labels.
func (t *tree) preferWarm(ctx context.Context, fresh Matrix) (Matrix, error) {
	var inertias [2]float64
	for i, centroids := range []Matrix{fresh, t.warm} {
		measured, err := t.Measure(ctx, centroids, nil)
		if err != nil {
			return Matrix{}, err
		}
		inertias[i] = t.Inertia(measured)
	}
	if inertias[1] <= warmMargin*inertias[0] {
		return t.warm, nil
	}
	return fresh, nil
}
