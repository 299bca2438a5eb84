package main

import (
	"context"
	"sync"

	"github.com/spf13/pflag"

	"github.com/kmeans/kmeans/coordinator"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
	"github.com/kmeans/kmeans/worker"
)

// jobRunner wires up the coordinator of fit or predict.
type jobRunner struct {
	process
	out             string
	overwrite, json bool
	dryRun          bool
	workers         int
	maxDrift        driftLimit
}

func (r *jobRunner) outputFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&r.out, "output", "o", "", "the `folder` of the result (required)")
	flags.BoolVar(&r.overwrite, "overwrite", false, "replace another job's result in that folder")
	flags.BoolVar(&r.json, "json", false, "print model.json, with the result's path, in place of the summary")
	flags.BoolVar(&r.dryRun, "dry-run", false, "print the rows, the features, what is left out and the memory needed, and write nothing")
}

func (r *jobRunner) runFlags(flags *pflag.FlagSet) {
	flags.IntVar(&r.workers, "workers", 1, "with --nats, wait for this many workers; more may join later")
	r.flags(flags)
}

func (r *jobRunner) run(ctx context.Context, job func(context.Context, *coordinator.Coordinator) (*result.Model, error)) error {
	if r.workers < 1 || r.workers > 1 && r.nats.URL == "" {
		return fault.Usage.Errorf("--workers must be at least 1, and more need --nats; on one machine, see --threads")
	}
	display := r.newDisplay()
	defer display.close()
	stop, err := r.start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	st := store.New(store.Options{Log: r.log, Patience: r.nats.Patience})
	conn, disconnect, err := r.connect(ctx, st)
	if err != nil {
		return err
	}
	defer disconnect()

	reserve := r.cache.Reserve
	if r.nats.URL == "" {
		reserve = r.cache.SetAside
	}
	model, err := job(ctx, &coordinator.Coordinator{
		Store: st, Conn: conn, Workers: r.workers, Overwrite: r.overwrite, Threads: r.threads, Patience: r.nats.Patience,
		Reserve: reserve, Version: currentVersion(), Log: r.log, Watch: watchers{display, r.metrics},
	})
	if display.close(); err != nil {
		return err
	}
	return r.printResult(model, r.out, r.json)
}

// connect reaches the workers: through --nats, or else through a server and a worker inside this process.
func (r *jobRunner) connect(ctx context.Context, st store.Store) (_ *wire.Conn, disconnect func(), _ error) {
	if r.nats.URL != "" {
		conn, err := wire.Dial(ctx, r.nats)
		if err != nil {
			return nil, nil, err
		}
		r.metrics.watchHealth(conn)
		return conn, conn.Close, nil
	}
	server, err := wire.Embed()
	if err != nil {
		return nil, nil, err
	}
	conn, err := server.Connect(r.nats)
	if err != nil {
		server.Close()
		return nil, nil, err
	}
	r.metrics.watchHealth(conn)
	var served sync.WaitGroup
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	served.Go(func() {
		if err := r.serve(ctx, conn, st, worker.Options{}); err != nil {
			r.log.Error("the worker stopped", "error", err)
		}
	})
	return conn, func() {
		cancel()
		served.Wait()
		conn.Close()
		server.Close()
	}, nil
}
