package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/op"
)

// mayRound reports whether float32 has enough digits for the rows, given how far they lie from their centroids.
func (t *tree) mayRound(measured *op.Measured) bool {
	const digitsToSpare, smallest = 0x1p10, 0x1p-80
	distance := math.Sqrt(measured.Tallies.Total(op.TallySquares).Over(measured.Tallies.Total(op.TallyWeight)))
	size := t.Space.Radius + Distance(t.Centroids.Row(0), make([]float64, t.Dims))
	return distance > smallest && size < digitsToSpare*distance
}

// fitAll fits the branches that are not yet done. It takes a few at a time, so that the exchange holds only part of
// the sample and a checkpoint can follow each round. The rounds do not affect the result.
func (t *tree) fitAll(ctx context.Context, parents exec.Centroids, plans []branchPlan, rounded bool) error {
	const inProcess, perWorker, mostRounds = 40 << 20, 1 << 30, 24
	done := map[int32]bool{}
	for _, fitted := range t.Fitted {
		done[fitted.Number] = true
	}
	plans = slices.DeleteFunc(plans, func(p branchPlan) bool { return done[p.Number] })
	slices.SortStableFunc(plans, func(a, b branchPlan) int { return cmp.Compare(b.cost(), a.cost()) })

	recordBytes, total := op.RoutedBytes(t.Dims, !rounded), 0
	for _, plan := range plans {
		total += plan.Rows * recordBytes
	}
	limit := max(inProcess, total/mostRounds)
	if t.Pool != nil {
		limit = perWorker * t.workers()
	}
	for len(plans) > 0 {
		route := &op.Route{Centroids: parents, Seed: t.seed.Fork(t.Stage).Fork(0), Rounded: rounded}
		fit := &fitBranches{Centroids: parents, Seed: t.seed.Fork(t.Stage).Fork(1), Wide: !rounded}
		plans = fillRound(route, fit, plans, recordBytes, limit)
		routed, err := t.Run(ctx, route)
		if err != nil {
			return err
		}
		if routed.LabelsDropped { // another round would read and search all rows again
			limit = math.MaxInt
		}
		fit.Sent = routed.Sent
		fitted, err := t.Run(ctx, fit)
		t.Exchange.Delete(ctx, routed.Sent)
		if err != nil {
			return err
		}
		t.Fitted = append(t.Fitted, fitted.Branches...)
		if err := t.saveIfDue(ctx); err != nil {
			return err
		}
	}
	return nil
}

// leastTaskBytes is the size of a sample below which branches share a task.
const leastTaskBytes = 1 << 20

// fillRound gives the two operations of a round the first of plans, up to limit bytes, and returns the others.
func fillRound(route *op.Route, fit *fitBranches, plans []branchPlan, recordBytes, limit int) []branchPlan {
	route.BranchOf = slices.Repeat([]int32{-1}, route.K)
	var key int32
	for inRound, inTask := 0, 0; len(plans) > 0 && inRound < limit; plans = plans[1:] {
		if inTask >= leastTaskBytes {
			key, inTask = key+1, 0
		}
		plan := plans[0]
		plan.Key, plan.sampling.Key = key, key
		for _, c := range plan.Clusters {
			route.BranchOf[c] = int32(len(route.Branches))
		}
		route.Branches, fit.Branches = append(route.Branches, plan.sampling), append(fit.Branches, plan.branch)
		inRound, inTask = inRound+plan.Rows*recordBytes, inTask+plan.Rows*recordBytes
	}
	return plans
}
