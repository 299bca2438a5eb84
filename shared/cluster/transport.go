package cluster

import (
	"math"
	"slices"
)

// transport solves the transportation problem: it ships the supply of each source to clusters of limited capacity, at
// the least total cost. It does so by successive shortest paths (Ahuja, Magnanti and Orlin, Network Flows, 1993) in
// the graph of the clusters, where an arc passes on the source that is cheapest to pass on.
//
// Throughout, every source is only in clusters where its cost plus the price is least. The room that is left over is
// one more source, which costs nothing anywhere, so that in the end every cluster is exactly full.
type transport struct {
	k int
	// costs has k for each source, and zeros for the room, which is the last.
	costs  []float64
	prices []float64
	// shipments and excess are by cluster.
	shipments [][]shipment
	excess    []int64
	// arcs has an arc from each cluster to each.
	arcs []transportArc
}

type shipment struct {
	source int
	amount int64
}

type transportArc struct {
	source int
	cost   float64
}

// solveTransport starts from some prices, and is quick if they are nearly right. Costs has k for each source, and then
// k zeros. The capacities are positive, and can hold the supplies.
func solveTransport(costs []float64, supplies, capacities []int64, prices []float64) *transport {
	k := len(capacities)
	t := &transport{
		k: k, costs: costs, prices: slices.Clone(prices), shipments: make([][]shipment, k), excess: make([]int64, k),
		arcs: slices.Repeat([]transportArc{{-1, math.Inf(1)}}, k*k),
	}
	var room int64
	for c, capacity := range capacities {
		t.excess[c] = -capacity
		room += capacity
	}
	for source, supply := range supplies {
		t.addNew(t.cheapest(source), source, supply)
		room -= supply
	}
	if room > 0 {
		t.addNew(t.cheapest(len(supplies)), len(supplies), room)
	}
	for c := range k {
		for t.excess[c] > 0 {
			t.augment(t.shortestPath(c))
		}
	}
	t.centrePrices()
	return t
}

func (t *transport) costsOf(source int) []float64 { return t.costs[source*t.k:][:t.k] }

func (t *transport) isRoom(s shipment) bool { return s.source == len(t.costs)/t.k-1 }

// cheapest returns the cluster where a source's cost plus the price is least.
func (t *transport) cheapest(source int) (best int) {
	costs := t.costsOf(source)
	for c, cost := range costs {
		if cost+t.prices[c] < costs[best]+t.prices[best] {
			best = c
		}
	}
	return best
}

// addNew ships a source to a cluster that has none of it yet.
func (t *transport) addNew(c, source int, amount int64) {
	t.shipments[c] = append(t.shipments[c], shipment{source, amount})
	t.excess[c] += amount
	costs, arcs := t.costsOf(source), t.arcs[c*t.k:][:t.k]
	for to, cost := range costs {
		if cost-costs[c] < arcs[to].cost {
			arcs[to] = transportArc{source, cost - costs[c]}
		}
	}
}

func (t *transport) find(c, source int) int {
	return slices.IndexFunc(t.shipments[c], func(s shipment) bool { return s.source == source })
}

// change adds an amount, which may be negative, to a source's shipment to a cluster.
func (t *transport) change(c, source int, amount int64) {
	at := t.find(c, source)
	if at < 0 {
		t.addNew(c, source, amount)
		return
	}
	t.shipments[c][at].amount += amount
	t.excess[c] += amount
	if t.shipments[c][at].amount > 0 {
		return
	}
	t.shipments[c] = slices.Delete(t.shipments[c], at, at+1)
	arcs := t.arcs[c*t.k:][:t.k]
	for to := range arcs {
		if arcs[to].source != source {
			continue
		}
		arcs[to] = transportArc{-1, math.Inf(1)}
		for _, other := range t.shipments[c] {
			costs := t.costsOf(other.source)
			if costs[to]-costs[c] < arcs[to].cost {
				arcs[to] = transportArc{other.source, costs[to] - costs[c]}
			}
		}
	}
}

// regret is the cost of an arc with the prices. Only rounding could make it negative.
func (t *transport) regret(from, to int) float64 {
	return max(t.arcs[from*t.k+to].cost+t.prices[to]-t.prices[from], 0)
}

// shortestPath returns the clusters on the cheapest way from one to any that is not full, the last one first.
// It raises prices until that way has no regret. This is Dijkstra's algorithm.
func (t *transport) shortestPath(start int) (path []int) {
	distances, before, settled := slices.Repeat([]float64{math.Inf(1)}, t.k), make([]int, t.k), make([]bool, t.k)
	at := start
	distances[start] = 0
	for t.excess[at] >= 0 {
		settled[at] = true
		next := -1
		for to := range t.k {
			if settled[to] {
				continue
			}
			distance := distances[at] + t.regret(at, to)
			if distance < distances[to] {
				distances[to], before[to] = distance, at
			}
			if next < 0 || distances[to] < distances[next] || distances[to] == distances[next] && t.excess[to] < t.excess[next] {
				next = to
			}
		}
		at = next
	}
	for c := range t.k {
		if settled[c] {
			t.prices[c] += distances[at] - distances[c]
		}
	}
	for ; at != start; at = before[at] {
		path = append(path, at)
	}
	return append(path, start)
}

// augment passes as much as it can along a path.
func (t *transport) augment(path []int) {
	amount, sources := min(-t.excess[path[0]], t.excess[path[len(path)-1]]), make([]int, len(path)-1)
	for i := range sources {
		from := path[i+1]
		sources[i] = t.arcs[from*t.k+path[i]].source
		amount = min(amount, t.shipments[from][t.find(from, sources[i])].amount)
	}
	for i, source := range sources {
		t.change(path[i+1], source, -amount)
		t.change(path[i], source, amount)
	}
}

// centrePrices moves the prices inside the range that fits the solution, so that no source is tied between clusters
// unless it has to be. The distances to any one cluster are a change that stays in that range, and their mean over all
// clusters leaves every tie that some change can leave. A cluster with room gets a price of 0.
func (t *transport) centrePrices() {
	k := t.k
	distances := make([]float64, k*k)
	for i := range distances {
		distances[i] = t.regret(i/k, i%k)
	}
	for via := range k { // Floyd and Warshall's algorithm
		for from := range k {
			row, first := distances[from*k:][:k], distances[from*k+via]
			for to, second := range distances[via*k:][:k] {
				if first+second < row[to] {
					row[to] = first + second
				}
			}
		}
	}
	for c := range k {
		t.prices[c] += sum(distances[c*k:][:k]) / float64(k)
	}
	lowest := slices.Min(t.prices)
	for c := range k {
		t.prices[c] -= lowest
		if slices.ContainsFunc(t.shipments[c], t.isRoom) {
			t.prices[c] = 0
		}
	}
}
