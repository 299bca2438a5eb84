// Command kmeans clusters Parquet, Arrow and CSV data in local folders or S3.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/shared/fault"
)

func main() {
	os.Exit(run(interruptible(), os.Args[1:], os.Stdout, os.Stderr))
}

// run executes a command line, and is the one place that turns errors into exit codes.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	app := &app{stdout: stdout, stderr: stderr}
	root := app.root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	code := int(fault.KindOf(err))
	if signal, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		code, err = signal.exitCode(), signal
	} else if !app.started {
		code, err = int(fault.Usage), fmt.Errorf("%w\nRun '%s --help' for usage.", err, command.CommandPath()) //nolint:staticcheck // shown as it is
	}
	if errors.Is(err, kmeans.ErrDrift) {
		err = fmt.Errorf("%w\nIf the change is real, accept it once with:\n  %s", err, acceptingCommand(args))
	}
	app.report(err, code)
	return code
}

// interruption is a signal that ended the run.
type interruption syscall.Signal

func (i interruption) Error() string {
	return fmt.Sprintf("stopped by a signal (%v); the same command resumes", syscall.Signal(i))
}

func (i interruption) exitCode() int { return 128 + int(i) }

// interruptible returns a context that the first SIGINT or SIGTERM ends. A second one ends the process.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		cancel(interruption((<-signals).(syscall.Signal)))
		os.Exit(interruption((<-signals).(syscall.Signal)).exitCode())
	}()
	return ctx
}
