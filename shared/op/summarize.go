package op

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
)

// Summarize is the part of Label that says what some columns hold in each cluster.
//
// What it keeps of a cluster is bounded, and does not depend on who saw which rows: the rows nearest to the centroid,
// exact sums, and a count of each value. If a cluster has too many distinct values to count, its shares come from
// the rows with the lowest hashes, which are a uniform sample.
type Summarize struct {
	Columns []dataset.Described
	// Bytes is about the room for all the clusters together. It decides how much is kept of each.
	Bytes int
}

// Summaries is the result of Summarize.
type Summaries struct {
	// Clusters is empty if no column has examples.
	Clusters []ClusterSummary
	// Numbers has two sums for each column that has a mean: of its values, and of 1 for each value.
	Numbers exact.Sums
}

// ClusterSummary is what is kept of the text of one cluster's rows.
type ClusterSummary struct {
	_ struct{} `cbor:",toarray"`
	// Typical is ranked by distance, and has a value for each column with examples. Sample is ranked by hash, and has
	// one for each column with shares.
	Typical, Sample []RankedRow
	// Counts is empty, or has an entry for each column with shares.
	Counts []ValueTally
}

// RankedRow is a row's values as text. An empty one is missing.
type RankedRow struct {
	_        struct{} `cbor:",toarray"`
	Rank     float64
	Position int64
	Values   []string
}

func compareRanks(a, b RankedRow) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Position, b.Position))
}

// keepBest sorts rows, and drops all but the first few.
func keepBest(rows []RankedRow, count int) []RankedRow {
	slices.SortFunc(rows, compareRanks)
	return slices.Delete(rows, min(count, len(rows)), len(rows))
}

// ValueTally counts the rows that have each value, until there are too many values. A part of a cluster never has
// more values than the whole, so whether that happens does not depend on the order of the rows.
type ValueTally struct {
	_       struct{} `cbor:",toarray"`
	Rows    map[string]int64
	TooMany bool
}

func (t *ValueTally) add(value string, rows int64, mostValues int) {
	if t.TooMany {
		return
	}
	if t.Rows == nil {
		t.Rows = map[string]int64{}
	}
	t.Rows[value] += rows
	if len(t.Rows) > mostValues {
		*t = ValueTally{TooMany: true}
	}
}

// summaryShape is what a Summarize keeps for each of a number of clusters.
type summaryShape struct {
	k int
	// quoted is the columns with examples, counted those of them with shares, and averaged those with means.
	quoted, counted, averaged []dataset.Described
	// typicalRows is the number of examples, and quoteBytes the length to which they are cut.
	typicalRows, quoteBytes int
	// values is the most distinct values that are counted, and also the number of rows in the sample.
	values int
}

const (
	// shortQuoteBytes holds any number, time or UUID.
	shortQuoteBytes, longestQuoteBytes = 48, 1000
	// valueBytes is the memory for one value in a ValueTally and one in a sample.
	valueBytes = 256
)

// MostColumns is the number of columns for which there is room with so many clusters.
func (s *Summarize) MostColumns(k int) int {
	const leastBytes, fewest, most = 128, 2, 1024
	return min(max(s.Bytes/leastBytes/k, fewest), most)
}

func (s *Summarize) shape(k int) summaryShape {
	const usualRows, fewestValues, mostValues = 3, 4, 2048
	shape := summaryShape{k: k, typicalRows: usualRows}
	for _, column := range s.Columns[:min(len(s.Columns), s.MostColumns(k))] {
		switch column.By {
		case dataset.Mean:
			shape.averaged = append(shape.averaged, column)
		case dataset.Shares:
			shape.counted = append(shape.counted, column)
			fallthrough
		case dataset.Examples:
			shape.quoted = append(shape.quoted, column)
		}
	}
	roomForQuotes := s.Bytes / 4 / (k * max(len(shape.quoted), 1))
	if roomForQuotes < usualRows*shortQuoteBytes {
		shape.typicalRows = 1
	}
	shape.quoteBytes = min(max(roomForQuotes/shape.typicalRows, shortQuoteBytes), longestQuoteBytes)
	shape.values = min(s.Bytes/valueBytes/(k*max(len(shape.counted), 1)), mostValues)
	if shape.values < fewestValues {
		shape.counted = nil
	}
	return shape
}

func (s *Summarize) valid(job *pass.Job) bool {
	return !slices.ContainsFunc(s.Columns, func(c dataset.Described) bool { return !slices.Contains(job.Plan.Described, c) })
}

// ResultBytes is about the most memory that Summaries of so many clusters and rows take.
func (s *Summarize) ResultBytes(k int, rows int64) int64 {
	const clusterBytes, rowBytes, stringBytes = 72, 40, 16
	shape := s.shape(k)
	bytes := adderBytes(k, 2*len(shape.averaged))
	if len(shape.quoted) == 0 {
		return bytes
	}
	typicalBytes := rowBytes
	for _, column := range shape.quoted {
		typicalBytes += stringBytes + shortQuoteBytes
		if column.MayBeLong {
			typicalBytes += shape.quoteBytes - shortQuoteBytes
		}
	}
	bytes += int64(k*clusterBytes) + min(rows, int64(k*shape.typicalRows))*int64(typicalBytes)
	return bytes + min(rows, int64(k*shape.values))*int64(len(shape.counted)*valueBytes)
}

