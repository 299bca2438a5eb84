// Package result reads and writes what a job publishes: model.json, the centroids and the assignments.
// It may import dataset, store and fault.
package result

import (
	"time"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/feature"
	"github.com/kmeans/kmeans/shared/store"
)

// A result has FormatVersion, unless a kmeans that knows only that version would apply it wrongly. It then has
// ExtendedFormatVersion, the newest that this program reads.
const (
	FormatVersion         = 1
	ExtendedFormatVersion = 2
)

// Model is the contents of model.json. Slices by cluster are in the order of the centroids.
type Model struct {
	FormatVersion int       `json:"format_version"`
	Command       string    `json:"command"` // fit, predict or dedup
	Version       string    `json:"kmeans_version"`
	Fingerprint   string    `json:"fingerprint"`
	Finished      time.Time `json:"finished"`

	// The keys down to K are all that is read to order a series, so they stay short and stay first.

	// AsOf is a fit's place in its series. If the fit replaced another, FirstFinished is when the first one finished.
	AsOf          time.Time `json:"as_of,omitzero"`
	FirstFinished time.Time `json:"first_finished,omitzero"`
	// NextID is above every id that the series had used when this fit finished.
	NextID int32 `json:"next_id,omitempty"`

	K           int   `json:"k"`
	Rows        int64 `json:"rows"`
	RowsSkipped int64 `json:"rows_skipped"`
	// Missing counts the rows with a missing value, by column. Columns with none are left out.
	Missing []ColumnCount `json:"missing"`

	// Columns names the features: one list column if Vector is set, and otherwise one name a dimension.
	Columns []string  `json:"columns"`
	Vector  bool      `json:"vector"`
	Dims    int       `json:"dims"`
	IDs     []string  `json:"id_columns"`
	LeftOut []LeftOut `json:"left_out"`

	Iterations int     `json:"iterations"`
	Converged  bool    `json:"converged"`
	Inertia    float64 `json:"inertia"`
	// Clusters holds each centroid's id, in rising order. It is 0 to k-1 unless --previous left gaps.
	Clusters []int32 `json:"clusters"`
	Sizes    []int64 `json:"sizes"`
	// Radii holds each cluster's weighted root mean square Euclidean distance, in the space that was clustered.
	Radii []float64 `json:"radii"`
	// MaxSize is the cap on a cluster's rows or weight that a fit kept. Under a cap, a row's label is the cluster with
	// the least squared distance plus price, in the space that was clustered.
	MaxSize float64   `json:"max_size,omitempty"`
	Prices  []float64 `json:"prices,omitempty"`
	// Checksum ties the centroids file to this model. WriteCentroids sets it.
	Checksum string      `json:"centroids_crc32,omitempty"`
	History  []Iteration `json:"history"`

	Settings      Settings      `json:"settings"`
	Preprocessing Preprocessing `json:"preprocessing"`

	Choice   *Choice   `json:"choice_of_k,omitempty"`
	Outliers *Outliers `json:"outliers,omitempty"`
	Drift    *Drift    `json:"drift,omitempty"`
	Tree     *Tree     `json:"tree,omitempty"`

	Duplicates *Duplicates `json:"duplicates,omitempty"`

	// FittedIn is the folder of the result that predict applied.
	FittedIn   string      `json:"model,omitempty"`
	Baseline   *Baseline   `json:"baseline,omitempty"`
	InputDrift *InputDrift `json:"input_drift,omitempty"`
	// MaxDrift is the limit that the series is usually held to. A fit that was published beyond it was forced, and
	// keeps a copy of the last one that was not.
	MaxDrift     float64   `json:"max_drift,omitempty"`
	LastUnforced *Snapshot `json:"last_unforced,omitempty"`

	// Notes are hints for the user, such as a feature that holds nearly all the variance.
	Notes []string `json:"notes"`
	// Warnings holds what the process that finished the job logged as a warning.
	Warnings []string       `json:"warnings,omitempty"`
	Phases   []Phase        `json:"phases"`
	Inputs   []store.Object `json:"inputs"`
	// Tables records the snapshots that were read, and Today the date from which --where counted.
	Tables []dataset.Table `json:"tables,omitempty"`
	Today  string          `json:"today,omitempty"`
	// Files lists the result's other files, with locations relative to its folder.
	Files []store.Object `json:"files"`

	// Path is the result's absolute folder. It is printed, and never stored.
	Path string `json:"path,omitempty"`
}

// ColumnCount is a number of rows for one column.
type ColumnCount struct {
	Column string `json:"column"`
	Rows   int64  `json:"rows"`
}

// LeftOut is an input column that is not a feature.
type LeftOut struct {
	Column string `json:"column"`
	Reason string `json:"reason"`
}

// Iteration is one step of the fit.
type Iteration struct {
	// Shift is the summed squared movement of the centroids.
	Shift float64 `json:"shift"`
	// Refilled counts the clusters that were empty and took over a row.
	Refilled int `json:"refilled,omitempty"`
}

