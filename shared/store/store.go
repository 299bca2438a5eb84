// Package store reads and writes objects in local folders and in S3. It is the only package that knows S3.
//
// A location is a local path or s3://bucket/key, taken literally: nothing in it is unescaped.
package store

import (
	"context"
	"errors"
	"io"
)

// Errors that callers tell apart. Each arrives wrapped with its location and a fault.Kind.
var (
	ErrNotFound = errors.New("not found")
	ErrChanged  = errors.New("changed since it was listed")
	ErrConflict = errors.New("another writer got there first")
)

// Object is one version of a file.
type Object struct {
	Location string `json:"path"`
	Size     int64  `json:"size"`
	// ETag changes when the contents do. For a local file it is made from the size and modification time.
	ETag string `json:"etag"`
}

// File reads one version of an object, and fails with ErrChanged once that version is gone.
// ReadAt is safe for concurrent use, and on S3 each call is one request.
type File interface {
	io.ReaderAt
	io.Closer
}

// Reader is the read side of a store.
type Reader interface {
	// Stat describes one object. A folder or prefix is ErrNotFound.
	Stat(ctx context.Context, location string) (Object, error)
	// List returns every object below a folder, at any depth, sorted by location. An absent folder is empty.
	List(ctx context.Context, folder string) ([]Object, error)
	// Open gives ranged access to the version that object names.
	Open(ctx context.Context, object Object) (File, error)
	// Get reads a small object whole.
	Get(ctx context.Context, location string) ([]byte, Object, error)
}

// Store is a Reader that can also write. Writes create missing folders, and appear whole or not at all.
type Store interface {
	Reader
	// Put stores what write writes. It calls write again if a transfer broke midway.
	Put(ctx context.Context, location string, write func(io.Writer) error) (Object, error)
	// Swap stores data only if the object's ETag is still etag, or, with an empty etag, only if the object
	// is absent. Otherwise it fails with ErrConflict.
	Swap(ctx context.Context, location string, data []byte, etag string) (Object, error)
	// Move renames an object within one folder tree or bucket, replacing what is at the destination.
	Move(ctx context.Context, from Object, to string) (Object, error)
	// Delete removes an object. An absent one is no error.
	Delete(ctx context.Context, location string) error
}
