package main

import (
	"os"
	"strings"

	"github.com/cltape/cltape/formats/npy"
	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/replay"
	"github.com/cltape/cltape/trace"
	"github.com/spf13/cobra"
)

func init() {
	var p replay.Peek
	cmd := &cobra.Command{
		Use:   "buffer TRACE --launch N --arg ARG -o FILE",
		Short: "Write what a buffer or an image holds at a launch, for NumPy or as raw bytes",
		Long: `Write what a buffer or an image holds at a launch, for NumPy or as raw bytes.

The trace is replayed up to the launch, so its kernels run with your rights.`,
		Example: `  cltape buffer app.cltape --launch 42 --arg result --shape 480,640 -o result.npy
  cltape buffer app.cltape --kernel blur --arg 0 --before -o input.bin`,
		Args: usage(cobra.ExactArgs(1)),
	}
	choiceFlags(cmd, &p.Choice, "the launch numbered `N`")
	f := cmd.Flags()
	f.StringVar(&p.Arg, "arg", "", "the launch's `argument`, by position from 0 or by name")
	f.Uint64Var((*uint64)(&p.Object), "id", 0, "instead of an argument, the buffer or image with this `number`, as dump and replay show it")
	f.BoolVar(&p.Before, "before", false, "what the launch found, and not what it left")
	f.StringVar(&p.Type, "type", "", "the elements' `type`, such as float or uchar4 (default as the kernel declares it)")
	f.UintSliceVar(&p.Shape, "shape", nil, "the array's `lengths`, the slowest first (default one row, or an image's own)")
	output := f.StringP("output", "o", "", "the `file` to write: NumPy's format if it ends in .npy, else raw bytes; - for standard output")
	asJSON := jsonFlag(cmd)
	cmd.RunE = withTraces(func(cmd *cobra.Command, files []*trace.File) error {
		if err := checkExport(cmd, *output, *asJSON); err != nil {
			return err
		}
		ctx, stop := interruptible(cmd)
		defer stop()
		if strings.HasSuffix(strings.ToLower(*output), ".npy") {
			p.Header = npy.Header
		}
		result, err := replay.WriteBuffer(ctx, files[0], p, *output, replay.Console{Stderr: os.Stderr})
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(result)
		}
		text.Buffer(progressLine.Before(os.Stderr), result)
		return nil
	})
	root.AddCommand(cmd)
}
