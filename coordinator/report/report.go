// Package report writes report.html: one self-contained page that explains a result.
// The page has no script and makes no request. It may import axes and result.
package report

import (
	"bufio"
	"embed"
	"fmt"
	"html/template"
	"io"

	"github.com/kmeans/kmeans/shared/result"
)

// Input is what the page is made from. Slices by cluster are in the order of the centroids.
type Input struct {
	Model *result.Model
	// Scaled is the centroids, k × dims, in the space that was clustered.
	Scaled []float64
	Sample Sample
	// Nearest and Farthest hold one row a cluster.
	Nearest, Farthest []Row
	// Descriptions says what some columns hold in each cluster.
	Descriptions []result.Description
}

// Sample is a uniform sample of at most SampleRows labelled rows, in input order. It may be empty.
type Sample struct {
	// Values is row-major, in the space that was clustered.
	Values []float64
	// Positions counts rows in the whole input.
	Positions []int64
	// Clusters holds indices of centroids, not ids.
	Clusters []int32
	// Weights may be nil, if every row has weight 1.
	Weights []float64
}

// Row is a row of the input and its distance from its centroid. File is empty for a cluster with no rows.
type Row struct {
	File     string
	Row      int64
	Distance float64
}

// SampleRows is the most rows worth sampling: enough to show shapes, and few enough to project in milliseconds.
func SampleRows(dims int) int {
	return min(max(120_000/max(dims, 1), 200), 2500)
}

//go:embed page.html page.css
var templates embed.FS

// page is what the template shows. A section that has nothing to say is nil.
type page struct {
	Headline    headline
	Scatter     *figure
	Sizes       sizes
	Described   *descriptions
	Profiles    *profiles
	Groups      *groups
	Choice      *choice
	Order       *figure
	Convergence *convergence
	Drift       *drift
	Extremes    *extremes
	Outliers    *outliers
	Skipped     *skipped
	Columns     columns
	Settings    []fact
}

// Write writes the page. The same input gives the same bytes.
func Write(w io.Writer, in Input) error {
	layout, err := template.ParseFS(templates, "page.html", "page.css")
	if err != nil {
		return fmt.Errorf("parse the report's template: %w", err)
	}
	s := newSectionBuilder(in)
	out := bufio.NewWriter(w)
	err = layout.Execute(out, page{
		Headline:    s.headline(),
		Scatter:     s.scatter(),
		Sizes:       s.sizes(),
		Described:   s.descriptions(),
		Profiles:    s.profiles(),
		Groups:      s.groups(),
		Choice:      s.choice(),
		Order:       s.order(),
		Convergence: s.convergence(),
		Drift:       s.drift(),
		Extremes:    s.extremes(),
		Outliers:    s.outliers(),
		Skipped:     s.skipped(),
		Columns:     s.columns(),
		Settings:    s.settings(),
	})
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return out.Flush()
}
