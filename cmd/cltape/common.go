package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/cltape/cltape/formats/text/progress"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
	"github.com/spf13/cobra"
)

// progressLine shows how far the traces have been read. It is gone once they are read to their end; what
// prints before that goes through its Before.
var progressLine = progress.New(os.Stderr)

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// traces accepts from least to most trace files as arguments. A most of 0 means any number.
func traces(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most > 0 && len(args) > most {
			return usageError(cmd, fmt.Errorf("usage: %s", cmd.UseLine()))
		}
		return nil
	}
}

// withTraces makes a command's RunE from a function of the opened trace files that it was given.
func withTraces(run func(cmd *cobra.Command, files []*trace.File) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, paths []string) error {
		var files []*trace.File
		for _, path := range paths {
			file, err := trace.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			files = append(files, file)
		}
		progressLine.Follow(files)
		defer progressLine.Erase()
		return run(cmd, files)
	}
}

// interruptible returns a context that ends on Ctrl-C, for a command that has to clean up.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

// toleranceFlags adds the flags that say how results are compared.
func toleranceFlags(cmd *cobra.Command, t *compare.Tolerance) {
	f := cmd.Flags()
	f.BoolVar(&t.Exact, "exact", false, "compare floating-point values bit by bit")
	f.Float64Var(&t.Relative, "tolerance", 0, "the relative `error` that floating-point values may have (default 1e-2 for half, 1e-4 for float, 1e-10 for double)")
	f.Float64Var(&t.Absolute, "abs-tolerance", 0, "an absolute `error` that floating-point values may always have")
	f.StringVar(&t.Assume, "assume", "", "compare results that kernels declare as bytes as this `type`, such as float")
}

func printJSON(v any) error {
	encoder := json.NewEncoder(progressLine.Before(os.Stdout))
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}
