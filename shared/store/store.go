// Package store reads and writes objects in local folders and in S3. It is the only package that knows S3.
// Of this module it may import only fault.
//
// A location is a local path or s3://bucket/key, taken literally: nothing in it is unescaped.
package store

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/fault"
)

// Errors that callers tell apart. Each arrives wrapped with its location and a fault.Kind:
// Usage for ErrNotFound, Data for ErrChanged and Unavailable for ErrConflict.
var (
	ErrNotFound = errors.New("not found")
	ErrChanged  = errors.New("changed since it was listed")
	ErrConflict = errors.New("another writer got there first")
)

func notFound(location string) error { return fault.Usage.Errorf("%s: %w", location, ErrNotFound) }
func changed(location string) error  { return fault.Data.Errorf("%s: %w", location, ErrChanged) }
func conflict(location string) error {
	return fault.Unavailable.Errorf("%s: %w", location, ErrConflict)
}

// Object is one version of a file.
type Object struct {
	Location string `json:"path"`
	Size     int64  `json:"size"`
	// ETag changes when the contents do. For a local file it is made from the size and modification time.
	ETag string `json:"etag"`
	// Checksum is the CRC-32 of the contents, in hexadecimal. Put sets it, and a listing or Stat does not.
	Checksum string `json:"crc32,omitempty"`
}

// SameVersion reports whether o and other name the same version of the same file.
func (o Object) SameVersion(other Object) bool {
	return o.Location == other.Location && o.Size == other.Size && o.ETag == other.ETag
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
	// Folders returns the folders directly in a folder, sorted, without listing what they hold.
	Folders(ctx context.Context, folder string) ([]string, error)
	// Open gives ranged access to the version that object names.
	Open(ctx context.Context, object Object) (File, error)
	// Get reads a small object whole.
	Get(ctx context.Context, location string) ([]byte, Object, error)
	// GetStart reads the first bytes of an object, or all of a shorter one, in one request.
	GetStart(ctx context.Context, location string, bytes int) ([]byte, error)
}

// Store is a Reader that can also write. Writes create missing folders, and appear whole or not at all.
type Store interface {
	Reader
	// Put stores what write writes. It calls write once, and stores nothing if that fails.
	Put(ctx context.Context, location string, write func(io.Writer) error) (Object, error)
	// PutTemporary is Put for an object that will never be synced. A local one reaches the disk only if it
	// lives long or memory is short. It has no Checksum.
	PutTemporary(ctx context.Context, location string, write func(io.Writer) error) (Object, error)
	// Swap stores data only if the object's ETag is still etag, or, with an empty etag, only if the object
	// is absent. Otherwise it fails with ErrConflict. A power cut leaves the old contents or the new.
	Swap(ctx context.Context, location string, data []byte, etag string) (Object, error)
	// SwapIsAtomic reports whether the store checks the condition of a Swap as it writes. If it does not, two
	// Swaps at the same moment can both succeed. Scratch is an existing object, which may be emptied.
	SwapIsAtomic(ctx context.Context, scratch string) (bool, error)
	// Place puts an object at another location in its folder tree or bucket, replacing what is there. A local
	// file is renamed. An S3 object is copied, so the caller deletes the source. Place fails with ErrChanged if
	// that version of the object is gone. The result has from's Checksum if it is known to have its contents.
	Place(ctx context.Context, from Object, to string) (Object, error)
	// Sync returns once the files, and the entries of the folders, would outlast a power cut. In S3 they already do.
	Sync(ctx context.Context, locations ...string) error
	// Delete removes objects, in few requests. An absent one is no error.
	Delete(ctx context.Context, locations ...string) error
	// Prune removes the folders at and below folder that hold no file. S3 has none.
	Prune(ctx context.Context, folder string) error
	// Lock takes a lock that ends with unlock or with this process, or fails at once with ErrConflict.
	// Unlocking removes what locking created. S3 has no locks, and fails with errors.ErrUnsupported.
	Lock(ctx context.Context, location string) (unlock func(), err error)
}

func sortByLocation(objects []Object) {
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Location, b.Location) })
}
