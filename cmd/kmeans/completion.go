package main

import (
	"github.com/spf13/cobra"

	"github.com/kmeans/kmeans/coordinator"
	"github.com/kmeans/kmeans/shared/cluster"
)

// completeValues has the shell offer the words that a flag takes.
func completeValues(root *cobra.Command) {
	for _, command := range root.Commands() {
		for flag, words := range coordinator.Words {
			// The only error is for a flag that this command lacks.
			_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
		}
		_ = command.RegisterFlagCompletionFunc("init", cobra.FixedCompletions(cluster.Starts, cobra.ShellCompDirectiveDefault))
	}
}
