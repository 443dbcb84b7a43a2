package main

import (
	"os"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/replay"
	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/spf13/cobra"
)

func init() {
	var o replay.Options
	cmd := &cobra.Command{
		Use:   "replay TRACE",
		Short: "Run a trace again on any device, check its results, and compare kernel times",
		Long: `Run a trace again on any device, check its results, and compare kernel times.

This runs the trace's kernels with your rights, so replay only what you would run as a program.
The exit status is 1 if a result differs, and 2 if the trace cannot be replayed.`,
		Example: `  cltape replay app.cltape
  cltape replay app.cltape --device gpu --against cpu
  cltape replay app.cltape --build-options=-cl-fast-relaxed-math --repeat 10`,
		Args: usage(cobra.ExactArgs(1)),
	}
	f := cmd.Flags()
	f.StringVarP(&o.Device, "device", "d", "", "the `device` to run on: PLATFORM:DEVICE, cpu, gpu or part of a name (default the recorded one, else the best)")
	f.StringVar(&o.BuildOptions, "build-options", "", "`options` to append to every build")
	f.StringVar(&o.SourceDir, "source-dir", "", "build the edited sources in this `folder`, which \"cltape sources\" wrote")
	f.StringVarP(&o.Output, "output", "o", "", "record the replay in this `file`")
	f.BoolVar(&o.Checkpoints, "checkpoints", false, "store each launch's outputs in the trace of -o, whose replay then names the first launch that differs")
	f.StringVar(&o.Against, "against", "", "run this `device` in step, and name the first launch whose outputs differ")
	f.IntVar(&o.Repeat, "repeat", 0, "after a warm-up, run `N` times and give each kernel's median and spread")
	f.StringVar(&o.Timing, "timing", "", "which launches to time: `all`, sampled or off (default all but long series of short ones)")
	f.DurationVar(&o.Timeout, "timeout", 0, "how long one call may take before the driver counts as hung (default 1m, more for long kernels and large sources)")
	f.BoolVar(&o.Once, "once", false, "make no further runs to look into a difference")
	completeWith(cmd, "device", "cpu", "gpu")
	completeWith(cmd, "against", "cpu", "gpu")
	completeWith(cmd, "timing", "all", "sampled", "off")
	toleranceFlags(cmd, &o.Tolerance)
	asJSON := jsonFlag(cmd)
	cmd.RunE = withTraces(func(cmd *cobra.Command, files []*trace.File) error {
		if err := checkNotStdout(o.Output); err != nil {
			return err
		}
		ctx, stop := interruptible(cmd)
		defer stop()
		console := replay.Console{Stdout: os.Stdout, Stderr: os.Stderr}
		if *asJSON {
			console.Stdout = os.Stderr
		}
		result, err := replay.Run(ctx, files[0], o, console)
		if err != nil {
			return err
		}
		if err := show(*asJSON, result, text.Replayed); err != nil {
			return err
		}
		if result.Verdict == outcome.Mismatched {
			return errFinding
		}
		return result.Refusal()
	})
	root.AddCommand(cmd, &cobra.Command{
		Use:    replay.WorkerCommand,
		Short:  "Do the work with a driver that another cltape started this process for",
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return replay.Work() },
	})
}
