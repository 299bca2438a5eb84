package kmeans

import (
	"cmp"
	"context"
	"sync"

	"github.com/kmeans/kmeans/coordinator"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
	"github.com/kmeans/kmeans/worker"
)

// JobOptions say how a job is run. None of them affects a result.
type JobOptions struct {
	// Overwrite replaces another job's result in Output.
	Overwrite bool
	// Workers is the number of workers to wait for. More than one need NATS.URL.
	Workers int
	// ExchangeAbove is the size of the centroids in bytes, times the workers, from which workers pass sums and
	// centroids to each other through Output's store, and not through the coordinator. The default is 16 MiB.
	ExchangeAbove int64
	// Progress may be nil.
	Progress Progress

	Resources
}

// Progress follows a job. Its methods are called from several goroutines, and must return quickly.
type Progress interface {
	Phase(name string)
	// Advanced reports the rows that the current pass has covered.
	Advanced(done, total int64)
	// Iterated reports an iteration. The rows that moved to another cluster are -1 where they were not counted.
	Iterated(k, iteration int, moved int64, shift float64)
	Workers(count int)
}

// newCoordinator returns a coordinator that has no workers yet.
func (o *JobOptions) newCoordinator(r Resources) *coordinator.Coordinator {
	return &coordinator.Coordinator{
		Store: store.New(r.storeOptions()), Workers: cmp.Or(o.Workers, 1), Overwrite: o.Overwrite,
		ExchangeAbove: cmp.Or(o.ExchangeAbove, 16<<20), Threads: r.Threads, Patience: r.Patience, Version: Version(), Log: r.Logger,
	}
}

// run connects a coordinator to its workers, and has it do a job.
func (o *JobOptions) run(ctx context.Context, job func(*coordinator.Coordinator) (*result.Snapshot, error)) (*Model, error) {
	if o.Workers < 0 || o.Workers > 1 && o.NATS.URL == "" {
		return nil, fault.Usage.Errorf("--workers must be at least 1, and more need --nats; on one machine, see --threads")
	}
	p, err := o.start(ctx)
	if err != nil {
		return nil, err
	}
	defer p.stop()

	c := o.newCoordinator(p.Resources)
	var disconnect func()
	if o.NATS.URL == "" {
		c.Reserve = p.cache.SetAside
		c.Conn, disconnect, err = p.embedWorker(ctx, c.Store)
	} else {
		c.Reserve = p.cache.Reserve
		c.Conn, err = wire.Dial(ctx, p.wireOptions())
		disconnect = c.Conn.Close
	}
	if err != nil {
		return nil, err
	}
	defer disconnect()
	p.metrics.watchHealth(c.Conn)
	c.Watch = watchers{p.metrics}
	if o.Progress != nil {
		c.Watch = watchers{p.metrics, o.Progress}
	}

	published, err := job(c)
	if err != nil {
		return nil, err
	}
	return newModel(published), nil
}

// embedWorker starts a NATS server and a worker inside this process, and returns the connection to them.
func (p *process) embedWorker(ctx context.Context, st store.Store) (_ *wire.Conn, stop func(), _ error) {
	server, err := wire.Embed()
	if err != nil {
		return nil, nil, err
	}
	conn, err := server.Connect(p.wireOptions())
	if err != nil {
		server.Close()
		return nil, nil, err
	}
	var served sync.WaitGroup
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	served.Go(func() {
		err := p.serve(ctx, conn, st, worker.Options{})
		if err != nil {
			p.Logger.Error("the worker stopped", "error", err)
		}
	})
	return conn, func() {
		cancel()
		served.Wait()
		conn.Close()
		server.Close()
	}, nil
}

// watchers tells several about a job.
type watchers []Progress

func (ws watchers) each(tell func(Progress)) {
	for _, w := range ws {
		tell(w)
	}
}

func (ws watchers) Phase(name string)          { ws.each(func(w Progress) { w.Phase(name) }) }
func (ws watchers) Workers(count int)          { ws.each(func(w Progress) { w.Workers(count) }) }
func (ws watchers) Advanced(done, total int64) { ws.each(func(w Progress) { w.Advanced(done, total) }) }

// Iterated withholds a count of moved rows that means nothing. A start's first iteration has no labels to compare
// with, and centroids that shift while no row moves mean that none were kept, as in a fuzzy fit or after a resumption.
func (ws watchers) Iterated(k, iteration int, moved int64, shift float64) {
	if iteration == 1 || moved == 0 && shift > 0 {
		moved = -1
	}
	ws.each(func(w Progress) { w.Iterated(k, iteration, moved, shift) })
}
