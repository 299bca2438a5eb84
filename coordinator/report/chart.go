package report

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Every chart has one width, at which its text can be read both across a phone and in half of a desktop page.
const (
	chartWidth  = 420
	chartHeight = 220
	laneHeight  = 18
)

// figure is a chart with its titles and caption. The axes' titles are HTML, where text of any length and script can wrap,
// so none of the user's text is in the drawing.
type figure struct {
	X, Y, Caption string

	plot   *plot.Plot
	height vg.Length
}

func newFigure(x, y string) *figure {
	p := plot.New()
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Width, axis.Padding = 0, 0
		axis.Tick.Length, axis.Tick.Color = 3, color.Transparent
		axis.Tick.Label.Font, axis.Tick.Label.Color = chartFont(13), muted
	}
	rule := draw.LineStyle{Color: faint, Width: 0.8}
	p.Add(&plotter.Grid{Vertical: rule, Horizontal: rule})
	return &figure{X: x, Y: y, plot: p, height: chartHeight}
}

// SVG draws the chart, as an element to go inside a page.
func (f *figure) SVG() (template.HTML, error) {
	canvas := vgsvg.New(chartWidth, f.height)
	f.plot.Draw(draw.Crop(draw.New(canvas), 1, -4, 0, -4))
	var document strings.Builder
	_, err := canvas.WriteTo(&document)
	if err != nil {
		return "", fmt.Errorf("draw a chart: %w", err)
	}
	_, element, _ := strings.Cut(document.String(), "<svg")
	return template.HTML("<svg" + element), nil //nolint:gosec // The drawing holds numbers and fixed words only.
}

func chartFont(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// fit sets both axes to hold the points.
func (f *figure) fit(points plotter.XYs) {
	left, right, bottom, top := plotter.XYRange(points)
	setRange(&f.plot.X, left, right, 0)
	setRange(&f.plot.Y, bottom, top, 0)
}

// setRange sets an axis to hold low to high with a margin, and puts ticks at round numbers at least finest apart.
// The library's own ticks are searched for anew at each of a dozen steps of drawing, and print every digit.
func setRange(axis *plot.Axis, low, high, finest float64) {
	margin := (high - low) / 25
	size := max(math.Abs(low), math.Abs(high))
	if margin <= max(size*1e-14, 1e-300) {
		margin = max(size/100, 1)
	}
	axis.Min, axis.Max = low-margin, high+margin

	width := axis.Max - axis.Min
	longest := max(len(numberToResolution(axis.Min, width/10)), len(numberToResolution(axis.Max, width/10)))
	step := max(roundUp(width/min(max(46/float64(longest), 4), 7)), finest)
	var ticks plot.ConstantTicks
	for i := math.Ceil(axis.Min / step); i*step <= axis.Max; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: numberToResolution(i*step, step)})
	}
	axis.Tick.Marker = ticks
}

// roundUp returns the least of 1, 2 and 5 times a power of ten that is at least v.
func roundUp(v float64) float64 {
	power := math.Pow10(magnitude(v))
	for _, digit := range []float64{1, 2, 5} {
		if digit*power >= v {
			return digit * power
		}
	}
	return 10 * power
}

// lanes makes the vertical axis a list that reads downwards: lane i is at −i.
func (f *figure) lanes(names []string) {
	ticks := make(plot.ConstantTicks, len(names))
	for i, name := range names {
		ticks[i] = plot.Tick{Value: -float64(i), Label: name}
	}
	f.plot.Y.Min, f.plot.Y.Max, f.plot.Y.Tick.Marker = 0.4-float64(len(names)), 0.6, ticks
	f.height = vg.Length(max(len(names)*laneHeight+30, min(len(names)*40+30, chartHeight)))
}

// curve draws a line through points whose x is a count, in rising order, and fits the axes to it.
func (f *figure) curve(points plotter.XYs) {
	const mostPoints, mostDots = chartWidth, 40
	var line plotter.XYs
	for run := range slices.Chunk(points[:len(points)-1], len(points)/mostPoints+1) {
		line = append(line, run[0])
	}
	line = append(line, points[len(points)-1])
	f.stroke(draw.LineStyle{Color: accent, Width: 1.8}, line...)
	if len(line) <= mostDots {
		f.plot.Add(dots{line, accent, 5.5})
	}
	f.fit(points)
	setRange(&f.plot.X, line[0].X, line[len(line)-1].X, 1)
}

func (f *figure) stroke(style draw.LineStyle, points ...plotter.XY) {
	f.plot.Add(&plotter.Line{XYs: points, LineStyle: style})
}

// dots is a plotter that draws all its points as one path of strokes with no length, which the style sheet's
// round caps turn into discs. That takes a tenth of the time and bytes of an element for each point.
type dots struct {
	points   plotter.XYs
	colour   color.Color
	diameter vg.Length
}

func (d dots) Plot(c draw.Canvas, p *plot.Plot) {
	if len(d.points) == 0 {
		return
	}
	x, y := p.Transforms(&c)
	snap := func(v vg.Length) vg.Length { return vg.Length(math.Round(2*v.Points()) / 2) }
	path := make(vg.Path, 0, 2*len(d.points))
	for _, point := range d.points {
		path.Move(vg.Point{X: snap(x(point.X)), Y: snap(y(point.Y))})
		path.Close()
	}
	c.SetLineStyle(draw.LineStyle{Color: d.colour, Width: d.diameter})
	c.Stroke(path)
}

// marker is a ring with a short text in it.
type marker struct {
	at     plotter.XY
	colour color.Color
	text   string
}

// markers is a plotter. A marker that would cover an earlier one is moved, and a line leads to its true place.
type markers []marker

func (all markers) Plot(c draw.Canvas, p *plot.Plot) {
	const radius, tries = 10, 80
	x, y := p.Transforms(&c)
	style := text.Style{Color: ink, Font: chartFont(12), XAlign: text.XCenter, YAlign: text.YBottom, Handler: p.TextHandler}
	type oval struct{ centre, halfLength vg.Point }
	placed := make([]oval, 0, len(all))
	for _, marker := range all {
		at := vg.Point{X: x(marker.at.X), Y: y(marker.at.Y)}
		ring := oval{at, vg.Point{X: max(style.Width(marker.text)/2-4, 0)}}
		covers := func(other oval) bool {
			gap := other.centre.Sub(ring.centre)
			return math.Abs(gap.Y.Points()) < 2*radius && max(gap.X, -gap.X) < 2*radius+ring.halfLength.X+other.halfLength.X
		}
		for i := 1.0; i < tries && slices.ContainsFunc(placed, covers); i++ {
			sin, cos := math.Sincos(2 * math.Pi * math.Phi * i) // Steps of the golden angle fill a spiral evenly.
			step := vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(vg.Length(radius * math.Sqrt(i+2)))
			if c.Contains(at.Add(step)) {
				ring.centre = at.Add(step)
			}
		}
		if ring.centre != at {
			c.StrokeLines(draw.LineStyle{Color: ink, Width: 0.8}, []vg.Point{at, ring.centre})
		}
		placed = append(placed, ring)
	}
	for i, ring := range placed {
		for _, layer := range []draw.LineStyle{{Color: all[i].colour, Width: 2 * radius}, {Color: color.White, Width: 1.55 * radius}} {
			c.StrokeLines(layer, []vg.Point{ring.centre.Sub(ring.halfLength), ring.centre.Add(ring.halfLength)})
		}
		c.FillText(style, ring.centre.Sub(vg.Point{Y: 5.5}), all[i].text)
	}
}