// Settings are the flags that affect the result.
type Settings struct {
	K          string   `json:"k"`
	Columns    []string `json:"columns,omitempty"`
	Exclude    []string `json:"exclude,omitempty"`
	ID         []string `json:"id,omitempty"`
	Keep       []string `json:"keep,omitempty"`
	Weights    string   `json:"weights,omitempty"`
	Scale      string   `json:"scale"`
	Metric     string   `json:"metric"`
	Missing    string   `json:"missing"`
	MaxSkipped float64  `json:"max_skipped"`
	Init       string   `json:"init"`
	Restarts   int      `json:"restarts"`
	MaxIter    int      `json:"max_iter"`
	Tol        float64  `json:"tol"`
	Seed       int64    `json:"seed"`
	Sample     int64    `json:"sample,omitempty"`
	Outliers   float64  `json:"outliers,omitempty"`
	Previous   string   `json:"previous,omitempty"`
	AsOf       string   `json:"as_of,omitempty"`
	Method     string   `json:"method"`
	Fuzziness  float64  `json:"fuzziness,omitempty"`
	Groups     int      `json:"groups,omitempty"`
	Format     string   `json:"format"`

	Categorical []string `json:"categorical,omitempty"`
	Log         []string `json:"log,omitempty"`

	// MaxSize is a number, or a multiple of the mean such as 1.2x.
	MaxSize string `json:"max_size,omitempty"`
	// Nearest is the number of nearest clusters to list for each row.
	Nearest int `json:"nearest,omitempty"`
	// Describe names the columns that describe the clusters, in place of the id and kept columns.
	Describe []string `json:"describe,omitempty"`

	ByCluster bool `json:"by_cluster,omitempty"`

	// Only dedup has a Similarity.
	Similarity float64 `json:"similarity,omitempty"`
	Prefer     string  `json:"prefer,omitempty"`
	Probes     int     `json:"probes,omitempty"`

	// NA lists more values that count as missing.
	NA []string `json:"na,omitempty"`

	// Snapshot and Where choose a part of the input.
	Snapshot string   `json:"snapshot,omitempty"`
	Where    []string `json:"where,omitempty"`

	// The dialect of CSV input.
	Header    string `json:"header,omitempty"`
	Delimiter string `json:"delimiter,omitempty"`
	Decimal   string `json:"decimal,omitempty"`
	Encoding  string `json:"encoding,omitempty"`
}

// Preprocessing takes a row from input units to the space that was clustered: Encoding makes the features,
// a missing one becomes Fill, each x becomes (x - Offset) * Scale, and with the cosine metric the row gets unit length.
// A slice has one value a dimension, or is empty if its step does not apply.
type Preprocessing struct {
	feature.Encoding
	Fill   []float64 `json:"fill,omitempty"`
	Offset []float64 `json:"offset,omitempty"`
	Scale  []float64 `json:"scale,omitempty"`
}

// Choice records a fit over a range of k.
type Choice struct {
	Candidates []Candidate `json:"candidates"`
	// Elbow is the k at which the inertia bends most, or 0 if the range is too short to bend.
	Elbow int `json:"elbow"`
	// SilhouetteRows is the number of rows on which the silhouettes were measured.
	SilhouetteRows int `json:"silhouette_rows"`
}

// Candidate scores one k. All three scores are 0 for k = 1, where they are not defined.
type Candidate struct {
	K                int     `json:"k"`
	Inertia          float64 `json:"inertia"`
	Silhouette       float64 `json:"silhouette"`
	DaviesBouldin    float64 `json:"davies_bouldin"`
	CalinskiHarabasz float64 `json:"calinski_harabasz"`
}

// Outliers is the rule by which rows are flagged, and how many it flagged.
type Outliers struct {
	// Threshold is the score that a flagged row exceeds.
	Threshold float64 `json:"threshold"`
	// Radii holds the divisor of the score, by cluster. It is 0 for a tiny cluster, whose rows are scored
	// against the nearest cluster that is not.
	Radii   []float64 `json:"radii"`
	Flagged int64     `json:"flagged"`
}

// Tree is Ward's tree over the centroids, and the groups cut from it.
type Tree struct {
	// Merges is in SciPy's linkage order: node i < k is the i-th centroid, and node k+i is Merges[i].
	Merges []Merge `json:"merges"`
	// Groups holds each cluster's group, numbered from 0 by falling size.
	Groups []int32 `json:"groups"`
}

// Merge joins two nodes of the tree.
type Merge struct {
	Left   int     `json:"left"`
	Right  int     `json:"right"`
	Height float64 `json:"height"`
	Rows   int64   `json:"rows"`
}

// Phase is the time spent in one part of the job, by the process that finished it.
type Phase struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// Numbers names the input columns that are features as numbers, or as a vector. The indicators' names follow them.
func (m *Model) Numbers() []string { return m.Columns[:len(m.Columns)-m.Preprocessing.Indicators()] }
