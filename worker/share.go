package worker

import (
	"context"
	"sync"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
)

// sharedHost is a pass.Host whose jobs make room for each other. The first job may fill the memory with its rows,
// but those are only a cache: a table that is closed and opened again reads them into whatever room is left.
type sharedHost struct {
	host pass.Host
	// inUse is held for reading while a table is used, and for writing while all of them are replaced.
	inUse  sync.RWMutex
	tables sync.Map // its keys are the open *sharedTable
}

type sharedTable struct {
	host  *sharedHost
	job   *pass.Job
	table pass.Table
	err   error // why there is no table
}

func (h *sharedHost) Open(job *pass.Job) (pass.Table, error) {
	t := &sharedTable{host: h, job: job}
	h.inUse.RLock()
	if t.open() {
		h.tables.Store(t, nil)
	}
	h.inUse.RUnlock()
	if fault.KindOf(t.err) == fault.Usage { // The job does not fit, at least not beside the others.
		h.makeRoom(t)
	}
	if t.err != nil {
		return nil, t.err
	}
	return t, nil
}

// makeRoom opens t on an empty host, and keeps it if the others then fit too.
func (h *sharedHost) makeRoom(t *sharedTable) {
	h.inUse.Lock()
	defer h.inUse.Unlock()
	var others []*sharedTable
	for key := range h.tables.Range {
		other := key.(*sharedTable)
		other.release()
		others = append(others, other)
	}
	t.open()
	for _, other := range others {
		if !other.open() && t.err == nil {
			t.release()
			t.err = fault.Unavailable.Errorf("--memory has no room for this job until another ends")
			other.open()
		}
	}
	if t.err == nil {
		h.tables.Store(t, nil)
	}
}

func (t *sharedTable) open() bool {
	t.table, t.err = t.host.host.Open(t.job)
	return t.err == nil
}

func (t *sharedTable) release() {
	if t.err == nil {
		t.table.Close()
	}
	t.table = nil
}

func (t *sharedTable) Run(ctx context.Context, request *pass.Request, shards []int, watch pass.Watcher) (pass.Result, error) {
	t.host.inUse.RLock()
	defer t.host.inUse.RUnlock()
	if t.err != nil {
		return nil, t.err
	}
	return t.table.Run(ctx, request, shards, watch)
}

func (t *sharedTable) Close() {
	t.host.inUse.RLock()
	defer t.host.inUse.RUnlock()
	t.host.tables.Delete(t)
	t.release()
}
