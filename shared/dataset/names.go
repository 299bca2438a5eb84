package dataset

import (
	"slices"
	"strconv"
	"strings"
)

// ClusterColumn holds the cluster ids in a result's tables.
const ClusterColumn = "cluster"

// InputNames returns the names that input columns take in a file that also has our columns.
// Letter case is ignored because SQL engines ignore it.
func InputNames(input, ours []string) []string {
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

// Numbered names the columns that a list of n values becomes in CSV.
func Numbered(stem string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = stem + "_" + strconv.Itoa(i)
	}
	return names
}
