package pass

import (
	"errors"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
)

// MaxK is the most clusters that a job may have.
const MaxK = 1 << 20

// ErrMalformed refuses a job or a request that no coordinator would send.
var ErrMalformed = errors.New("malformed request")

// Validate checks what the kernels take on trust.
func (j *Job) Validate() error {
	if j.Plan == nil || !j.Plan.Consistent() || j.K < 1 || j.K > MaxK {
		return ErrMalformed
	}
	return nil
}

// Validate checks that the request fits the job.
func (r *Request) Validate(job *Job) error {
	dims := job.Plan.Dims
	k := len(r.Centroids) / dims
	valid := r.asksOnce() && len(r.Centroids) == k*dims && k <= job.K &&
		allFinite(r.Centroids, r.Space.Fill, r.Space.Offset, r.Space.Scale, r.Space.Centre) &&
		absentOr(dims, len(r.Space.Fill), len(r.Space.Offset), len(r.Space.Scale), len(r.Space.Centre)) &&
		absentOr(k, len(r.Ranks)) && isPermutation(r.Ranks) &&
		(r.Sample == nil || 0 < r.Sample.Count && r.Sample.Count <= r.Sample.Total && r.Sample.Total == job.Plan.Rows)
	switch {
	case r.Describe != nil:
	case r.Fetch != nil:
		valid = valid && slices.IsSorted(r.Fetch.Positions)
	case r.Pick != nil:
		valid = valid && r.Pick.Count > 0 && (r.Pick.By == ByPosition || r.Pick.By == ByChance || k > 0) &&
			(r.Pick.By != ByScore || len(r.Pick.Radii) == k)
	case r.Label != nil:
		valid = valid && k > 0 && absentOr(k*dims, len(r.Label.Around)) && slices.IsSorted(r.Label.Fetch.Positions)
		if out := r.Label.Output; out != nil {
			valid = valid && r.Sample == nil && len(out.IDs) == k && absentOr(k, len(out.Groups), len(out.Radii))
		}
	default:
		valid = valid && k > 0
	}
	if !valid {
		return ErrMalformed
	}
	return nil
}

func (r *Request) asksOnce() bool {
	set := []bool{r.Describe != nil, r.Pick != nil, r.Fetch != nil, r.Assign != nil, r.Blend != nil, r.Label != nil}
	return len(slices.DeleteFunc(set, func(is bool) bool { return !is })) == 1
}

func allFinite(lists ...Floats) bool {
	return !slices.ContainsFunc(lists, func(list Floats) bool { return !(kernel.Magnitude(list) <= math.MaxFloat64) })
}

func absentOr(want int, lengths ...int) bool {
	return !slices.ContainsFunc(lengths, func(n int) bool { return n != 0 && n != want })
}

func isPermutation(ranks []int32) bool {
	for i, rank := range slices.Sorted(slices.Values(ranks)) {
		if int(rank) != i {
			return false
		}
	}
	return true
}

// Fits reports whether the summary has the shape that the request asks for, so that indexing it is safe.
func (s *Summary) Fits(r *Request, dims int) bool {
	k := max(1, len(r.Centroids)/dims)
	outside := func(row Row) bool { return row.Cluster < 0 || int(row.Cluster) >= k }
	fits := s.Sums.Within(k, dims) && s.Tallies.Within(k, TallyWidth) &&
		len(s.Values) == len(s.Fetched)*dims &&
		!slices.ContainsFunc(s.Picks.Rows, outside) && !slices.ContainsFunc(s.Fetched, outside) &&
		absentOr(dims, len(s.Min), len(s.Max))
	switch {
	case r.Assign != nil:
		return fits && len(s.Sizes) == k && len(s.Members) == k
	case r.Label != nil:
		return fits && len(s.Sizes) == k && len(s.Nearest) == k && len(s.Farthest) == k
	}
	return fits
}
