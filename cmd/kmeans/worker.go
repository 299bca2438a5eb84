package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
	"github.com/kmeans/kmeans/worker"
)

func (a *app) worker() *cobra.Command {
	var (
		once  bool
		allow []string
	)
	p := &process{app: a}
	command := &cobra.Command{
		Use:     "worker --nats URL",
		Short:   "Serve the jobs of coordinators",
		Long:    "Serve the jobs of coordinators. A worker reads and writes S3 with its own AWS_* settings.",
		Example: "  kmeans worker --nats nats://nats:4222 --memory 8GiB",
		Args:    cobra.NoArgs,
		RunE: a.action(func(command *cobra.Command, _ []string) error {
			if p.nats.URL == "" {
				return fault.Usage.Errorf("--nats is required: the URL of the NATS server")
			}
			ctx := command.Context()
			stop, err := p.start(ctx)
			if err != nil {
				return err
			}
			defer stop()
			conn, err := wire.Dial(ctx, p.nats)
			if err != nil {
				return err
			}
			defer conn.Close()
			p.metrics.watchHealth(conn)
			st := store.New(store.Options{Log: a.log, Patience: p.nats.Patience, Restricted: true, Allow: allow})
			if err := p.serve(ctx, conn, st, worker.Options{Once: once, Log: a.log}); err != nil {
				return err
			}
			return context.Cause(ctx) // a worker that was stopped must not look done, or it would not be replaced
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&once, "once", false, "exit when the first job is published or has failed for good")
	flags.StringSliceVar(&allow, "allow", nil, "local `folders` that jobs may read and write (default: none)")
	p.flags(flags)
	return command
}
