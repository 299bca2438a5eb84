package coordinator

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
)

// The values of the settings that are one of a few words.
const (
	None, Standard, MinMax = "none", "standard", "minmax"
	Euclidean, Cosine      = "euclidean", "cosine"
	KMeans, Fuzzy          = "kmeans", "fuzzy"
)

// Words lists those values by flag.
var Words = map[string][]string{
	"scale":   {None, Standard, MinMax},
	"metric":  {Euclidean, Cosine},
	"method":  {KMeans, Fuzzy},
	"missing": {string(pass.Skip), string(pass.Fill), string(pass.Refuse)},
	"format":  {result.Parquet, result.CSV},
}

// Limits, beside pass.MaxK.
const (
	maxCandidates = 1000  // values in a range of k
	maxFuzzyK     = 4096  // every row gets a membership of each cluster
	maxWardK      = 65536 // Ward's tree takes time in proportion to k²
)

// Defaults returns the settings of a fit that is given no flags.
func Defaults() result.Settings {
	return result.Settings{
		Scale: None, Metric: Euclidean, Missing: string(pass.Skip), MaxSkipped: 0.5, Init: "auto", Restarts: 1,
		MaxIter: 300, Tol: 1e-4, Method: KMeans, Fuzziness: 2, Format: result.Parquet,
	}
}

// span is the values of k to try.
type span struct {
	low, high int
	isRange   bool
	// isAuto says that dedup chooses k. It takes fewer clusters if there are few distinct rows, down to fewest.
	isAuto bool
	fewest int
}

// ParseK reads the value of -k. MaxK is 0 unless that is a range.
func ParseK(text string) (k, maxK int, err error) {
	span, err := parseK(text)
	if !span.isRange {
		return span.low, 0, err
	}
	return span.low, span.high, err
}

func parseK(text string) (span, error) {
	if text == "" {
		return span{}, fault.Usage.Errorf("-k is required: the number of clusters, or a range such as 2..12 to choose from")
	}
	first, last, isRange := strings.Cut(text, "..")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.Atoi(strings.TrimSpace(first))
	high, highErr := strconv.Atoi(strings.TrimSpace(last))
	switch {
	case lowErr != nil || highErr != nil || low < 1 || high < low:
		return span{}, fault.Usage.Errorf("-k must be a whole number from 1 up, or a rising range such as 2..12, not %q", text)
	case high > pass.MaxK:
		return span{}, fault.Usage.Errorf("-k %s is beyond the limit of %d clusters", text, pass.MaxK)
	case high-low >= maxCandidates:
		return span{}, fault.Usage.Errorf("-k %s has more than the limit of %d values to try", text, maxCandidates)
	}
	return span{low: low, high: high, isRange: isRange}, nil
}

func oneOf(flag string, value *string) error {
	words := Words[flag]
	*value = strings.ToLower(*value)
	return need(slices.Contains(words, *value), "--"+flag+" must be one of "+strings.Join(words, ", ")+", not "+strconv.Quote(*value))
}

func need(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return fault.Usage.Errorf("%s", otherwise)
}

// checkLabelling checks the settings that fit and predict share, and brings their words to lower case.
func checkLabelling(s *result.Settings) error {
	return errors.Join(
		oneOf("missing", &s.Missing),
		oneOf("format", &s.Format),
		checkDialect(s),
		need(0 <= s.MaxSkipped && s.MaxSkipped <= 1, "--max-skipped must be a share from 0 to 1"),
	)
}

// checkNearest checks --nearest against the number of clusters.
func checkNearest(n, k int) error {
	return need(0 <= n && n <= min(k, exec.MaxNearest),
		fmt.Sprintf("--nearest must be from 0 to k, which is %d, and has a limit of %d", k, exec.MaxNearest))
}

// checkAsOf brings the value of --as-of to one form.
func checkAsOf(text *string) error {
	if *text == "" {
		return nil
	}
	asOf, err := result.ParseAsOf(*text)
	*text = asOf.Format(time.RFC3339Nano)
	return err
}

// checkFit checks the settings of a fit, and brings them to the form that is recorded.
func checkFit(s *result.Settings) (span, error) {
	k, err := parseK(s.K)
	if err != nil {
		return k, err
	}
	word := strings.Replace(strings.ToLower(s.Init), "k-means", "kmeans", 1)
	if slices.Contains(cluster.Starts, word) {
		s.Init = word
	}
	startsFromTable := !slices.Contains(cluster.Starts, s.Init)
	err = errors.Join(
		checkLabelling(s),
		checkNearest(s.Nearest, k.low),
		checkAsOf(&s.AsOf),
		oneOf("scale", &s.Scale),
		oneOf("metric", &s.Metric),
		oneOf("method", &s.Method),
		checkMaxSize(s),
		need(s.Restarts >= 1, "--restarts must be at least 1"),
		need(s.MaxIter >= 0, "--max-iter must be 0 or more"),
		need(0 <= s.Tol && s.Tol <= math.MaxFloat32, "--tol must be a number from 0 up"),
		need(s.Sample == 0 || s.Sample >= int64(k.high), "--sample must be at least k"),
		need(0 <= s.Outliers && s.Outliers < 1, "--outliers must be a share between 0 and 1, such as 0.01 for 1%"),
		need(0 <= s.Groups && s.Groups <= k.high, "--groups must be between 1 and k"),
		need(s.Groups == 0 || k.high <= maxWardK, "--groups has a limit of "+strconv.Itoa(maxWardK)+" clusters"),
		need(1 < s.Fuzziness && s.Fuzziness <= 100, "--fuzziness must be above 1, and at most 100"),
		need(s.Method != Fuzzy || k.high <= maxFuzzyK, "--method fuzzy has a limit of "+strconv.Itoa(maxFuzzyK)+" clusters"),
		need(s.Method == Fuzzy || s.Fuzziness == Defaults().Fuzziness, "--fuzziness needs --method fuzzy"),
		need(!startsFromTable || !k.isRange, "a table given to --init needs a single k, not a range"),
		need(!startsFromTable || s.Previous == "", "a table given to --init and --previous both number the clusters: give one"),
	)
	if s.Method != Fuzzy {
		s.Fuzziness = 0
	}
	return k, err
}
