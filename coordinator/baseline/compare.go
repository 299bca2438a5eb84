package baseline

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/kmeans/kmeans/shared/result"
)

// The indices of result.DeviationShares.
const (
	half = iota
	threeQuarters
	nineTenths
	nearlyAll
)

const (
	// normalNineTenths is the distance from its median within which 90% of a normal distribution lies, in standard
	// deviations. The distance for half of the rows would not do as a spread: it is that of one cluster, if that
	// has most rows, and the median jumps to the next cluster as their sizes change.
	normalNineTenths = 1.645

	// Smaller samples say too little of a median, and of a spread.
	fewestForMedian, fewestForSpread = 5, 20
	// A feature that has one value in most rows may have no other in the next sample, by chance alone. Its spread is
	// reliable once this many sampled rows have other values.
	fewestVarying = 30
)

// Comparison says how an input differs from an earlier one.
type Comparison struct {
	rows, earlierRows int64
	isBatch           bool
	changes           []change
}

// change is what became of one feature.
type change struct {
	name         string
	earlier, now summary
	// shift is the movement of the median in earlier spreads, and ratio is the new spread over the earlier.
	// Where they cannot be measured they are 0 and 1.
	shift, ratio    float64
	ratioIsReliable bool
}

// summary is one feature's part of a baseline.
type summary struct {
	median, quarterWidth float64
	deviations           [len(result.DeviationShares)]float64
}

func summarize(b *result.Baseline, j int) summary {
	s := summary{median: b.Medians[j], quarterWidth: b.QuarterWidths[j]}
	for level := range s.deviations {
		s.deviations[level] = b.Deviations[level][j]
	}
	return s
}

func (s summary) spread() float64 { return s.deviations[nineTenths] / normalNineTenths }

// Pair names a feature, and gives its dimension in each of two baselines.
type Pair struct {
	Name         string
	Earlier, Now int
}

// Compare compares the paired features and the numbers of rows. Either baseline may be nil.
func Compare(earlier, now *result.Baseline, features []Pair, earlierRows, rows int64) Comparison {
	c := Comparison{rows: rows, earlierRows: earlierRows}
	if earlier == nil || now == nil || min(earlier.SampleRows, now.SampleRows) < fewestForMedian {
		return c
	}
	sampleRows := min(earlier.SampleRows, now.SampleRows)
	for _, feature := range features {
		changed := change{name: feature.Name, earlier: summarize(earlier, feature.Earlier), now: summarize(now, feature.Now), ratio: 1}
		if changed.earlier.spread() > 0 {
			changed.shift = min(changed.movement()/changed.earlier.spread(), math.MaxFloat64)
		}
		if changed.earlier.spread() > 0 && sampleRows >= fewestForSpread {
			changed.ratio, changed.ratioIsReliable = spreadRatio(changed.earlier, changed.now, sampleRows)
		}
		c.changes = append(c.changes, changed)
	}
	return c
}

func (c change) movement() float64 { return math.Abs(c.now.median - c.earlier.median) }

// spreadRatio returns the least change among the measures of spread. A change of units scales them all. A cluster
// that appears, or grows past one of the shares, makes only some of them jump.
func spreadRatio(earlier, now summary, sampleRows int) (ratio float64, isReliable bool) {
	first := slices.IndexFunc(earlier.deviations[:], func(deviation float64) bool { return deviation > 0 })
	last := nearlyAll
	if first == half {
		last = nineTenths // which wild rows cannot reach
	}
	lowest, highest := math.MaxFloat64, 0.0
	if earlier.quarterWidth > 0 {
		lowest = min(now.quarterWidth/earlier.quarterWidth, lowest)
		highest = lowest
	}
	for level := first; level <= last; level++ {
		ratio := now.deviations[level] / earlier.deviations[level]
		lowest, highest = min(lowest, ratio), max(highest, ratio)
	}
	isReliable = first == half || (1-result.DeviationShares[first])*float64(sampleRows) >= fewestVarying
	return min(max(1, lowest), highest), isReliable
}

// fold is the factor by which the spread grew or shrank.
func (c change) fold() float64 { return max(c.ratio, 1/c.ratio) }

// Breaches describes each way in which the input has drifted beyond a limit, which may be +Inf.
func (c Comparison) Breaches(limit float64) (breaches []string) {
	if math.IsInf(limit, 1) {
		return nil
	}
	if !c.isBatch && float64(c.rows)*limit <= float64(c.earlierRows) {
		breaches = append(breaches, fmt.Sprintf("the rows have fallen from %s to %s", humanize.Comma(c.earlierRows), humanize.Comma(c.rows)))
	}
	for _, changed := range c.changes {
		switch {
		case changed.shift > limit:
			breaches = append(breaches, fmt.Sprintf("%s, by %.3g of its earlier spreads", changed.describeMedian(), changed.shift))
		case changed.ratioIsReliable && changed.fold() >= limit:
			breaches = append(breaches, changed.describeSpread())
		}
	}
	return breaches
}

// Doubts describes the changes that may be beyond a limit, in features that varied too little to tell.
func (c Comparison) Doubts(limit float64) (doubts []string) {
	for _, changed := range c.changes {
		hadNoSpread := changed.earlier.spread() == 0
		switch {
		case hadNoSpread && !isRounding(changed.movement(), changed.earlier.median):
			doubts = append(doubts, changed.describeMedian()+", and it had no spread to measure that by")
		case hadNoSpread && changed.now.deviations[half] > 0:
			doubts = append(doubts, fmt.Sprintf("%q was %.4g in nearly every row, and now varies", changed.name, changed.earlier.median))
		case !changed.ratioIsReliable && changed.fold() >= limit:
			doubts = append(doubts, changed.describeSpread()+", though few of its rows varied")
		}
	}
	return doubts
}

func (c change) describeMedian() string {
	return fmt.Sprintf("the median of %q has moved from %.4g to %.4g", c.name, c.earlier.median, c.now.median)
}

func (c change) describeSpread() string {
	switch {
	case c.ratio == 0:
		return fmt.Sprintf("%q is now %.4g in nearly every row", c.name, c.now.median)
	case c.ratio < 1:
		return fmt.Sprintf("the spread of %q has shrunk %.3g-fold", c.name, c.fold())
	}
	return fmt.Sprintf("the spread of %q has grown %.3g-fold", c.name, c.fold())
}

// Record returns the greatest changes, for model.json.
func (c Comparison) Record() *result.InputDrift {
	record := &result.InputDrift{RowRatio: float64(c.rows) / float64(max(c.earlierRows, 1))}
	var greatestFold float64
	for _, changed := range c.changes {
		if changed.earlier.spread() > 0 && (record.Shift == nil || changed.shift > record.Shift.Value) {
			record.Shift = &result.FeatureDrift{Feature: changed.name, Value: changed.shift}
		}
		if changed.ratioIsReliable && changed.fold() > greatestFold {
			greatestFold = changed.fold()
			record.Spread = &result.FeatureDrift{Feature: changed.name, Value: changed.ratio}
		}
	}
	return record
}

// OfBatch returns the comparison for a batch that is only labelled, which may have any number of rows.
func (c Comparison) OfBatch() Comparison {
	c.isBatch = true
	return c
}
