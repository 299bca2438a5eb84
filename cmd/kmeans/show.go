package main

import (
	"github.com/spf13/cobra"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

func (a *app) show() *cobra.Command {
	var (
		asJSON  bool
		options store.Options
	)
	command := &cobra.Command{
		Use:     "show RESULT",
		Short:   "Print the summary of a result, or of the latest in a series",
		Example: "  kmeans show segments\n  kmeans show s3://lake/nightly --json | jq -r .path",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fault.Usage.Errorf("show needs one RESULT")
			}
			return nil
		},
		RunE: a.action(func(command *cobra.Command, args []string) error {
			options.Log = a.log
			st := store.New(options)
			folder, err := result.Find(command.Context(), st, args[0])
			if err != nil {
				return err
			}
			model, err := result.ReadModel(command.Context(), st, folder)
			if err != nil {
				return err
			}
			model.Path = folder
			return a.printResult(model, folder, asJSON)
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print model.json, with the result's path, in place of the summary")
	s3Flags(command.Flags(), &options.NoSignRequest, &options.RequesterPays)
	command.Flags().DurationVar(&options.Patience, "patience", store.DefaultPatience, "exit 75 once the store has been away this long")
	return command
}
