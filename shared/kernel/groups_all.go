package kernel

// KeepingAll returns the groups in a form for which Filter lists every centroid that may be within a row's bound,
// even one that is certainly further than another.
func (g *Groups) KeepingAll() Groups {
	all := *g
	all.excess = infinity
	return all
}
