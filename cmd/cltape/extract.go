package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cltape/cltape/formats/reproducer"
	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/replay"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/spf13/cobra"
)

func init() {
	var choice replay.Choice
	cmd := &cobra.Command{
		Use:   "extract TRACE --launch N[:M] -o OUT",
		Short: "Cut launches out of a trace, as a small trace or as a C program",
		Long: `Cut launches out of a trace, as a small trace or as a C program.

The trace is replayed up to the launches, so its kernels run with your rights. The result holds
their programs, the memory that they can reach and their expected outputs, and nothing else.`,
		Example: `  cltape extract app.cltape --launch 42 -o one.cltape
  cltape extract app.cltape --kernel blur --format c -o blur && make -C blur run`,
		Args: usage(cobra.ExactArgs(1)),
	}
	choiceFlags(cmd, &choice, "the launches numbered `N[:M]`, both included; either may be left out")
	output := cmd.Flags().StringP("output", "o", "", "the `path` to write: a file, or a new folder for a C program")
	format := cmd.Flags().String("format", "trace", "`trace` or c")
	completeWith(cmd, "format", "trace", "c")
	asJSON := jsonFlag(cmd)
	cmd.RunE = withTraces(func(cmd *cobra.Command, files []*trace.File) error {
		export, err := replay.Exporter(replay.AsTrace), outfile.CheckWritable(*output, files[0].Path)
		switch {
		case *output == "" || *output == outfile.Stdout:
			err = usageError(cmd, errors.New("name what to write with -o"))
		case strings.EqualFold(*format, "c"):
			export, err = reproducer.Write, outfile.CheckDir(*output)
		case !strings.EqualFold(*format, "trace"):
			err = usageError(cmd, fmt.Errorf("format %q is unknown; use trace or c", *format))
		case strings.HasSuffix(*output, ".c"):
			err = usageError(cmd, fmt.Errorf("%s would hold a trace; for a C program add --format c, and name a new folder", *output))
		}
		if err != nil {
			return err
		}
		ctx, stop := interruptible(cmd)
		defer stop()
		result, err := replay.Extract(ctx, files[0], choice, *output, export, replay.Console{Stderr: os.Stderr})
		if err != nil {
			return err
		}
		return show(*asJSON, result, text.Extracted)
	})
	root.AddCommand(cmd)
}
