package result

import "github.com/kmeans/kmeans/shared/rawslice"

// Drift compares this result with the one before it in a series.
type Drift struct {
	Previous string   `json:"previous"`
	Changes  []Change `json:"clusters"`
	// Vanished remembers the ids that have no cluster now, so that one that returns gets its id back.
	Vanished []Vanished `json:"vanished,omitempty"`
}

// The values of Change.Status.
const (
	Kept     = "kept"
	New      = "new"
	Returned = "returned"
)

// Change is what became of one cluster.
type Change struct {
	Cluster int32  `json:"cluster"`
	Status  string `json:"status"` // Kept, New or Returned
	// Moved is the Euclidean distance from its earlier centroid, in the space that was clustered.
	Moved      float64 `json:"moved"`
	SizeBefore int64   `json:"size_before"`
	SizeChange int64   `json:"size_change"`
	// Home is set while the cluster holds other, distant groups too.
	Home *Home `json:"home,omitempty"`
}

// Home is an id's cluster as it last stood alone.
type Home struct {
	Centroid []float64 `json:"centroid"` // in input units
	Radius   float64   `json:"radius"`
}

// Vanished is an id without a cluster.
type Vanished struct {
	Cluster int32 `json:"cluster"`
	Size    int64 `json:"size"`
	Home
	// Runs counts the runs for which it has been absent, this one included.
	Runs int `json:"runs"`
}

// Baseline is a robust description of the input, from a sample of its rows. Its lists have one value a dimension,
// in input units.
type Baseline struct {
	SampleRows int       `json:"sample_rows"`
	Medians    []float64 `json:"medians"`
	// Deviations has a list for each of DeviationShares: the distance from the median within which that share of
	// the rows lies.
	Deviations [len(DeviationShares)][]float64 `json:"deviations"`
	// QuarterWidths is the width of the narrowest range that holds a quarter of the rows.
	QuarterWidths []float64 `json:"quarter_widths"`
}

// DeviationShares are the shares of the rows at which a Baseline measures spread.
var DeviationShares = [...]float64{0.5, 0.75, 0.9, 0.99}

// InputDrift says how far the rows lie from those of an earlier result.
type InputDrift struct {
	// RowRatio is the number of labelled rows over the earlier number.
	RowRatio float64 `json:"row_ratio"`
	// Shift is the farthest that a feature's median has moved, in its earlier spreads. Spread is the greatest change
	// of a feature's spread, as the new over the earlier. Each is absent if no feature could be compared.
	Shift  *FeatureDrift `json:"shift,omitempty"`
	Spread *FeatureDrift `json:"spread,omitempty"`
}

// FeatureDrift is one measure of one feature's drift.
type FeatureDrift struct {
	Feature string  `json:"feature"`
	Value   float64 `json:"value"`
}

// Snapshot is a result's model and its centroids, which are row-major and in input units.
type Snapshot struct {
	// Folder is absolute.
	Folder    string                  `json:"folder"`
	Model     *Model                  `json:"model"`
	Centroids rawslice.Slice[float64] `json:"centroids"`
}

// Essentials returns a copy of the snapshot without the long lists that no later run of a series reads.
func (s *Snapshot) Essentials() *Snapshot {
	m := *s.Model
	m.Inputs, m.Files, m.History, m.Phases, m.Notes, m.Warnings = nil, nil, nil, nil, nil, nil
	m.Choice, m.Outliers, m.Tree = nil, nil, nil
	return &Snapshot{s.Folder, &m, s.Centroids}
}
