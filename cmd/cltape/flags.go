package main

import (
	"errors"

	"github.com/cltape/cltape/replay"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/spf13/cobra"
)

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

// completeWith makes the shell offer some words, and no files, as a flag's value.
func completeWith(cmd *cobra.Command, flag string, words ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// toleranceFlags adds the flags that say how results are compared.
func toleranceFlags(cmd *cobra.Command, t *compare.Tolerance) {
	f := cmd.Flags()
	f.BoolVar(&t.Exact, "exact", false, "compare floating-point values bit by bit")
	f.Float64Var(&t.Relative, "tolerance", 0, "the relative `error` that floating-point values may have (default 1e-2 for half, 1e-4 for float, 1e-10 for double)")
	f.Float64Var(&t.Absolute, "abs-tolerance", 0, "an absolute `error` that floating-point values may always have")
	f.StringVar(&t.Assume, "assume", "", "compare results that kernels declare as bytes as this `type`, such as float")
}

// choiceFlags adds the flags that choose launches, and where to replay the trace up to them.
func choiceFlags(cmd *cobra.Command, c *replay.Choice, launchUsage string) {
	f := cmd.Flags()
	f.StringVar(&c.Launches, "launch", "", launchUsage)
	f.StringVar(&c.Kernel, "kernel", "", "the first launch of the kernel with this `name`, or its launches within --launch")
	f.StringVarP(&c.Device, "device", "d", "", "the `device` to run on, as for replay (default the recorded one, else the best)")
	completeWith(cmd, "device", "cpu", "gpu")
	f.DurationVar(&c.Timeout, "timeout", 0, "how long one call may take before the driver counts as hung (default as for replay)")
}

// filterFlags declares the flags that select part of a run, and returns the function that applies them.
func filterFlags(cmd *cobra.Command) func([]*trace.File) ([]*timeline.Timeline, error) {
	var filter timeline.Filter
	cmd.Flags().StringSliceVar((*[]string)(&filter.Kernels), "kernel", nil, "only launches of these `kernels`; * and ? are wildcards")
	cmd.Flags().DurationVar(&filter.From, "from", 0, "only what was called or enqueued from this `time` on, such as 1.5s")
	cmd.Flags().DurationVar(&filter.To, "to", 0, "only what was called or enqueued before this `time`")
	return func(files []*trace.File) ([]*timeline.Timeline, error) {
		timelines := timeline.Align(files...)
		for _, t := range timelines {
			t.Filter = filter
		}
		return timelines, errors.Join(filter.Check(), timeline.Distinct(files))
	}
}
