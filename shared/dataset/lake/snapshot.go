// Package lake holds what Delta Lake and Iceberg tables have in common: a snapshot's columns and data files, sets of
// deleted rows, and conditions on partition values. It may import parquetfile, table, store and fault.
package lake

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// parallelReads is how many of a table's own files are read at once: enough to hide the latency of S3.
const parallelReads = 16

// ErrNoSnapshot means that the table does not have the requested snapshot, or no longer has all of its files.
var ErrNoSnapshot = errors.New("the snapshot does not exist, or has expired")

// Version identifies one state of a table.
type Version struct {
	// Snapshot is a Delta version or an Iceberg snapshot id. It is text because many JSON readers round 64-bit numbers.
	Snapshot string `json:"snapshot"`
	// Schema is the id of the Iceberg schema, which can change without a new snapshot.
	Schema *int `json:"schema_id,omitempty"`
}

// Request says which part of a table to read. The zero value asks for all of the newest snapshot.
type Request struct {
	Version
	Where Filter
}

// Snapshot is one state of a table.
type Snapshot struct {
	Version
	Columns []Column
	// Files are those that pass the request's filter, in no particular order.
	Files []*File
}

// File is a Parquet file that holds some of a table's rows.
type File struct {
	Location string
	// Partition holds the columns that have one value in the whole file, according to the table's log.
	Partition []PartitionValue
	// Deleted is nil if every row is live.
	Deleted *RowSet
}

// PartitionValue is the value of a partition column in one file.
type PartitionValue struct {
	Column *Column
	Value
}

// Locate turns a URI or a path from the log of the table at root into an absolute location.
func Locate(root, uri string) (string, error) {
	scheme, rest, _ := strings.Cut(uri, ":")
	switch scheme {
	case "s3a", "s3n":
		uri = "s3:" + rest
	case "file":
		uri = strings.TrimPrefix(rest, "//")
	}
	location, err := store.Absolute(uri)
	if err != nil {
		return "", fault.Data.Errorf("the table names a file that cannot be read: %s", err.Error())
	}
	// Otherwise, whoever may write to the bucket could have a job copy its machine's files into a result.
	if store.IsS3(root) && !store.IsS3(location) {
		return "", fault.Data.Errorf("the table is in an object store, but names the local file %s", uri)
	}
	return location, nil
}

// IsAbsolute reports whether a path from a table's log has a scheme or begins at the root.
func IsAbsolute(path string) bool {
	parsed, err := url.Parse(path)
	return strings.HasPrefix(path, "/") || err == nil && parsed.Scheme != "" && parsed.Opaque == ""
}

// Get reads one of a table's files whole.
func Get(ctx context.Context, st store.Reader, location string) ([]byte, error) {
	data, _, err := st.Get(ctx, location)
	return data, missingIsExpired(location, err)
}

// Stat describes one of a table's files.
func Stat(ctx context.Context, st store.Reader, location string) (store.Object, error) {
	object, err := st.Stat(ctx, location)
	return object, missingIsExpired(location, err)
}

// missingIsExpired blames the table, and not the user, for a file that its log names and that is not there.
func missingIsExpired(location string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return fault.Data.Errorf("%s is missing: %w", location, ErrNoSnapshot)
	}
	return err
}

// Unsupported is the error for a table feature that this program cannot read.
func Unsupported(kind, name string) error {
	return fault.Data.Errorf("the table uses the %s %q, which kmeans cannot read: export its rows to plain Parquet", kind, name)
}

// Map calls a function for several items at once, and returns the results in the items' order.
func Map[T, R any](ctx context.Context, items []T, call func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, item := range items {
		group.Go(func() (err error) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			results[i], err = call(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}

// ForEach is Map for a function without a result.
func ForEach[T any](ctx context.Context, items []T, call func(context.Context, T) error) error {
	_, err := Map(ctx, items, func(ctx context.Context, item T) (struct{}, error) { return struct{}{}, call(ctx, item) })
	return err
}
