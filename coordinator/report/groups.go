package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/kmeans/kmeans/shared/result"
)

// groups shows Ward's tree and the groups cut from it.
type groups struct {
	Tree *figure
	Rows listing[group]
}

type group struct {
	Tag     tag
	Members string
	share
}

func (s *sectionBuilder) groups() *groups {
	tree := s.Model.Tree
	if tree == nil || len(tree.Merges) == 0 {
		return nil
	}
	count := int(slices.Max(tree.Groups)) + 1
	rows, members := make([]int64, count), make([][]string, count)
	for c, g := range tree.Groups {
		rows[g] += s.Model.Sizes[c]
		members[g] = append(members[g], strconv.Itoa(int(s.Model.Clusters[c])))
	}
	largest := slices.Max(rows)
	return &groups{s.dendrogram(tree, count), firstItems(indices(count), func(g int) group {
		const mostNamed = 8
		names := strings.Join(members[g], ", ")
		if len(members[g]) > mostNamed {
			names = countOf(len(members[g]), "cluster")
		}
		return group{groupTag(int32(g)), names, newShare(rows[g], s.labelled, largest)} //nolint:gosec // g came from an int32.
	})}
}

// subtree is a node of the tree, with what lies under it.
type subtree struct {
	clusters int
	group    int32 // This is mixed, unless all its clusters are in one group.
}

const mixed = -1

func subtrees(tree *result.Tree) []subtree {
	nodes := make([]subtree, 0, len(tree.Groups)+len(tree.Merges))
	for _, g := range tree.Groups {
		nodes = append(nodes, subtree{1, g})
	}
	for _, merge := range tree.Merges {
		left, right := nodes[merge.Left], nodes[merge.Right]
		if left.group != right.group {
			left.group = mixed
		}
		nodes = append(nodes, subtree{left.clusters + right.clusters, left.group})
	}
	return nodes
}

// dendrogram draws the last merges of the tree on its side, so that every leaf has room for a name.
func (s *sectionBuilder) dendrogram(tree *result.Tree, groupCount int) *figure {
	f := newFigure("Ward distance at which they merge", "")
	nodes := subtrees(tree)
	firstDrawn := max(s.k, len(nodes)-(maxListed-1))
	var leaves []string
	var visit func(node int) plotter.XY
	visit = func(node int) plotter.XY {
		if node < firstDrawn {
			leaves = append(leaves, s.leafName(node, nodes[node]))
			return plotter.XY{Y: -float64(len(leaves) - 1)}
		}
		merge := tree.Merges[node-s.k]
		left, right := visit(merge.Left), visit(merge.Right)
		joint := plotter.XY{X: merge.Height, Y: (left.Y + right.Y) / 2}
		f.stroke(nodes[merge.Left].style(), left, plotter.XY{X: joint.X, Y: left.Y}, joint)
		f.stroke(nodes[merge.Right].style(), right, plotter.XY{X: joint.X, Y: right.Y}, joint)
		return joint
	}
	root := visit(len(nodes) - 1)

	f.Caption = "Clusters that are alike merge first, on the left."
	lastKept := s.k - groupCount - 1
	if groupCount > 1 && groupCount <= len(leaves) && lastKept >= 0 {
		cut := (tree.Merges[lastKept].Height + tree.Merges[lastKept+1].Height) / 2
		f.stroke(draw.LineStyle{Color: ink, Width: 1, Dashes: []vg.Length{3, 4}},
			plotter.XY{X: cut, Y: 0.4}, plotter.XY{X: cut, Y: 0.6 - float64(len(leaves))})
		f.Caption += fmt.Sprintf(" The dashed line cuts the tree into %s.", countOf(groupCount, "group"))
	}
	if len(leaves) < s.k {
		f.Caption += fmt.Sprintf(" Only the last %d merges are drawn.", len(leaves)-1)
	}
	f.lanes(leaves)
	setRange(&f.plot.X, 0, root.X, 0)
	return f
}

func (b subtree) style() draw.LineStyle {
	if b.group == mixed {
		return draw.LineStyle{Color: grey, Width: 1.6}
	}
	return draw.LineStyle{Color: groupTag(b.group).Colour, Width: 1.6}
}

func (s *sectionBuilder) leafName(node int, b subtree) string {
	name := countOf(b.clusters, "cluster")
	if node < s.k {
		name = s.clusterName(node)
	}
	if b.group != mixed {
		name += fmt.Sprintf(" · group %d", b.group)
	}
	return name
}
