package main

import (
	"os"

	"github.com/cltape/cltape/formats/dump"
	"github.com/cltape/cltape/trace"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:   "dump TRACE",
		Short: "Print every call with its arguments and result",
		Long: `Print every call with its arguments and result, and the memory contents and device times that belong to it.
The columns are the call's number, its start in seconds, its duration and its thread.`,
		Example: `  cltape dump app.cltape
  cltape dump app.cltape --function 'clEnqueue*' --range 100:200
  cltape dump app.cltape --kernel matmul --json`,
		Args: usage(cobra.ExactArgs(1)),
	}
	var options dump.Options
	asJSON, flags := jsonFlag(cmd), cmd.Flags()
	flags.StringSliceVar((*[]string)(&options.Functions), "function", nil, "only calls of these `functions`; * and ? are wildcards")
	flags.StringSliceVar((*[]string)(&options.Kernels), "kernel", nil, "only calls that make or use these `kernels`; * and ? are wildcards")
	flags.UintSliceVar(&options.Threads, "thread", nil, "only calls from the threads with these `ids`")
	flags.StringVar(&options.Range, "range", "", "only the calls numbered `N[:M]`, both included; either may be left out")
	flags.BoolVar(&options.Failed, "failed", false, "only calls that failed or did not return")
	flags.BoolVar(&options.CallsOnly, "calls-only", false, "leave out memory, timings and other records")
	flags.BoolVar(&options.Full, "full", false, "print long strings and lists whole, and program sources")
	flags.Uint64Var(&options.Bytes, "bytes", 0, "print the first `N` bytes of each transfer")
	cmd.RunE = withTraces(func(_ *cobra.Command, files []*trace.File) error {
		options.JSON = *asJSON
		caveat, err := dump.Write(progressLine.Before(os.Stdout), files[0], options)
		if caveat != nil {
			warn(caveat)
		}
		return err
	})
	root.AddCommand(cmd)
}
