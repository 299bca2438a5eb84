package kmeans

import (
	"github.com/kmeans/kmeans/coordinator"
	"github.com/kmeans/kmeans/shared/dataset"
)

// LakeOptions say which snapshot of a Delta or Iceberg table is read, and which partitions of any input.
// [Predict] takes none of them from the fit.
type LakeOptions struct {
	// Snapshot is a Delta version, or an Iceberg snapshot id, branch or tag. The default is the newest.
	Snapshot string
	// Where holds conditions that a file's partition values must all pass, such as "day>=today-30d".
	Where []string
	// Catalog is needed for an input of the form iceberg:NAMESPACE.TABLE.
	Catalog Catalog
}

// Catalog says how to reach an Iceberg REST catalog. At most one of Token, Credential and SigV4 may be set.
type Catalog struct {
	URL, Warehouse string
	// Token is a bearer token.
	Token string
	// Credential is an OAuth client's "ID:SECRET". It is exchanged at TokenURL for a token with this Scope.
	// Their defaults are the catalog's own /v1/oauth/tokens, and "catalog".
	Credential, TokenURL, Scope string
	// SigV4 is the AWS service for which requests are signed, such as "glue" or "s3tables".
	SigV4 string
}

// addTo returns the job with these options.
func (o *LakeOptions) addTo(job coordinator.Job) coordinator.Job {
	job.Settings.Snapshot = o.Snapshot
	job.Settings.Where = o.Where
	job.Catalog = dataset.Catalog(o.Catalog)
	return job
}
