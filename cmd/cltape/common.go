package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/cltape/cltape/formats/text/progress"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// progressLine shows how far the traces have been read. It is gone once they are read to their end; what
// prints before that goes through its Before.
var progressLine = progress.New(os.Stderr)

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// usage makes a check of a command's arguments fail with the way to call the command.
func usage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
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

// checkExport returns an error unless -o names a place for bytes that are not for a person to read.
func checkExport(cmd *cobra.Command, output string, asJSON bool) error {
	if output == "" || output == outfile.Stdout && (asJSON || term.IsTerminal(int(os.Stdout.Fd()))) {
		return usageError(cmd, errors.New("name the file to write with -o"))
	}
	return cmp.Or(outfile.CheckWritable(output, cmd.Flags().Args()...), outfile.CheckNoTrace(output))
}

// checkNotStdout is for a recording, whose program prints on standard output too.
func checkNotStdout(output string) error {
	if output == outfile.Stdout {
		return errors.New("a trace cannot go to standard output; name a file with -o")
	}
	return nil
}

// show prints a command's result on standard output, as JSON or as text.
func show[T any](asJSON bool, result T, asText func(io.Writer, T)) error {
	if asJSON {
		return printJSON(result)
	}
	out := bufio.NewWriter(progressLine.Before(os.Stdout))
	asText(out, result)
	return out.Flush()
}

func printJSON(v any) error {
	encoder := json.NewEncoder(progressLine.Before(os.Stdout))
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}
