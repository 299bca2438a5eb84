package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/coordinator"
	"github.com/kmeans/kmeans/shared/result"
)

func (a *app) dedup() *cobra.Command {
	var (
		o kmeans.DedupOptions
		k string
	)
	runner := &jobRunner{app: a, options: &o.JobOptions}
	command := &cobra.Command{
		Use:   "dedup INPUT... -o OUT",
		Short: "Mark each row that is similar to an earlier one",
		Long: "Cluster the rows by cosine, and mark each that is similar to an earlier one.\n\n" +
			"Every mark is checked exactly. The share of the duplicates that were found is measured on a sample, and reported.",
		Example: "  kmeans dedup embeddings --similarity 0.95 --prefer quality -o deduplicated",
		Args:    atLeast(1, "INPUT"),
		RunE: a.action(func(command *cobra.Command, inputs []string) error {
			if k != coordinator.AutoK {
				var err error
				o.K, o.MaxK, err = coordinator.ParseK(k)
				if err != nil {
					return err
				}
			}
			o.Inputs, o.Logger = inputs, a.log
			if runner.dryRun {
				return runner.printPreview(kmeans.PreviewDedup(command.Context(), o))
			}
			return runner.run(o.Output, func() (*kmeans.Model, error) { return kmeans.Dedup(command.Context(), o) })
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	defaults := coordinator.DedupDefaults()
	flags.Float64Var(&o.Similarity, "similarity", defaults.Similarity, "the least cosine similarity of a duplicate to an earlier row")
	flags.StringVar(&o.Prefer, "prefer", "", "rows with higher values in this `column` of numbers or times count as the earlier ones")
	flags.IntVar(&o.Probes, "probes", 0, "compare each row in this `number` of nearest clusters (default: 3, and up to 12 while the recall is below 99%)")
	flags.StringVarP(&k, "k", "k", defaults.K, "the `number` of clusters, or auto for twice the square root of the rows")
	runner.outputFlags(flags, &o.Output)

	ofFit := pflag.NewFlagSet("", pflag.ContinueOnError)
	ofFit.SortFlags = false
	fitFlags(ofFit, &o.FitOptions, defaults)
	ofFit.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"method", "fuzziness", "previous", "max-drift", "as-of"}, flag.Name) {
			flags.AddFlag(flag)
		}
	})
	runner.runFlags(flags)
	return command
}

// duplicates is the summary's line on what dedup found.
func duplicates(m *result.Model) string {
	found := m.Duplicates
	text := fmt.Sprintf("%s at similarity %g", rows(found.Count), m.Settings.Similarity)
	if found.Recall == nil {
		return fmt.Sprintf("%s; a full search for %s found none", text, rows(int64(found.SampleRows)))
	}
	return fmt.Sprintf("%s; recall %g%%, %s of the %s that a full search found in a sample", text, math.Floor(1000**found.Recall)/10,
		humanize.Comma(int64(found.SampleMarked)), humanize.Comma(int64(found.SampleDuplicates)))
}
