package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
)

// Starts lists the names that Seeder.Start takes, those that make random choices first.
var Starts = []string{"auto", "tree", "kmeans++", "random", "furthest", "sharding", "sorted", "projection", "spaced"}

// IsRandom reports whether another attempt at a start can give other centroids.
func IsRandom(start string) bool { return slices.Contains(Starts[:5], start) }

// UsesTree reports whether a start builds a tree on the workers, in place of working on one sample.
func UsesTree(start string, k int) bool {
	return start == "tree" || start == "auto" && k >= treeFrom
}

// TreeOperations returns operations for a tree of k clusters over so many rows, to give to pass.Job.Expect.
// They allow each thread a branch of three times the mean size. Larger ones run on fewer threads.
func TreeOperations(k, dims int, rows int64) []pass.Operation {
	counts := levels(k)
	usual := branch{Count: 3 * counts[0]}
	usual.Rows = int(min(int64(branchRows(usual.Count, dims)), max(3*rows/int64(counts[len(counts)-2]), 1)))
	return []pass.Operation{new(op.Route), &fitBranches{Branches: []branch{usual}, Wide: true}}
}

// treeFrom is the k from which the auto start builds on a tree.
const treeFrom = 1024

// warmMargin is the factor by which the inertia of an earlier result's centroids may exceed that of fresh ones.
const warmMargin = 1.0005

// Seeder chooses starting centroids. It draws its sample once, when a start first needs it.
type Seeder struct {
	Data Data
	// K is the most centroids that will be asked for.
	K    int
	Seed hashrand.Seed
	// Warm, if set, holds the centroids of an earlier result, which are used if they fit the sample better.
	Warm Matrix
	// Tree is the state of a tree start that is under way. Checkpoint, which may be nil, saves it.
	Tree       *TreeState
	Checkpoint Checkpoint

	sample *Sample
}

// SampleRows is the size of the seeding sample: 64 rows a cluster, or more where that is cheap. Where it would be
// large it has 16 a cluster, and where it would be huge as few as 2.
func SampleRows(k, dims int) int {
	const usual, cheap, large, huge = 1 << 14, 1 << 21, 1 << 24, 1 << 25 // rows, and then values
	return min(max(64*k, min(usual, cheap/dims)), max(16*k, large/dims), max(2*k, huge/dims))
}

// MostCentroids is the most that seeding for k clusters handles at once.
func MostCentroids(k int) int { return k + max(widestBreath(k), candidatesEach*k/2, 16) }

// Start returns k centroids by one of Starts. Each attempt makes other random choices.
func (s *Seeder) Start(ctx context.Context, name string, k, attempt int) (Matrix, error) {
	random := &randomStream{seed: s.Seed.Fork(2).Fork(k).Fork(attempt)}
	if UsesTree(name, k) {
		t := &tree{Data: s.Data, TreeState: cmp.Or(s.Tree, new(TreeState)), seed: random.seed, checkpoint: s.Checkpoint}
		if attempt == 0 {
			t.warm = s.Warm
		}
		return t.grow(ctx, k, name == "auto")
	}
	centroids, err := s.start(ctx, name, k, random)
	if err == nil && s.Warm.Len() > 0 && attempt == 0 {
		centroids, err = s.preferWarm(ctx, centroids, random)
	}
	return s.Data.Fitting(centroids), err
}

// Fitting returns centroids, at unit length if the data wants that.
func (d Data) Fitting(centroids Matrix) Matrix {
	if d.Cosine {
		centroids = centroids.Clone()
		for c := range centroids.Len() {
			op.Normalize(centroids.Row(c))
		}
	}
	return centroids
}

func (s *Seeder) start(ctx context.Context, name string, k int, random *randomStream) (Matrix, error) {
	switch name {
	case "random":
		return randomRows(ctx, s.Data, k, random.seed)
	case "spaced":
		return spaced(ctx, s.Data, k)
	}
	if err := s.draw(ctx); err != nil {
		return Matrix{}, err
	}
	switch name {
	case "kmeans++":
		return s.sample.plusPlus(ctx, k, random)
	case "furthest":
		return s.sample.furthest(ctx, k, random)
	case "sharding":
		return s.sample.sharding(k), nil
	case "sorted":
		return s.sample.sorted(k), nil
	case "projection":
		return s.sample.projection(k), nil
	}
	centroids, err := s.sample.greedy(ctx, Matrix{}, k, random)
	if err != nil {
		return Matrix{}, err
	}
	return s.sample.breathe(ctx, centroids, s.Data.Rows, random)
}

// draw takes the sample. A uniform one would miss small, distant clusters, so rough centroids are first fitted to
// a pilot, and rows are then drawn the more readily the farther they lie from those (after Bachem, Lucic and
// Krause, 2018).
func (s *Seeder) draw(ctx context.Context) (err error) {
	if s.sample != nil {
		return nil
	}
	const fewestInPilot = 2048
	rows, most := SampleRows(s.K, s.Data.Dims), max(MostCentroids(s.K), s.Warm.Len())
	if s.Data.Rows <= int64(rows) {
		s.sample, err = s.Data.Draw(ctx, rows, most, s.Seed.Fork(0))
		return err
	}
	pilot, err := s.Data.Draw(ctx, min(rows, max(fewestInPilot, 4*s.K)), s.K, s.Seed.Fork(0))
	if err != nil {
		return err
	}
	rough, err := pilot.plusPlus(ctx, s.K, &randomStream{seed: s.Seed.Fork(3)})
	if err != nil {
		return err
	}
	_, distances, err := pilot.nearest(ctx, rough)
	if err != nil {
		return err
	}
	radius := s.Data.Space.Radius
	floor := max(sum(pilot.costs(distances))/sum(pilot.weights), 1e-9*radius*radius, math.Sqrt(math.SmallestNonzeroFloat64))
	s.sample, err = s.Data.draw(ctx, op.Pick{By: op.ByImportance, Count: rows, Centroids: rough.centroids(), Seed: s.Seed.Fork(1), Floor: floor}, most)
	return err
}

// preferWarm brings the warm centroids to the number of fresh, and returns them unless fresh fit the sample
// clearly better.
func (s *Seeder) preferWarm(ctx context.Context, fresh Matrix, random *randomStream) (Matrix, error) {
	if err := s.draw(ctx); err != nil {
		return Matrix{}, err
	}
	search := &search{Sample: s.sample, random: random}
	warm, err := search.resize(ctx, s.Warm, fresh.Len())
	if err != nil {
		return Matrix{}, err
	}
	var solutions [2]*solution
	for i, centroids := range []Matrix{warm, s.Data.Fitting(fresh)} {
		if solutions[i], err = search.solve(ctx, centroids); err != nil {
			return Matrix{}, err
		}
	}
	if solutions[0].inertia <= warmMargin*solutions[1].inertia {
		return solutions[0].centroids, nil
	}
	return solutions[1].centroids, nil
}
