package result

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The names in a result's folder.
const (
	ModelName         = "model.json"
	ReportName        = "report.html"
	AssignmentsFolder = "assignments"
)

// The formats of the centroids and the assignments. Each is also its files' extension.
const (
	Parquet = "parquet"
	CSV     = "csv"
)

// The columns that kmeans adds.
const (
	clusterColumn     = "cluster"
	distanceColumn    = "distance"
	fileColumn        = "source_file"
	rowColumn         = "source_row"
	scoreColumn       = "outlier_score"
	outlierColumn     = "outlier"
	groupColumn       = "group"
	membershipsColumn = "memberships"
	membershipStem    = "membership"
)

// CentroidsName is the name of the centroids file, relative to the result's folder.
func CentroidsName(format string) string { return "centroids." + format }

// PartName is the name of a shard's assignments, relative to the result's folder. Names sort in shard order.
func PartName(shard int, format string) string {
	if shard > 99999 {
		// A sixth digit would sort before 99999, but a letter sorts after it.
		return fmt.Sprintf("%s/part-x%010d.%s", AssignmentsFolder, shard, format)
	}
	return fmt.Sprintf("%s/part-%05d.%s", AssignmentsFolder, shard, format)
}

// inputNames returns the names that input columns take in a file that also has our columns.
// Letter case is ignored because SQL engines ignore it.
func inputNames(input, ours []string) []string {
	reserved := make(map[string]bool, len(ours))
	for _, name := range ours {
		reserved[name] = true
	}
	taken := make(map[string]bool, len(input))
	for _, name := range input {
		taken[strings.ToLower(name)] = true
	}
	names := slices.Clone(input)
	for i, name := range names {
		if !reserved[strings.ToLower(name)] {
			continue
		}
		for taken[strings.ToLower(name)] {
			name = "input_" + name
		}
		names[i], taken[strings.ToLower(name)] = name, true
	}
	return names
}

// numbered names the columns that a list of n values becomes in CSV.
func numbered(stem string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = stem + "_" + strconv.Itoa(i)
	}
	return names
}
