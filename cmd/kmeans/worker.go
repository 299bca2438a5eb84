package main

import (
	"github.com/spf13/cobra"

	"github.com/kmeans/kmeans"
)

func (a *app) worker() *cobra.Command {
	var options kmeans.ServeOptions
	command := &cobra.Command{
		Use:     "worker --nats URL",
		Short:   "Serve the jobs of coordinators",
		Long:    "Serve the jobs of coordinators. A worker reads and writes S3 with its own AWS_* settings.",
		Example: "  kmeans worker --nats nats://nats:4222 --memory 8GiB",
		Args:    cobra.NoArgs,
		RunE: a.action(func(command *cobra.Command, _ []string) error {
			options.Logger = a.log
			return kmeans.Serve(command.Context(), options)
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&options.Once, "once", false, "exit when the first job is published or has failed for good")
	flags.StringSliceVar(&options.Allow, "allow", nil, "local `folders` that jobs may read and write (default: none)")
	resourceFlags(flags, &options.Resources)
	return command
}