// memory counts the result and its encoding, and what a thread gathers.
func (s *Summarize) memory(job *pass.Job) pass.Memory {
	shape := s.shape(job.K)
	memory := pass.Memory{Shared: 3 * s.ResultBytes(job.K, job.Plan.Rows) / 2, PerThread: adderBytes(job.K, 2*len(shape.averaged))}
	if len(shape.quoted) > 0 {
		memory.PerThread += cutoffBytes * int64(job.K)
	}
	if len(shape.counted) > 0 {
		memory.PerThread += cutoffBytes*int64(job.K) + mostPendingValues*valueBytes/2
	}
	return memory
}

func (shape *summaryShape) fits(part *Summaries) bool {
	hasWidth := func(rows []RankedRow, width int) bool {
		return !slices.ContainsFunc(rows, func(row RankedRow) bool { return len(row.Values) != width })
	}
	misfit := func(c ClusterSummary) bool {
		return !hasWidth(c.Typical, len(shape.quoted)) || !hasWidth(c.Sample, len(shape.counted)) || !pass.AbsentOr(len(shape.counted), len(c.Counts))
	}
	return pass.AbsentOr(shape.k, len(part.Clusters)) && !slices.ContainsFunc(part.Clusters, misfit) &&
		part.Numbers.Within(shape.k, 2*len(shape.averaged))
}

func (s *Summarize) merge(total, part *Summaries, k int) error {
	shape := s.shape(k)
	if !shape.fits(part) {
		return pass.ErrShape
	}
	err := combine(&total.Clusters, part.Clusters, func(a, b ClusterSummary) ClusterSummary {
		a.Typical = keepBest(append(a.Typical, b.Typical...), shape.typicalRows)
		a.Sample = keepBest(append(a.Sample, b.Sample...), shape.values)
		_ = combine(&a.Counts, b.Counts, shape.mergeTallies) // Their lengths have been checked.
		return a
	})
	if err != nil {
		return err
	}
	return total.Numbers.Add(&part.Numbers)
}

func (shape *summaryShape) mergeTallies(a, b ValueTally) ValueTally {
	if b.TooMany {
		return b
	}
	for value, rows := range b.Rows {
		a.add(value, rows, shape.values)
	}
	return a
}

// Descriptions turns the summaries of all the rows into what is published.
func (s *Summarize) Descriptions(summaries *Summaries, k int) []result.Description {
	shape := s.shape(k)
	clusters := summaries.Clusters
	if len(clusters) == 0 && len(shape.quoted) > 0 {
		clusters = make([]ClusterSummary, k)
	}
	var descriptions []result.Description
	for _, column := range s.Columns[:min(len(s.Columns), s.MostColumns(k))] {
		description := result.Description{Column: column.Name}
		quoted, counted, averaged := slices.Index(shape.quoted, column), slices.Index(shape.counted, column), slices.Index(shape.averaged, column)
		for c := range k {
			if quoted >= 0 {
				description.Typical = append(description.Typical, columnOf(clusters[c].Typical, quoted))
			}
			if counted >= 0 {
				shares, rows := clusters[c].shares(counted)
				description.Shares, description.Counted = append(description.Shares, shares), append(description.Counted, rows)
			}
			if averaged >= 0 {
				sum, count := summaries.Numbers.Value(int32(c), 2*averaged), summaries.Numbers.Value(int32(c), 2*averaged+1)
				description.Means = append(description.Means, sum.Over(count)) // 0 ÷ 0 is NaN.
			}
		}
		descriptions = append(descriptions, description)
	}
	return descriptions
}

func columnOf(rows []RankedRow, column int) []string {
	values := make([]string, len(rows))
	for i, row := range rows {
		values[i] = row.Values[column]
	}
	return values
}

// shares returns the most frequent values of a column, and the number of rows among which they were counted.
// A value that was seen only once is no category, and is left out.
func (c *ClusterSummary) shares(column int) (shares []result.Share, counted int64) {
	const mostListed = 10
	if len(c.Counts) == 0 {
		return nil, 0
	}
	counts := c.Counts[column].Rows
	if c.Counts[column].TooMany {
		counts = map[string]int64{}
		for _, value := range columnOf(c.Sample, column) {
			counts[value]++
		}
	}
	for _, rows := range counts {
		counted += rows
	}
	values := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	for _, value := range values[:min(len(values), mostListed)] {
		if counts[value] > 1 {
			shares = append(shares, result.Share{Value: withoutHash(value), Share: float64(counts[value]) / float64(counted)})
		}
	}
	return shares, counted
}
