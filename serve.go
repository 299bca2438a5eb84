package kmeans

import (
	"context"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
	"github.com/kmeans/kmeans/worker"
)

// ServeOptions are the flags of `kmeans worker`.
type ServeOptions struct {
	// Once ends the worker when its first job is published or has failed for good.
	Once bool
	// Allow lists the local folders that jobs may read and write.
	Allow []string

	Resources
}

// Serve is a worker for the coordinators at options.NATS. When ctx ends, it returns the cause.
func Serve(ctx context.Context, options ServeOptions) error {
	if options.NATS.URL == "" {
		return fault.Usage.Errorf("--nats is required: the URL of the NATS server")
	}
	p, err := options.start(ctx)
	if err != nil {
		return err
	}
	defer p.stop()
	conn, err := wire.Dial(ctx, p.wireOptions())
	if err != nil {
		return err
	}
	defer conn.Close()
	p.metrics.watchHealth(conn)
	confined := p.storeOptions()
	confined.Restricted, confined.Allow = true, options.Allow
	st := store.New(confined)
	err = p.serve(ctx, conn, st, worker.Options{Once: options.Once, Store: st, Log: p.Logger})
	if err != nil {
		return err
	}
	return context.Cause(ctx) // A worker that was stopped must not look done, or it would not be replaced.
}
