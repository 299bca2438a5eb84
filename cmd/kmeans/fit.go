package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kmeans/kmeans/coordinator"
	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
)

func (a *app) fit() *cobra.Command {
	s, runner := coordinator.Defaults(), &jobRunner{app: a}
	command := &cobra.Command{
		Use:   "fit INPUT... -k K -o OUT",
		Short: "Cluster the rows, label each, and publish the result",
		Long: "Cluster the rows, label each, and publish the result.\n\n" +
			"INPUT is a file, a folder or a glob, and like OUT is a local path or s3://bucket/prefix.\n" +
			"Running the same job again resumes it, or does nothing if it is finished.",
		Example: "  kmeans fit customers.csv -k 2..10 --scale standard -o segments\n" +
			"  kmeans fit s3://lake/vectors -k 1024 -o s3://lake/codebook --nats nats://nats:4222 --workers 8",
		Args: atLeast(1, "INPUT"),
		RunE: a.action(func(command *cobra.Command, inputs []string) error {
			job := coordinator.Job{Inputs: inputs, Out: runner.out, Settings: s, MaxDrift: float64(runner.maxDrift)}
			if runner.dryRun {
				return runner.preview(func(c *coordinator.Coordinator) (*coordinator.Preview, error) {
					return c.PreviewFit(command.Context(), job)
				})
			}
			return runner.run(command.Context(), func(ctx context.Context, c *coordinator.Coordinator) (*result.Model, error) {
				return c.Fit(ctx, job)
			})
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&s.K, "k", "k", "", "the `number` of clusters, or a range such as 2..12 to choose from (required)")
	runner.outputFlags(flags)
	flags.StringSliceVar(&s.Columns, "columns", nil, "the feature `columns` (default: the one vector column, or else the numbers that are not named like keys, codes or labels)")
	flags.StringSliceVar(&s.Exclude, "exclude", nil, "`columns` that are not features")
	labellingFlags(flags, &s)
	flags.StringVar(&s.Weights, "weights", "", "the `column` of row weights")
	flags.StringVar(&s.Scale, "scale", s.Scale, "none, standard or minmax")
	flags.StringVar(&s.Metric, "metric", s.Metric, "euclidean or cosine")
	flags.StringVar(&s.Method, "method", s.Method, "kmeans, or fuzzy for fuzzy c-means")
	flags.Float64Var(&s.Fuzziness, "fuzziness", s.Fuzziness, "the exponent of fuzzy c-means")
	flags.StringVar(&s.Init, "init", s.Init, strings.Join(cluster.Starts, ", ")+", or a table of k starting centroids")
	flags.IntVar(&s.Restarts, "restarts", s.Restarts, "keep the lowest inertia of this many starts")
	flags.IntVar(&s.MaxIter, "max-iter", s.MaxIter, "stop after this many iterations")
	flags.Float64Var(&s.Tol, "tol", s.Tol, "stop when the summed squared shift is at most this times the mean column variance")
	flags.Int64Var(&s.Seed, "seed", 0, "the seed of all random choices")
	flags.Int64Var(&s.Sample, "sample", 0, "fit on this many `rows`, and label all")
	flags.Float64Var(&s.Outliers, "outliers", 0, "flag this `share` of the rows as outliers")
	flags.StringVar(&s.Previous, "previous", "", "keep the cluster ids of this `result`, or of the latest earlier one in this folder")
	flags.Var(&runner.maxDrift, "max-drift", "with --previous, fail if the input has drifted past this `limit`, or off to accept anything (default: 10)")
	flags.StringVar(&s.AsOf, "as-of", "", "the result's place in its series, as a date or `time` (default: the date in OUT's name, that of the result it replaces, or now)")
	flags.IntVar(&s.Groups, "groups", 0, "merge the clusters into this many groups along their Ward tree")
	runner.runFlags(flags)
	return command
}

func (a *app) predict() *cobra.Command {
	var s result.Settings // zero, so that --help shows no default in place of the fit's
	runner := &jobRunner{app: a}
	command := &cobra.Command{
		Use:   "predict MODEL INPUT... -o OUT",
		Short: "Label new rows with a finished result",
		Long: "Label new rows with a finished result, applying its preprocessing. Columns are matched by name.\n\n" +
			"MODEL is a result, or a folder of results of which the latest is taken.",
		Example: "  kmeans predict segments new-customers.csv -o new-segments",
		Args:    atLeast(2, "MODEL and INPUT"),
		RunE: a.action(func(command *cobra.Command, args []string) error {
			flags := command.Flags()
			overrides := coordinator.Overrides{
				ID: ifGiven(flags, "id", &s.ID), Keep: ifGiven(flags, "keep", &s.Keep), Format: ifGiven(flags, "format", &s.Format),
				Missing: ifGiven(flags, "missing", &s.Missing), MaxSkipped: ifGiven(flags, "max-skipped", &s.MaxSkipped),
				NA:     ifGiven(flags, "na", &s.NA),
				Header: ifGiven(flags, "header", &s.Header), Delimiter: ifGiven(flags, "delimiter", &s.Delimiter),
				Decimal: ifGiven(flags, "decimal", &s.Decimal), Encoding: ifGiven(flags, "encoding", &s.Encoding),
			}
			job := coordinator.Job{Inputs: args[1:], Out: runner.out, MaxDrift: float64(runner.maxDrift)}
			if runner.dryRun {
				return runner.preview(func(c *coordinator.Coordinator) (*coordinator.Preview, error) {
					return c.PreviewPredict(command.Context(), args[0], job, overrides)
				})
			}
			return runner.run(command.Context(), func(ctx context.Context, c *coordinator.Coordinator) (*result.Model, error) {
				return c.Predict(ctx, args[0], job, overrides)
			})
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	runner.outputFlags(flags)
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	shared.SortFlags = false
	labellingFlags(shared, &s)
	shared.VisitAll(func(flag *pflag.Flag) { flag.Usage += " (default: as for the fit)" })
	flags.AddFlagSet(shared)
	flags.Var(&runner.maxDrift, "max-drift", "fail if the rows have drifted from the model's past this `limit` (default: off)")
	runner.runFlags(flags)
	return command
}

// labellingFlags are the settings that fit and predict share.
func labellingFlags(flags *pflag.FlagSet, s *result.Settings) {
	flags.StringSliceVar(&s.ID, "id", nil, "key `columns` to copy into the assignments, in place of those named like ids and keys")
	flags.StringSliceVar(&s.Keep, "keep", nil, "more `columns` to copy into the assignments, or '*' for all")
	flags.StringVar(&s.Missing, "missing", s.Missing, "for null, NaN and Inf: skip the row, use the mean, or error")
	flags.StringSliceVar(&s.NA, "na", nil, "more `values` that count as missing, such as -9999")
	flags.Float64Var(&s.MaxSkipped, "max-skipped", s.MaxSkipped, "fail if more than this `share` of the rows is skipped")
	flags.StringVar(&s.Format, "format", s.Format, "parquet or csv, for the assignments and the centroids")
	flags.StringVar(&s.Header, "header", "", "whether CSV input has a header: auto, yes or no")
	flags.StringVar(&s.Delimiter, "delimiter", "", "the `character` between the cells of CSV input, or tab, space or auto")
	flags.StringVar(&s.Decimal, "decimal", "", "the decimal `mark` of CSV input: auto, point or comma")
	flags.StringVar(&s.Encoding, "encoding", "", "the `name` of CSV input's encoding where that is not utf-8, such as windows-1252")
}

func ifGiven[T any](flags *pflag.FlagSet, name string, value *T) *T {
	if !flags.Changed(name) {
		return nil
	}
	return value
}

func atLeast(count int, names string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < count {
			return fault.Usage.Errorf("%s needs %s", command.Name(), names)
		}
		return nil
	}
}
