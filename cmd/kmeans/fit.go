package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/coordinator"
	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
)

func (a *app) fit() *cobra.Command {
	var (
		o kmeans.FitOptions
		k string
	)
	runner := &jobRunner{app: a, options: &o.JobOptions}
	command := &cobra.Command{
		Use:   "fit INPUT... -k K -o OUT",
		Short: "Cluster the rows, label each, and publish the result",
		Long: "Cluster the rows, label each, and publish the result.\n\n" +
			"INPUT is a file, a folder, a glob, or a Delta or Iceberg table.\n" +
			"Like OUT, it is a local path or s3://bucket/prefix. With --catalog, it may be iceberg:NAMESPACE.TABLE.\n" +
			"Running the same job again resumes it, or does nothing if it is finished.",
		Example: "  kmeans fit customers.csv -k 2..10 --scale standard -o segments\n" +
			"  kmeans fit s3://lake/vectors -k 1024 -o s3://lake/codebook --nats nats://nats:4222 --workers 8",
		Args: atLeast(1, "INPUT"),
		RunE: a.action(func(command *cobra.Command, inputs []string) error {
			var err error
			o.K, o.MaxK, err = coordinator.ParseK(k)
			if err != nil {
				return err
			}
			o.Inputs, o.Logger = inputs, a.log
			if runner.dryRun {
				return runner.printPreview(kmeans.PreviewFit(command.Context(), o))
			}
			return runner.run(o.Output, func() (*kmeans.Model, error) { return kmeans.Fit(command.Context(), o) })
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&k, "k", "k", "", "the `number` of clusters, or a range such as 2..12 to choose from (required)")
	runner.outputFlags(flags, &o.Output)
	fitFlags(flags, &o, coordinator.Defaults())
	runner.runFlags(flags)
	return command
}

// fitFlags are those of fit that affect its result, but for -k. Dedup has most of them too.
func fitFlags(flags *pflag.FlagSet, o *kmeans.FitOptions, defaults result.Settings) {
	flags.StringSliceVar(&o.Columns, "columns", nil, "the feature `columns` (default: the one vector column, or else the numbers that are not named like keys, codes or labels)")
	flags.StringSliceVar(&o.Exclude, "exclude", nil, "`columns` that are not features")
	flags.StringSliceVar(&o.Categorical, "categorical", nil, "`columns` that become a 0/1 feature for each of their 100 most frequent values, and one for the others")
	flags.StringSliceVar(&o.Log, "log", nil, "feature `columns` to cluster as sign(x) × log(1 + |x|)")
	tableFlags(flags, &o.TableOptions, defaults)
	byClusterFlag(flags, &o.TableOptions)
	flags.StringVar(&o.Weights, "weights", "", "the `column` of row weights")
	flags.StringVar((*string)(&o.Scale), "scale", defaults.Scale, "none, standard or minmax")
	flags.StringVar((*string)(&o.Metric), "metric", defaults.Metric, "euclidean or cosine")
	flags.StringVar((*string)(&o.Method), "method", defaults.Method, "kmeans, or fuzzy for fuzzy c-means")
	flags.Float64Var(&o.Fuzziness, "fuzziness", defaults.Fuzziness, "the exponent of fuzzy c-means")
	flags.StringVar((*string)(&o.Init), "init", defaults.Init, strings.Join(cluster.Starts, ", ")+", or a table of k starting centroids")
	flags.IntVar(&o.Restarts, "restarts", defaults.Restarts, "keep the lowest inertia of this many starts")
	o.MaxIter = flags.Int("max-iter", defaults.MaxIter, "stop after this many iterations; 0 publishes the start, with exact labels")
	o.Tol = flags.Float64("tol", defaults.Tol, "stop when the summed squared shift is at most this times the mean column variance")
	flags.Int64Var(&o.Seed, "seed", 0, "the seed of all random choices")
	flags.Int64Var(&o.Sample, "sample", 0, "fit on this many `rows`, and label all")
	flags.StringVar(&o.MaxSize, "max-size", "", "give no cluster more rows, or weight, than this `size`: a number, or a multiple of the mean such as 1.2x")
	flags.Float64Var(&o.Outliers, "outliers", 0, "flag this `share` of the rows as outliers")
	flags.StringVar(&o.Previous, "previous", "", "keep the cluster ids of this `result`, or of the latest earlier one in this folder")
	flags.Var((*driftLimit)(&o.MaxDrift), "max-drift", "with --previous, fail if the input has drifted past this `limit`, or off to accept anything (default: 10)")
	flags.StringVar(&o.AsOf, "as-of", "", "the result's place in its series, as a date or `time` (default: the date in OUT's name, that of the result it replaces, or now)")
	flags.IntVar(&o.Groups, "groups", 0, "merge the clusters into this many groups along their Ward tree")
	lakeFlags(flags, &o.LakeOptions)
}

func (a *app) predict() *cobra.Command {
	var o kmeans.PredictOptions
	runner := &jobRunner{app: a, options: &o.JobOptions}
	command := &cobra.Command{
		Use:   "predict MODEL INPUT... -o OUT",
		Short: "Label new rows with a finished result",
		Long: "Label new rows with a finished result, applying its preprocessing. Columns are matched by name.\n\n" +
			"MODEL is a result, or a folder of results of which the latest is taken.",
		Example: "  kmeans predict segments new-customers.csv -o new-segments",
		Args:    atLeast(2, "MODEL and INPUT"),
		RunE: a.action(func(command *cobra.Command, args []string) error {
			o.Model, o.Inputs, o.Logger = args[0], args[1:], a.log
			if runner.dryRun {
				return runner.printPreview(kmeans.PreviewPredict(command.Context(), o))
			}
			return runner.run(o.Output, func() (*kmeans.Model, error) { return kmeans.Predict(command.Context(), o) })
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	runner.outputFlags(flags, &o.Output)
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	shared.SortFlags = false
	tableFlags(shared, &o.TableOptions, result.Settings{}) // No default is shown in place of the fit's.
	shared.VisitAll(func(flag *pflag.Flag) { flag.Usage += " (default: as for the fit)" })
	flags.AddFlagSet(shared)
	byClusterFlag(flags, &o.TableOptions)
	flags.Var((*driftLimit)(&o.MaxDrift), "max-drift", "fail if the rows have drifted from the model's past this `limit` (default: off)")
	lakeFlags(flags, &o.LakeOptions)
	runner.runFlags(flags)
	return command
}

// byClusterFlag is apart from tableFlags, since predict does not take it from the fit.
func byClusterFlag(flags *pflag.FlagSet, o *kmeans.TableOptions) {
	flags.BoolVar(&o.ByCluster, "by-cluster", false, "write each cluster's assignments into a folder of their own, nearest first")
}

func atLeast(count int, names string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < count {
			return fault.Usage.Errorf("%s needs %s", command.Name(), names)
		}
		return nil
	}
}
