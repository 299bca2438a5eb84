package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/synthetic"
)

func (a *app) generate() *cobra.Command {
	var (
		out  string
		opts synthetic.Options
	)
	command := &cobra.Command{
		Use:     "generate -o DIR --rows N --dims D --clusters K",
		Short:   "Write seeded sample data",
		Long:    "Write seeded sample data as Parquet: blobs of points around random centres. blob_id is each row's true cluster.",
		Example: "  kmeans generate -o data --rows 10000000 --dims 32 --clusters 64",
		Args:    cobra.NoArgs,
		RunE: a.action(func(command *cobra.Command, _ []string) error {
			files, err := synthetic.Write(command.Context(), store.New(store.Options{Log: a.log}), out, opts)
			if err != nil || a.quiet {
				return err
			}
			var bytes uint64
			for _, file := range files {
				bytes += uint64(file.Size)
			}
			_, err = fmt.Fprintf(a.stdout, "%s rows of %d dimensions in %s: %s\n",
				humanize.Comma(opts.Rows), opts.Dims, printable(out), humanize.IBytes(bytes))
			return err
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&out, "output", "o", "", "the `folder` to write to (required)")
	flags.Int64Var(&opts.Rows, "rows", 100_000, "the number of rows")
	flags.IntVar(&opts.Dims, "dims", 8, "the number of features")
	flags.IntVar(&opts.Clusters, "clusters", 10, "the number of blobs")
	flags.Int64Var(&opts.Seed, "seed", 0, "another seed gives other data")
	flags.BoolVar(&opts.Vector, "vector", false, "put the features in one list column, as embeddings are stored")
	flags.IntVar(&opts.Threads, "threads", 0, "files to write at once (default: one for each CPU)")
	flags.BoolVar(&opts.Overwrite, "overwrite", false, "replace data that was generated with other flags")
	return command
}
