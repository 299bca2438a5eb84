package result

import (
	"fmt"

	"github.com/kmeans/kmeans/shared/dataset"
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
	clusterColumn          = dataset.ClusterColumn
	distanceColumn         = "distance"
	fileColumn             = "source_file"
	rowColumn              = "source_row"
	scoreColumn            = "outlier_score"
	outlierColumn          = "outlier"
	groupColumn            = "group"
	membershipsColumn      = "memberships"
	membershipStem         = "membership"
	nearestClustersColumn  = "nearest_clusters"
	nearestClusterStem     = "nearest_cluster"
	nearestDistancesColumn = "nearest_distances"
	nearestDistanceStem    = "nearest_distance"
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
