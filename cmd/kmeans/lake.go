package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/dataset/iceberg"
)

// lakeFlags choose a table's snapshot and partitions, and say how to reach its catalog.
func lakeFlags(flags *pflag.FlagSet, o *kmeans.LakeOptions) {
	flags.StringVar(&o.Snapshot, "snapshot", "", "the `id` of the Delta version or the Iceberg snapshot, branch or tag to read (default: the newest)")
	flags.StringArrayVar(&o.Where, "where", nil, "read only the partitions that pass this `condition`, such as 'day>=today-30d'; may be repeated")
	c := &o.Catalog
	flags.StringVar(&c.URL, "catalog", "", "the `URL` of the Iceberg REST catalog for an INPUT such as iceberg:sales.orders")
	flags.StringVar(&c.Warehouse, "catalog-warehouse", "", "the `name` of the warehouse in that catalog")
	flags.StringVar(&c.Token, "catalog-token", "", "the catalog's bearer `token`; prefer KMEANS_CATALOG_TOKEN, which other users cannot see")
	flags.StringVar(&c.Credential, "catalog-credential", "", "an OAuth client's `id:secret` for the catalog; prefer KMEANS_CATALOG_CREDENTIAL")
	flags.StringVar(&c.TokenURL, "catalog-token-url", "", "the `URL` that gives that client a token (default: the catalog's /v1/oauth/tokens)")
	flags.StringVar(&c.Scope, "catalog-scope", iceberg.DefaultScope, "the OAuth `scope` of that token")
	flags.StringVar(&c.SigV4, "catalog-sigv4", "", "sign requests to the catalog for this AWS `service`, such as glue or s3tables")
}

// describeTable says which snapshot of a table was read.
func describeTable(table dataset.Table) string {
	noun := "snapshot"
	if table.Format == dataset.Delta {
		noun = "version"
	}
	return fmt.Sprintf("%s, at %s %s %s", table.Location, table.Format.Title(), noun, table.Snapshot)
}
