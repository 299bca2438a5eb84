package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/kmeans/kmeans/shared/axes"
)

const (
	scatterHeight = 330
	// maxCentroidDots is the most centroids that can be marked without hiding the rows.
	maxCentroidDots = 300
)

// projection puts points of the space that was clustered on a page.
type projection struct {
	x, y, caption string
	place         func(point []float64) plotter.XY
}

func (s *sectionBuilder) projection() projection {
	if s.dims > 2 {
		return s.principalProjection()
	}
	p := projection{x: s.axisName(0), caption: " Height only spreads the dots out."}
	p.place = func(point []float64) plotter.XY { return plotter.XY{X: s.pageUnits(0, point[0]), Y: 0.5} }
	if s.dims == 2 {
		p.y, p.caption = s.axisName(1), ""
		p.place = func(point []float64) plotter.XY {
			return plotter.XY{X: s.pageUnits(0, point[0]), Y: s.pageUnits(1, point[1])}
		}
	}
	return p
}

func (s *sectionBuilder) principalProjection() projection {
	values := s.Sample.Values
	if len(s.farRows) < 3 {
		values = s.centres
	} else if slices.Contains(s.farRows, true) {
		values = make([]float64, 0, len(values))
		for i, far := range s.farRows {
			if !far {
				values = append(values, s.row(i)...)
			}
		}
	}
	mean, directions, share := axes.Principal(values, s.dims, 2)
	across, up := directions[0], directions[1]
	p := projection{
		x: fmt.Sprintf("Principal axis 1 (%s of the dots’ variance)", percent(share[0])),
		y: fmt.Sprintf("Principal axis 2 (%s of the dots’ variance)", percent(share[1])),
		caption: fmt.Sprintf(" The %s are flattened onto the two directions in which the sample varies most.",
			countOf(s.dims, "dimension")),
		place: func(point []float64) (at plotter.XY) {
			for j, v := range point {
				at.X += (v - mean[j]) * across[j]
				at.Y += (v - mean[j]) * up[j]
			}
			return at
		},
	}
	if share[0]+share[1] < 0.8 {
		p.caption += " Clusters that overlap here may lie apart in other directions."
	}
	return p
}

// scatter plots the sample and the centroids.
func (s *sectionBuilder) scatter() *figure {
	view := s.projection()
	var rows, centroids plotter.XYs
	var clusters []int32
	for i, c := range s.Sample.Clusters {
		if s.farRows[i] {
			continue
		}
		at := view.place(s.row(i))
		if s.dims == 1 {
			_, at.Y = math.Modf(float64(i) * math.Phi)
		}
		rows, clusters = append(rows, at), append(clusters, c)
	}
	var numbered markers
	for c, far := range s.farClusters {
		_, shown := slices.BinarySearch(s.shown, c)
		if far || !shown && s.k > maxCentroidDots {
			continue
		}
		at := view.place(s.centre(c))
		centroids = append(centroids, at)
		if shown {
			numbered = append(numbered, marker{at, s.tag(c).Colour, strconv.Itoa(int(s.tag(c).ID))})
		}
	}

	f := newFigure(view.x, view.y)
	s.addRows(f, rows, clusters)
	if len(s.shown) < s.k {
		f.plot.Add(dots{centroids, ink, 2.5})
	}
	f.plot.Add(numbered)
	f.fit(slices.Concat(rows, centroids))
	f.height = scatterHeight
	if s.dims == 1 {
		f.height, f.plot.Y.Tick.Marker = chartHeight, plot.ConstantTicks{}
	}
	f.Caption = s.scatterCaption(view)
	return f
}

// addRows draws each point in the colour of its cluster, the smaller the more there are.
func (s *sectionBuilder) addRows(f *figure, points plotter.XYs, clusters []int32) {
	byColour := make(map[rgb]plotter.XYs, len(clusterPalette))
	for i, point := range points {
		colour := s.tag(int(clusters[i])).Colour
		byColour[colour] = append(byColour[colour], point)
	}
	diameter := vg.Length(min(max(100/math.Sqrt(float64(len(points))), 2.8), 5.5))
	for _, colour := range clusterPalette {
		f.plot.Add(dots{byColour[colour], colour.withAlpha(0xc0), diameter})
	}
}

func (s *sectionBuilder) scatterCaption(view projection) string {
	var caption string
	n := len(s.Sample.Clusters)
	switch {
	case int64(n) < s.labelled && n > 0:
		caption = fmt.Sprintf("Coloured dots are a random sample of %s. ", countOf(n, "row"))
	case n > 0:
		caption = "Each coloured dot is a row. "
	}
	switch {
	case s.k > maxCentroidDots:
		caption += "Numbered rings are the centres of the clusters that are compared below. Colours repeat."
	case s.k > maxListed:
		caption += "Black dots are the clusters’ centres, and those that are compared below are numbered. Colours repeat."
	default:
		caption += "Numbered rings are the clusters’ centres."
	}
	if s.cosine() {
		caption += " Rows were given unit length first."
	}
	caption += view.caption
	var far []string
	rows, centres := countTrue(s.farRows), countTrue(s.farClusters)
	if rows > 0 {
		far = append(far, countOf(rows, "sampled row"))
	}
	if centres > 0 {
		far = append(far, countOf(centres, "centre"))
	}
	if len(far) > 0 {
		caption += " Too far out to draw: " + strings.Join(far, " and ") + "."
	}
	return caption
}

func countTrue(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}
