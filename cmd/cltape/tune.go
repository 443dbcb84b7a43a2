package main

import (
	"os"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/replay"
	"github.com/cltape/cltape/trace"
	"github.com/spf13/cobra"
)

func init() {
	var s replay.Search
	cmd := &cobra.Command{
		Use:   "tune TRACE --launch N",
		Short: "Search work-group sizes and build options for a faster launch with the same outputs",
		Long: `Search work-group sizes and build options for a faster launch with the same outputs.

The trace is replayed up to the launch, so its kernels run with your rights. Each build is then
tried with each work-group size, on the same inputs. Ctrl-C prints the results so far.`,
		Example: `  cltape tune app.cltape --launch 42
  cltape tune app.cltape --kernel blur -D TILE=8,16,32 --options=-cl-fast-relaxed-math
  cltape tune app.cltape --kernel blur --sizes 8x8,16x16,auto --device gpu`,
		Args: usage(cobra.ExactArgs(1)),
	}
	choiceFlags(cmd, &s.Choice, "the launch numbered `N`")
	f := cmd.Flags()
	f.StringSliceVar(&s.Sizes, "sizes", nil, "the work-group `sizes` to try, such as 64, 16x8 or auto (default those that are valid)")
	f.IntVar(&s.MaxSizes, "max-sizes", 64, "try only the likeliest `N` of the valid sizes")
	f.StringArrayVar(&s.Builds, "options", nil, "also try a build with these `options` appended; may be repeated")
	f.StringArrayVarP(&s.Defines, "define", "D", nil, "also try a macro with each of its values, as `NAME=A,B`; may be repeated")
	f.IntVar(&s.Judging.Repeat, "repeat", 15, "time each promising candidate `N` times")
	toleranceFlags(cmd, &s.Judging.Tolerance)
	asJSON := jsonFlag(cmd)
	cmd.RunE = withTraces(func(cmd *cobra.Command, files []*trace.File) error {
		ctx, stop := interruptible(cmd)
		defer stop()
		s.Tried = text.TuningProgress(progressLine.Before(os.Stderr))
		result, err := replay.Tune(ctx, files[0], s, replay.Console{Stderr: os.Stderr})
		if err != nil {
			return err
		}
		return show(*asJSON, result, text.Tuned)
	})
	root.AddCommand(cmd)
}
