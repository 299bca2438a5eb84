package result

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// checks keeps the first rule that a model breaks.
type checks struct{ err error }

func (c *checks) require(ok bool, format string, args ...any) {
	if !ok && c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func (c *checks) length(key string, got, want int) {
	c.require(got == want, "%s has %d values, not %d", key, got, want)
}

func (c *checks) oneOf(key, got string, allowed ...string) {
	c.require(slices.Contains(allowed, got), "%s is %q, not one of %q", key, got, allowed)
}

func amounts[T int32 | int64 | float64](c *checks, key string, values []T, want int) {
	c.length(key, len(values), want)
	c.require(len(values) == 0 || slices.Min(values) >= 0, "%s has a negative value", key)
}

// validate checks whatever later code indexes by, allocates by or switches on.
func (m *Model) validate() error {
	var c checks
	c.oneOf("command", m.Command, "fit", "predict", "dedup")
	c.require(m.K >= 1, "k is %d", m.K)
	c.require(m.Dims >= 1, "dims is %d", m.Dims)
	c.require(m.Rows >= 0 && m.RowsSkipped >= 0, "rows or rows_skipped is negative")
	c.require(m.Iterations >= 0 && m.Inertia >= 0, "iterations or inertia is negative")
	if m.Vector {
		c.length("columns", len(m.Columns), 1)
	} else {
		c.length("columns", len(m.Columns), m.Dims)
	}
	c.require(m.Preprocessing.Fits(m.Dims), "preprocessing.log or preprocessing.categories does not fit dims")
	c.require(!m.Vector || len(m.Preprocessing.Categories) == 0, "a vector has preprocessing.categories")
	amounts(&c, "clusters", m.Clusters, m.K)
	for i := 1; i < len(m.Clusters); i++ {
		c.require(m.Clusters[i-1] < m.Clusters[i], "clusters is not in rising order")
	}
	amounts(&c, "sizes", m.Sizes, m.K)
	amounts(&c, "radii", m.Radii, m.K)
	if m.Settings.MaxSize != "" {
		amounts(&c, "prices", m.Prices, m.K)
	} else {
		c.length("prices", len(m.Prices), 0)
	}
	for _, step := range [][]float64{m.Preprocessing.Fill, m.Preprocessing.Offset, m.Preprocessing.Scale} {
		if len(step) > 0 {
			c.length("a list in preprocessing", len(step), m.Dims)
		}
	}
	for _, file := range m.Files {
		// These are the files that --overwrite deletes.
		c.require(fs.ValidPath(file.Location) && file.Location != ".", "file %q is outside the result", file.Location)
	}
	m.Settings.validate(&c)
	if m.Outliers != nil {
		amounts(&c, "outliers.radii", m.Outliers.Radii, m.K)
	}
	if m.Choice != nil {
		for _, candidate := range m.Choice.Candidates {
			c.require(candidate.K >= 1, "choice_of_k has a k of %d", candidate.K)
		}
	}
	if m.Drift != nil {
		m.Drift.validate(&c, m)
	}
	c.require(m.NextID >= 0 && m.MaxDrift >= 0, "next_id or max_drift is negative")
	if m.Baseline != nil {
		m.Baseline.validate(&c, m.Dims)
	}
	if m.LastUnforced != nil {
		err := m.LastUnforced.Validate()
		c.require(err == nil, "last_unforced: %w", err)
	}
	if m.Tree != nil && c.err == nil {
		m.Tree.validate(&c, m.K)
	}
	return c.err
}

func (s *Settings) validate(c *checks) {
	c.oneOf("settings.scale", s.Scale, "none", "standard", "minmax")
	c.oneOf("settings.metric", s.Metric, "euclidean", "cosine")
	c.oneOf("settings.missing", s.Missing, "skip", "mean", "error")
	c.oneOf("settings.method", s.Method, "kmeans", "fuzzy")
	c.oneOf("settings.format", s.Format, Parquet, CSV)
	c.require(s.Method != "fuzzy" || s.Fuzziness > 1, "settings.fuzziness is not above 1")
	c.require(s.MaxSkipped >= 0 && s.MaxSkipped <= 1, "settings.max_skipped is not a share")
	c.require(s.Outliers >= 0 && s.Outliers <= 1, "settings.outliers is not a share")
	c.require(s.Groups >= 0, "settings.groups is negative")
}

func (d *Drift) validate(c *checks, m *Model) {
	c.length("drift.clusters", len(d.Changes), m.K)
	for _, change := range d.Changes {
		c.require(change.Cluster >= 0, "drift.clusters has a negative id")
		if change.Home != nil {
			c.length("a home in drift.clusters", len(change.Home.Centroid), m.Dims)
		}
	}
	seen := make(map[int32]bool)
	for _, gone := range d.Vanished {
		_, present := slices.BinarySearch(m.Clusters, gone.Cluster)
		c.require(gone.Cluster >= 0 && !present && !seen[gone.Cluster], "drift.vanished cannot hold id %d", gone.Cluster)
		c.length("a centroid in drift.vanished", len(gone.Centroid), m.Dims)
		seen[gone.Cluster] = true
	}
}

func (b *Baseline) validate(c *checks, dims int) {
	c.length("baseline.medians", len(b.Medians), dims)
	amounts(c, "baseline.quarter_widths", b.QuarterWidths, dims)
	for _, deviations := range b.Deviations {
		amounts(c, "a list in baseline.deviations", deviations, dims)
	}
}

// Validate checks a snapshot that was stored inside another file.
func (s *Snapshot) Validate() error {
	if s.Model == nil {
		return errors.New("it has no model")
	}
	c := checks{s.Model.validate()}
	c.length("centroids", len(s.Centroids), s.Model.K*s.Model.Dims)
	return c.err
}

func (t *Tree) validate(c *checks, k int) {
	c.length("tree.merges", len(t.Merges), k-1)
	amounts(c, "tree.groups", t.Groups, k)
	c.require(len(t.Groups) == 0 || int(slices.Max(t.Groups)) < k, "tree.groups has more groups than clusters")
	joined := make(map[int]bool)
	for i, merge := range t.Merges {
		for _, node := range []int{merge.Left, merge.Right} {
			c.require(node >= 0 && node < k+i && !joined[node], "merge %d of the tree cannot join node %d", i, node)
			joined[node] = true
		}
	}
}
