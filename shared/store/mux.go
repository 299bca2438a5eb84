package store

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
)

// DefaultPatience is long enough for a store to restart.
const DefaultPatience = 2 * time.Minute

// Options configure a Mux. The zero value is ready to use.
type Options struct {
	Log hclog.Logger
	// Patience is how long an operation may make no progress before it fails as fault.Unavailable.
	Patience time.Duration
	// Restricted confines local paths to the folders in Allow, wherever symbolic links lead.
	Restricted bool
	Allow      []string
	// NoSignRequest sends requests to S3 without credentials, except where a bucket denies them.
	NoSignRequest bool
	// RequesterPays accepts the charges of buckets that bill their readers.
	RequesterPays bool
	// S3 replaces the AWS_* variables and files, if it is set.
	S3 *Endpoint
}

// Endpoint is an S3 server and the keys to it.
type Endpoint struct {
	URL, AccessKey, SecretKey string
	// Dial opens the connections, if it is set.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Mux is a Store that sends each location to the local file system or to S3.
type Mux struct {
	local, s3 Store
}

// New returns a Mux. It does no I/O: the S3 client is made on first use.
func New(opts Options) *Mux {
	if opts.Log == nil {
		opts.Log = hclog.NewNullLogger()
	}
	opts.Patience = cmp.Or(opts.Patience, DefaultPatience)
	return &Mux{local: &local{opts}, s3: newS3(opts)}
}

func (m *Mux) backend(location string) Store {
	if IsS3(location) {
		return m.s3
	}
	return m.local
}

// Stat implements Reader.
func (m *Mux) Stat(ctx context.Context, location string) (Object, error) {
	return m.backend(location).Stat(ctx, location)
}

// List implements Reader.
func (m *Mux) List(ctx context.Context, folder string) ([]Object, error) {
	return m.backend(folder).List(ctx, folder)
}

// Folders implements Reader.
func (m *Mux) Folders(ctx context.Context, folder string) ([]string, error) {
	return m.backend(folder).Folders(ctx, folder)
}

// Open implements Reader.
func (m *Mux) Open(ctx context.Context, object Object) (File, error) {
	return m.backend(object.Location).Open(ctx, object)
}

// Get implements Reader.
func (m *Mux) Get(ctx context.Context, location string) ([]byte, Object, error) {
	return m.backend(location).Get(ctx, location)
}

// GetStart implements Reader.
func (m *Mux) GetStart(ctx context.Context, location string, bytes int) ([]byte, error) {
	return m.backend(location).GetStart(ctx, location, bytes)
}

// Put implements Store.
func (m *Mux) Put(ctx context.Context, location string, write func(io.Writer) error) (Object, error) {
	var summed checksumWriter
	object, err := m.backend(location).Put(ctx, location, func(w io.Writer) error {
		summed.Writer = w
		return write(&summed)
	})
	if err != nil {
		return Object{}, err
	}
	object.Checksum = formatChecksum(summed.crc)
	return object, nil
}

// PutTemporary implements Store.
func (m *Mux) PutTemporary(ctx context.Context, location string, write func(io.Writer) error) (Object, error) {
	return m.backend(location).PutTemporary(ctx, location, write)
}

// Swap implements Store.
func (m *Mux) Swap(ctx context.Context, location string, data []byte, etag string) (Object, error) {
	return m.backend(location).Swap(ctx, location, data, etag)
}

// SwapIsAtomic implements Store.
func (m *Mux) SwapIsAtomic(ctx context.Context, scratch string) (bool, error) {
	return m.backend(scratch).SwapIsAtomic(ctx, scratch)
}

// Place implements Store.
func (m *Mux) Place(ctx context.Context, from Object, to string) (Object, error) {
	if IsS3(from.Location) != IsS3(to) {
		return Object{}, fmt.Errorf("cannot move %s to %s: they are in different stores", from.Location, to)
	}
	return m.backend(to).Place(ctx, from, to)
}

// Sync implements Store.
func (m *Mux) Sync(ctx context.Context, locations ...string) error {
	return m.local.Sync(ctx, slices.DeleteFunc(slices.Clone(locations), IsS3)...)
}

// Delete implements Store.
func (m *Mux) Delete(ctx context.Context, locations ...string) error {
	byBackend := map[Store][]string{}
	for _, location := range locations {
		backend := m.backend(location)
		byBackend[backend] = append(byBackend[backend], location)
	}
	for backend, locations := range byBackend {
		if err := backend.Delete(ctx, locations...); err != nil {
			return err
		}
	}
	return nil
}

// Prune implements Store.
func (m *Mux) Prune(ctx context.Context, folder string) error {
	return m.backend(folder).Prune(ctx, folder)
}

// Lock implements Store.
func (m *Mux) Lock(ctx context.Context, location string) (func(), error) {
	return m.backend(location).Lock(ctx, location)
}
