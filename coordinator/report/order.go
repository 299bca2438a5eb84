package report

import (
	"fmt"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// order shows where in the input each cluster's rows lie.
func (s *sectionBuilder) order() *figure {
	sample := s.Sample
	if s.k < 2 || len(sample.Clusters) < 2 {
		return nil
	}
	f := newFigure("Position in the input, in rows", "")
	if s.k <= maxListed {
		s.addLanes(f)
	} else {
		points := make(plotter.XYs, len(sample.Clusters))
		for i, c := range sample.Clusters {
			points[i] = plotter.XY{X: float64(sample.Positions[i]), Y: float64(s.Model.Clusters[c])}
		}
		f.Y = "Cluster"
		s.addRows(f, points, sample.Clusters)
		setRange(&f.plot.Y, 0, float64(s.Model.Clusters[s.k-1]), 1)
	}
	setRange(&f.plot.X, -0.5, float64(s.Model.Rows)-0.5, 1)

	var repeats int64
	for i, c := range sample.Clusters[1:] {
		if c == sample.Clusters[i] {
			repeats++
		}
	}
	var expected float64
	for _, size := range s.Model.Sizes {
		expected += ratio(size, s.labelled) * ratio(size-1, s.labelled-1)
	}
	f.Caption = fmt.Sprintf("Each mark is a row of the sample, which shares a cluster with the one before it %s of the time; "+
		"in shuffled rows that would be %s.", percent(ratio(repeats, int64(len(sample.Clusters)-1))), percent(expected))
	return f
}

func (s *sectionBuilder) addLanes(f *figure) {
	positions := make([][]int64, s.k)
	for i, c := range s.Sample.Clusters {
		positions[c] = append(positions[c], s.Sample.Positions[i])
	}
	names := make([]string, s.k)
	for c := range names {
		names[c] = s.clusterName(c)
		f.plot.Add(lane{-float64(c), positions[c], ratio(s.labelled, int64(len(s.Sample.Positions))), s.tag(c).Colour})
	}
	f.lanes(names)
}

// lane is a plotter that draws a bar at each of its rising positions. Bars that touch become one.
type lane struct {
	y         float64
	positions []int64
	rows      float64 // how many a bar stands for
	colour    rgb
}

func (l lane) Plot(c draw.Canvas, p *plot.Plot) {
	const halfHeight = 0.36
	x, y := p.Transforms(&c)
	barWidth := vg.Length(math.Ceil((x(l.rows) - x(0)).Points()))
	left := func(i int) vg.Length { return vg.Length(math.Floor(x(float64(l.positions[i]) - l.rows/2).Points())) }
	bottom, top := vg.Length(math.Round(y(l.y-halfHeight).Points())), vg.Length(math.Round(y(l.y+halfHeight).Points()))
	var path vg.Path
	for i := 0; i < len(l.positions); {
		bar := vg.Rectangle{Min: vg.Point{X: left(i), Y: bottom}, Max: vg.Point{X: left(i), Y: top}}
		for ; i < len(l.positions) && left(i) <= bar.Max.X; i++ {
			bar.Max.X = left(i) + barWidth
		}
		path = append(path, bar.Path()...)
	}
	c.SetColor(l.colour)
	c.Fill(path)
}
