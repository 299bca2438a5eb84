package main

import (
	"encoding/json"

	"github.com/spf13/pflag"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/shared/result"
)

// jobRunner runs fit, predict or dedup, and shows its progress and its result.
type jobRunner struct {
	*app
	options      *kmeans.JobOptions
	json, dryRun bool
}

func (r *jobRunner) outputFlags(flags *pflag.FlagSet, output *string) {
	flags.StringVarP(output, "output", "o", "", "the `folder` of the result (required)")
	flags.BoolVar(&r.options.Overwrite, "overwrite", false, "replace another job's result in that folder")
	flags.BoolVar(&r.json, "json", false, "print model.json, with the result's path, in place of the summary")
	flags.BoolVar(&r.dryRun, "dry-run", false, "print the rows, the features, what is left out and the memory needed, and write nothing")
}

func (r *jobRunner) runFlags(flags *pflag.FlagSet) {
	flags.IntVar(&r.options.Workers, "workers", 1, "with --nats, wait for this many workers; more may join later")
	flags.Func("exchange-above", "with --nats, pass sums and centroids through OUT's store once the centroids times the workers "+
		"reach this `size` (default: 16MiB)", func(text string) error {
		bytes, err := parseSize(text)
		r.options.ExchangeAbove = max(bytes, 1) // 0 would stand for the default.
		return err
	})
	resourceFlags(flags, &r.options.Resources)
}

// run calls job, which must read r.options only then, and prints the result that it published in output.
func (r *jobRunner) run(output string, job func() (*kmeans.Model, error)) error {
	display := r.newDisplay()
	defer display.close()
	r.options.Logger, r.options.Progress = r.log, display
	model, err := job()
	display.close()
	if err != nil || r.quiet && !r.json {
		return err
	}
	encoded, err := model.JSON()
	if err != nil {
		return err
	}
	var record result.Model
	err = json.Unmarshal(encoded, &record)
	if err != nil {
		return err
	}
	return r.printResult(&record, output, r.json)
}
