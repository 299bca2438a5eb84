// Package exchange moves keyed records between workers, through the store. It may import store and fault.
//
// A sender writes one object, in which the records lie in the order of their keys, and returns its description in
// its result. The coordinator accepts each shard's result exactly once, and hands the accepted descriptions to the
// receivers. Each receiver reads its key from every object. Every object has a name of its own and never changes,
// so an attempt that was given up does no harm, and any worker can take over from a receiver that was lost.
package exchange

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// readsAtOnce hides the latency of a store.
const readsAtOnce = 32

// Exchange is one job's folder of objects. The folder is removed when the attempt at the job ends.
type Exchange struct {
	Store  store.Store
	Folder string
	// Reserve is set if the coordinator and its only worker share a process. Records then stay in memory for as
	// long as it grants some.
	Reserve func(bytes int64) (release func(), err error)
}

// Object describes what a sender wrote.
type Object struct {
	Location, ETag string
	// Keys lists the keys that have records, in rising order, and Ends where the records of each end.
	Keys []int32
	Ends []int64

	// held has the records of each of Keys, if they never left the process.
	held    [][]byte
	release func()
}

// Size is the number of bytes of all records.
func (o *Object) Size() int64 { return o.start(len(o.Ends)) }

// SizeOf is the number of bytes of one key's records.
func (o *Object) SizeOf(key int) int64 {
	i, found := o.find(key)
	if !found {
		return 0
	}
	return o.Ends[i] - o.start(i)
}

func (o *Object) find(key int) (int, bool) { return slices.BinarySearch(o.Keys, int32(key)) }

func (o *Object) start(i int) int64 {
	if i == 0 {
		return 0
	}
	return o.Ends[i-1]
}

// Valid reports whether descriptions that came from another process are well formed.
func Valid(objects []Object) bool {
	return !slices.ContainsFunc(objects, func(o Object) bool {
		return len(o.Keys) != len(o.Ends) || !slices.IsSorted(o.Ends) || len(o.Ends) > 0 && o.Ends[0] < 0
	})
}

// Send stores records, which holds the bytes of each key. It may keep their memory.
func (e Exchange) Send(ctx context.Context, records [][]byte) (Object, error) {
	var (
		object   Object
		held     [][]byte
		capacity int64
	)
	for key, data := range records {
		if len(data) > 0 {
			object.Keys, object.Ends = append(object.Keys, int32(key)), append(object.Ends, object.Size()+int64(len(data)))
			held, capacity = append(held, data), capacity+int64(cap(data))
		}
	}
	if len(held) == 0 {
		return object, nil
	}
	if e.Reserve != nil {
		if release, err := e.Reserve(capacity); err == nil {
			object.held, object.release = held, release
			return object, nil
		}
	}
	stored, err := e.Store.PutTemporary(ctx, store.Join(e.Folder, rand.Text()), func(w io.Writer) error {
		for _, data := range held {
			if _, err := w.Write(data); err != nil {
				return err
			}
		}
		return nil
	})
	object.Location, object.ETag = stored.Location, stored.ETag
	return object, err
}

// Receive reads one key's records from every object that has some, and calls take for each, from several goroutines
// and in no certain order. Take must not change the bytes. The reads under way hold about limit bytes at most.
func (e Exchange) Receive(ctx context.Context, objects []Object, key int, limit int64, take func(object int, records []byte) error) error {
	var largest int64 = 1
	for i := range objects {
		largest = max(largest, objects[i].SizeOf(key))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(int(min(max(limit/largest, 1), readsAtOnce)))
	for i := range objects {
		if at, found := objects[i].find(key); found {
			group.Go(func() error {
				records, err := e.read(ctx, &objects[i], at)
				if err != nil {
					return err
				}
				return take(i, records)
			})
		}
	}
	return group.Wait()
}

func (e Exchange) read(ctx context.Context, o *Object, at int) ([]byte, error) {
	if o.held != nil {
		return o.held[at], nil
	}
	records := make([]byte, o.Ends[at]-o.start(at))
	file, err := e.Store.Open(ctx, store.Object{Location: o.Location, Size: o.Size(), ETag: o.ETag})
	if err == nil {
		defer file.Close()
		_, err = io.ReadFull(io.NewSectionReader(file, o.start(at), int64(len(records))), records)
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged) {
		// This is no fault of the input, and another attempt writes the object again.
		return nil, fault.Unavailable.Errorf("%s, a temporary file of this job, was removed while it was in use", o.Location)
	}
	return records, err
}

// Delete removes objects that no pass will read again. What it fails to remove goes with the folder.
func (e Exchange) Delete(ctx context.Context, objects []Object) {
	var locations []string
	for _, object := range objects {
		if object.release != nil {
			object.release()
		}
		if object.Location != "" {
			locations = append(locations, object.Location)
		}
	}
	if len(locations) > 0 {
		_ = e.Store.Delete(ctx, locations...)
	}
}
