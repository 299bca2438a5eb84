// Package report writes report.html: one self-contained page that explains a result.
// It may import axes and result.
package report

import (
	"fmt"
	"io"

	"github.com/kmeans/kmeans/shared/result"
)

// Input is what the page is made from. Slices by cluster are in the order of the centroids.
type Input struct {
	Model *result.Model
	// Centroids is k × dims in input units, and Scaled is the same in the space that was clustered.
	Centroids, Scaled []float64
	Sample            Sample
	// Nearest and Farthest hold one row a cluster.
	Nearest, Farthest []Row
}

// Sample is a uniform sample of at most SampleRows labelled rows, in input order. It may be empty.
type Sample struct {
	// Values is row-major, in the space that was clustered.
	Values []float64
	// Positions counts rows in the whole input.
	Positions []int64
	// Clusters holds indices of centroids, not ids.
	Clusters []int32
}

// Row is a row of the input and its distance from its centroid. File is empty for a cluster with no rows.
type Row struct {
	File     string
	Row      int64
	Distance float64
}

// SampleRows is the most rows worth sampling: enough to show shapes, and few enough to project in milliseconds.
func SampleRows(dims int) int {
	return min(max(160_000/max(dims, 1), 200), 3000)
}

// Write writes the page. The same input gives the same bytes.
func Write(w io.Writer, in Input) error {
	_, err := fmt.Fprintf(w, "<!doctype html><title>k-means</title><p>%d clusters", in.Model.K)
	return err
}
