package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/op"
)

// Placement gives every row a cluster, and no cluster more than the cap.
type Placement struct {
	Prices []float64
	Moves  op.Moves
	// Sizes counts each cluster's rows.
	Sizes []int64
}

// placer plans a Placement. Its loads are in the whole units of op.Moves.
type placer struct {
	Placement
	data      Data
	centroids Matrix
	// room is by cluster, and negative for one that overflows.
	room     []int64
	size     int64
	weighted bool
}

// Place settles the prices of final centroids on all rows. It then moves what still overflows, the rows of least
// regret first. The rows stay on the workers, and only the sizes of groups of them come here.
func (c *Capper) Place(ctx context.Context, centroids Matrix, pricing Pricing) (*Placement, error) {
	pricer, err := c.newPricer(ctx, c.all, centroids, &pricing, finalGrowth)
	if err != nil {
		return nil, err
	}
	p := &placer{Prices: slices.Clone(pricing.Prices), centroids: centroids, size: math.MaxInt64, weighted: c.weighted}
	p.data = c.all.WithPrices(p.Prices)
	if c.weighted {
		_, exponent := math.Frexp(c.total)
		p.Moves.UnitExponent = exponent - 61
	}
	if size := c.Cap(centroids.Len()); size < c.total {
		p.size = int64(math.Ldexp(size, -p.Moves.UnitExponent))
	}
	if err := p.settlePrices(ctx, pricer, &pricing); err != nil {
		return nil, err
	}
	if err := p.divideTies(ctx, pricer.ties()); err != nil {
		return nil, err
	}
	for round, overflow := 0, p.overflow(); overflow > 0; round++ {
		if err := p.moveOverflow(ctx, round); err != nil {
			return nil, err
		}
		if round >= roundsToTargets && p.overflow() >= overflow {
			return nil, errors.New("the rows over --max-size found no room")
		}
		overflow = p.overflow()
	}
	return &p.Placement, nil
}

// settlePrices runs passes until the prices are good enough, or no more are worth it.
func (p *placer) settlePrices(ctx context.Context, pricer pricer, pricing *Pricing) error {
	for range pricer.passes() {
		if err := pricer.follow(func() (Matrix, error) { return p.centroids, nil }); err != nil {
			return err
		}
		copy(p.Prices, pricing.Prices)
		if err := p.countLoads(ctx); err != nil {
			return err
		}
		loads := make([]float64, len(p.room))
		for c, room := range p.room {
			loads[c] = float64(p.size - room)
		}
		balanced := pricer.observe(loads)
		if balanced && float64(p.overflow()) <= settledShare/4*sum(loads) {
			break
		}
	}
	return nil
}

func (p *placer) overflow() (units int64) {
	for _, room := range p.room {
		units -= min(room, 0)
	}
	return units
}

// countLoads brings the room and the sizes up to date with the moves.
func (p *placer) countLoads(ctx context.Context) error {
	loads, err := p.data.Run(ctx, &op.CountLoads{Centroids: p.centroids.centroids(), Moves: p.Moves})
	if err != nil {
		return err
	}
	p.Sizes, p.room = loads.Rows, loads.Units
	for c, units := range loads.Units {
		p.room[c] = p.size - units
	}
	return nil
}

// rowGroup is a group of a round that is being planned.
type rowGroup struct {
	op.GroupSize
	op.Division
}

// measureGroups returns the groups that a further round would have, in the order of their keys.
func (p *placer) measureGroups(ctx context.Context, round op.MoveRound, grouping op.Grouping) ([]*rowGroup, error) {
	moves := p.Moves
	moves.Rounds = append(slices.Clip(moves.Rounds), round)
	loads, err := p.data.Run(ctx, &op.CountLoads{Centroids: p.centroids.centroids(), Moves: moves, Groups: grouping})
	if err != nil {
		return nil, err
	}
	groups := map[op.GroupKey]*rowGroup{}
	for _, shard := range slices.Sorted(maps.Keys(loads.Groups)) {
		for key, size := range loads.Groups[shard] {
			if groups[key] == nil {
				groups[key] = &rowGroup{Key: key, Starts: map[int]int64{}}
			}
			group := groups[key]
			group.Starts[shard] = group.Units
			group.GroupSize = group.Plus(size)
		}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b *rowGroup) int { return cmp.Compare(a.Key, b.Key) }), nil
}

// addRound makes a round of the groups' shares.
func (p *placer) addRound(ctx context.Context, round op.MoveRound, groups []*rowGroup) error {
	for _, group := range groups {
		if len(group.Shares) == 0 {
			continue
		}
		if group.Shares[0].End == group.Units {
			group.Starts = nil
		}
		round.Divisions = append(round.Divisions, group.Division)
	}
	if len(round.Divisions) == 0 {
		return nil
	}
	p.Moves.Rounds = append(p.Moves.Rounds, round)
	if p.weighted || len(round.Contents) > 0 {
		return p.countLoads(ctx)
	}
	// Every row is one unit, so the shares have kept the room exact.
	for c, room := range p.room {
		p.Sizes[c] = p.size - room
	}
	return nil
}

