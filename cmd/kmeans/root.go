package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/kernel"
)

// app is what all commands share.
type app struct {
	stdout, stderr io.Writer
	log            hclog.Logger
	// started is set once the command line has been understood.
	started bool

	config, logLevel, logFormat, kernel, cpuProfile string
	quiet                                           bool
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "kmeans",
		Short: "Exact k-means clustering of Parquet, Arrow and CSV data, in local folders or S3",
		Long: "Exact k-means clustering of Parquet, Arrow and CSV data, in local folders or S3.\n\n" +
			"Every flag is also a key of the --config file and a variable: --max-iter is max-iter and KMEANS_MAX_ITER.\n" +
			"A flag beats a variable, and a variable beats the file.",
		Version:       kmeans.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.config, "config", "", "read flags from this YAML `file`")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print only errors, and what --json asks for")
	flags.StringVar(&a.logLevel, "log-level", "info", "trace, debug, info, warn or error")
	flags.StringVar(&a.logFormat, "log-format", "text", "text or json")
	flags.StringVar(&a.kernel, "kernel", "auto", "force the instruction set: generic, avx2, avx512 or neon; the result is the same")
	flags.StringVar(&a.cpuProfile, "cpu-profile", "", "write a Go CPU profile to this `file`")
	root.AddCommand(a.fit(), a.predict(), a.dedup(), a.show(), a.worker(), a.generate(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(a.stdout, "kmeans %s %s/%s, %s kernels\n", kmeans.Version(), runtime.GOOS, runtime.GOARCH, kernel.Name())
			return err
		}),
	})
	completeValues(root)
	return root
}

// action wraps a command's work in what all need first.
func (a *app) action(work func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := applyDefaults(command, &a.config); err != nil {
			return err
		}
		if err := a.setUp(); err != nil {
			return err
		}
		if err := refuseZeros(command.Flags()); err != nil {
			return err
		}
		output := command.Flags().Lookup("output")
		dryRun, _ := command.Flags().GetBool("dry-run") // false for a command without the flag
		if output != nil && output.Value.String() == "" && !dryRun {
			return fault.Usage.Errorf("-o is required: the folder to write to")
		}
		a.started = true
		if a.cpuProfile != "" {
			file, err := os.Create(a.cpuProfile)
			if err != nil {
				return fault.Usage.Errorf("--cpu-profile: %w", err)
			}
			defer file.Close()
			if err := pprof.StartCPUProfile(file); err != nil {
				return err
			}
			defer pprof.StopCPUProfile()
		}
		return work(command, args)
	}
}

func (a *app) setUp() error {
	level := hclog.LevelFromString(a.logLevel)
	if level == hclog.NoLevel {
		return fault.Usage.Errorf("--log-level must be one of trace, debug, info, warn, error, not %q", a.logLevel)
	}
	a.logFormat = strings.ToLower(a.logFormat)
	if a.logFormat != "text" && a.logFormat != "json" {
		return fault.Usage.Errorf("--log-format must be text or json, not %q", a.logFormat)
	}
	if a.quiet {
		level = max(level, hclog.Error)
	}
	a.log = hclog.New(&hclog.LoggerOptions{Name: "kmeans", Level: level, Output: a.stderr, JSONFormat: a.logFormat == "json"})
	if a.kernel != "auto" {
		if err := kernel.Use(strings.ToLower(a.kernel)); err != nil {
			return fault.Usage.Errorf("--kernel: %w", err)
		}
	}
	return nil
}

// report shows the error that ended the run, also where Kubernetes looks for it.
func (a *app) report(err error, code int) {
	if a.log != nil && a.logFormat == "json" {
		a.log.Error(err.Error(), "exit_code", code)
	} else {
		_, _ = fmt.Fprintln(a.stderr, "kmeans:", printable(err.Error()))
	}
	if file, openErr := os.OpenFile("/dev/termination-log", os.O_WRONLY|os.O_TRUNC, 0); openErr == nil {
		_, _ = fmt.Fprintln(file, err)
		_ = file.Close()
	}
}
