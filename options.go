package kmeans

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/kmeans/kmeans/coordinator"
	"github.com/kmeans/kmeans/shared/result"
)

// FitOptions are the flags of `kmeans fit`, which docs/commands.md describes. A zero value stands for the flag's
// default, so an option for which 0 has a meaning is a pointer. Errors name an option by its flag.
type FitOptions struct {
	// Inputs are files, folders or globs. Like Output, each is a local path or s3://bucket/prefix.
	Inputs []string
	Output string
	// K is the number of clusters. With MaxK, the fit chooses the best number from K to MaxK.
	K, MaxK int

	// Columns are the features, and Exclude names columns that are not. Weights is the column of row weights.
	Columns, Exclude []string
	Weights          string
	// Categorical columns become a 0/1 feature for each frequent value. Log columns become sign(x) × log(1 + |x|).
	Categorical, Log []string
	Scale            Scale
	Metric           Metric
	Method           Method
	Fuzziness        float64

	// Init is a way to start, or the location of a table of K starting centroids.
	Init     Init
	Restarts int
	MaxIter  *int
	Tol      *float64
	Seed     int64
	// Sample is the number of rows to fit on. All rows are labelled.
	Sample int64
	// MaxSize caps the rows, or the weight, of a cluster: a number such as "5000", or a multiple of the mean such as "1.2x".
	MaxSize string

	// Outliers is the share of the rows to flag.
	Outliers float64
	// Previous is the result whose cluster ids are kept, or the folder of its series.
	Previous string
	// MaxDrift is how far the input may have drifted from that of Previous. With +Inf, anything is accepted.
	MaxDrift float64
	// AsOf is the result's place in its series: a date such as "2027-01-04", or a time in RFC 3339.
	AsOf string
	// Groups is the number of groups into which the clusters are merged.
	Groups int

	TableOptions
	LakeOptions
	JobOptions
}

// PredictOptions are the flags of `kmeans predict`.
type PredictOptions struct {
	// Model is the location of a result, or of a series, whose latest result is then taken.
	Model  string
	Inputs []string
	Output string
	// MaxDrift, unless it is 0, is how far the rows may have drifted from those of the model.
	MaxDrift float64

	TableOptions
	LakeOptions
	JobOptions
}

// TableOptions say how the input is read and how the assignments are written.
// For [Predict], a zero value stands for the fit's own option, and an empty list that is not nil for none.
type TableOptions struct {
	// ID names the key columns, and Keep more columns, to copy into the assignments.
	ID, Keep []string
	Format   Format
	// Nearest lists so many nearest clusters for each row, with their distances.
	Nearest *int
	// ByCluster sorts the assignments by cluster, nearest first. [Predict] does not take it from the fit.
	ByCluster bool
	// Describe names the columns that say what each cluster is about, in place of the id and kept columns.
	Describe []string

	Missing Missing
	// NA lists more values that count as missing.
	NA []string
	// MaxSkipped is the largest share of the rows that may be skipped.
	MaxSkipped *float64

	// The dialect of CSV input, in the words of the flags.
	Header, Delimiter, Decimal, Encoding string
}

// These options are one of a few words.
type (
	// Scale is how the features are scaled.
	Scale string
	// Metric is how distance is measured.
	Metric string
	// Method is the clustering algorithm.
	Method string
	// Init is how the starting centroids are chosen.
	Init string
	// Missing is what becomes of a row with a null, NaN or Inf.
	Missing string
	// Format is the file format of the assignments and the centroids.
	Format string
)

// The first word of each type is its default.
const (
	ScaleNone     Scale = "none"
	ScaleStandard Scale = "standard"
	ScaleMinMax   Scale = "minmax"

	MetricEuclidean Metric = "euclidean"
	MetricCosine    Metric = "cosine"

	MethodKMeans Method = "kmeans"
	MethodFuzzy  Method = "fuzzy"

	InitAuto           Init = "auto"
	InitTree           Init = "tree"
	InitKMeansPlusPlus Init = "kmeans++"
	InitRandom         Init = "random"
	InitFurthest       Init = "furthest"
	InitSharding       Init = "sharding"
	InitSorted         Init = "sorted"
	InitProjection     Init = "projection"
	InitSpaced         Init = "spaced"

	MissingSkip  Missing = "skip"
	MissingMean  Missing = "mean"
	MissingError Missing = "error"

	FormatParquet Format = "parquet"
	FormatCSV     Format = "csv"
)

// job gives the options as the coordinator takes them. It is the coordinator that checks them.
func (o *FitOptions) job() coordinator.Job { return o.jobFrom(coordinator.Defaults()) }

// jobFrom is job, given the default settings.
func (o *FitOptions) jobFrom(s result.Settings) coordinator.Job {
	if o.MaxK != 0 {
		s.K = fmt.Sprintf("%d..%d", o.K, o.MaxK)
	} else if o.K != 0 {
		s.K = strconv.Itoa(o.K)
	}
	s.Columns = o.Columns
	s.Exclude = o.Exclude
	s.Weights = o.Weights
	s.Categorical = o.Categorical
	s.Log = o.Log
	setWord(&s.Scale, o.Scale)
	setWord(&s.Metric, o.Metric)
	setWord(&s.Method, o.Method)
	s.Fuzziness = cmp.Or(o.Fuzziness, s.Fuzziness)
	setWord(&s.Init, o.Init)
	s.Restarts = cmp.Or(o.Restarts, s.Restarts)
	setNumber(&s.MaxIter, o.MaxIter)
	setNumber(&s.Tol, o.Tol)
	s.Seed = o.Seed
	s.Sample = o.Sample
	s.MaxSize = o.MaxSize
	s.Outliers = o.Outliers
	s.Previous = o.Previous
	s.AsOf = o.AsOf
	s.Groups = o.Groups
	o.apply(&s)
	return o.addTo(coordinator.Job{Inputs: o.Inputs, Out: o.Output, MaxDrift: o.MaxDrift, Settings: s})
}

func (o *PredictOptions) job() coordinator.Job {
	return o.addTo(coordinator.Job{Inputs: o.Inputs, Out: o.Output, MaxDrift: o.MaxDrift})
}

// apply changes the settings for which an option was given.
func (o *TableOptions) apply(s *result.Settings) {
	setList(&s.ID, o.ID)
	setList(&s.Keep, o.Keep)
	setList(&s.Describe, o.Describe)
	setWord(&s.Format, o.Format)
	setNumber(&s.Nearest, o.Nearest)
	s.ByCluster = o.ByCluster
	setWord(&s.Missing, o.Missing)
	setList(&s.NA, o.NA)
	setNumber(&s.MaxSkipped, o.MaxSkipped)
	setWord(&s.Header, o.Header)
	setWord(&s.Delimiter, o.Delimiter)
	setWord(&s.Decimal, o.Decimal)
	setWord(&s.Encoding, o.Encoding)
}

func setWord[W ~string](setting *string, option W) { *setting = cmp.Or(string(option), *setting) }

func setNumber[N int | float64](setting, option *N) {
	if option != nil {
		*setting = *option
	}
}

func setList(setting *[]string, option []string) {
	if option != nil {
		*setting = option
	}
}