// divideTies divides equal rows among clusters as the solution for the prices did.
func (p *placer) divideTies(ctx context.Context, ties []tie) error {
	if len(ties) == 0 {
		return nil
	}
	slices.SortFunc(ties, func(a, b tie) int { return cmp.Compare(a.content, b.content) })
	var round op.MoveRound
	for _, t := range ties {
		round.Contents = append(round.Contents, t.content)
	}
	groups, err := p.measureGroups(ctx, round, op.GroupsOfShards)
	if err != nil {
		return err
	}
	for _, group := range groups {
		t, share := ties[group.Key], 0.0
		for _, i := range slices.Backward(order(t.shares)) { // A single row goes to the first share, so that is the largest.
			share += t.shares[i]
			group.Shares = append(group.Shares, op.Share{To: t.clusters[i], End: int64(math.Round(share * float64(group.Units)))})
		}
	}
	return p.addRound(ctx, round, groups)
}

// roundsToTargets is the number of rounds in which a row moves only to its own target, and waits for the next round
// if that fills up. Equal rows would need a round for each cluster that they fill, so later rounds place them at once.
const roundsToTargets = 1

// moveOverflow adds a round that takes rows from the clusters over the cap, and puts no other over it.
func (p *placer) moveOverflow(ctx context.Context, number int) error {
	round, err := p.chooseRows(ctx)
	if err != nil {
		return err
	}
	groups, err := p.measureGroups(ctx, round, op.GroupsOfShards)
	if err != nil {
		return err
	}
	for _, group := range groups {
		if !round.WithoutTargets {
			p.give(group, group.Key.Detail())
		}
	}
	if number >= roundsToTargets || round.WithoutTargets {
		if err := p.giveRemainders(ctx, groups, round.Open); err != nil {
			return err
		}
	}
	return p.addRound(ctx, round, groups)
}

// chooseRows returns a round that takes from each cluster the fewest classes of regret that cover its overflow.
func (p *placer) chooseRows(ctx context.Context) (op.MoveRound, error) {
	round, crowded := op.MoveRound{Limits: slices.Repeat([]int32{op.NoClass}, len(p.room))}, 0
	for c, room := range p.room {
		if room < 0 {
			round.Limits[c] = op.AllClasses
			crowded++
		} else if room > 0 {
			round.Open = append(round.Open, int32(c))
		}
	}
	classes, err := p.measureGroups(ctx, round, op.GroupsByClass)
	room, rows := slices.Clone(p.room), int64(0)
	round.Limits = slices.Clone(round.Limits)
	for _, class := range classes {
		c := class.Key.Cluster()
		if room[c] < 0 {
			round.Limits[c] = class.Key.Detail()
			room[c] += class.Units
			rows += class.Rows
		}
	}
	// A group for each pair of clusters can come to a group for each row, which is too many to hold.
	const manyRows, manyPairs = 1 << 18, 1 << 12
	round.WithoutTargets = rows > manyRows && crowded*len(round.Open) > manyPairs
	return round, err
}

// wanted returns where a group's next share would start, and how many more of its units should leave.
func (p *placer) wanted(group *rowGroup) (start, units int64) {
	if len(group.Shares) > 0 {
		start = group.Shares[len(group.Shares)-1].End
	}
	return start, min(group.Units-start, -p.room[group.Key.Cluster()])
}

// give adds a share to a group: what should leave, as far as a cluster is sure to have room. A share that ends inside
// the group also gets the whole of the row that lies across its end.
func (p *placer) give(group *rowGroup, to int32) {
	start, units := p.wanted(group)
	remaining, overhang := group.Units-start, group.Heaviest-1
	if remaining > p.room[to] {
		units = min(units, p.room[to]-overhang)
	}
	if units <= 0 {
		return
	}
	group.Shares = append(group.Shares, op.Share{To: to, End: start + units})
	p.room[to] -= min(units+overhang, remaining)
	p.room[group.Key.Cluster()] += units
}

// giveRemainders gives what has yet to leave to any open clusters, those first that are cheapest for a group's first row.
func (p *placer) giveRemainders(ctx context.Context, groups []*rowGroup, open []int32) error {
	isPlaced := func(group *rowGroup) bool {
		_, units := p.wanted(group)
		return units <= 0
	}
	const valuesAtOnce = 1 << 21
	var r distanceBuffer
	points := p.centroids.pad()
	for some := range slices.Chunk(slices.DeleteFunc(slices.Clone(groups), isPlaced), max(valuesAtOnce/points.Dims, 1)) {
		firstRows := make([]op.Row, len(some))
		for i, group := range some {
			firstRows[i].Position = group.First
		}
		values, err := p.data.fetch(ctx, firstRows)
		if err != nil {
			return err
		}
		rows := values.pad()
		for i, group := range some {
			if isPlaced(group) {
				continue
			}
			open = slices.DeleteFunc(slices.Clone(open), func(c int32) bool { return p.room[c] <= 0 })
			costs := r.measure(rows.Row(i), points, open)
			for j, c := range open {
				costs[j] += p.Prices[c]
			}
			for _, j := range order(costs) {
				p.give(group, open[j])
			}
		}
	}
	return nil
}
