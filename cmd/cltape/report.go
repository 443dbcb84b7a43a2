package main

import (
	"bufio"
	"errors"
	"os"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/stats"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:   "report TRACE...",
		Short: "Show the time per kernel, transfer and API call",
		Long: `Show the time per kernel, transfer and API call, and how busy devices and queues were.
Several traces, such as the ranks of an MPI run, are added up and compared with each other.`,
		Example: `  cltape report app.cltape
  cltape report app.cltape --kernel 'matmul*' --by size --from 2s
  cltape report run-*.cltape --by rank --csv`,
		Args: traces(1, 0),
	}
	var options stats.Options
	asJSON, flags, selected := jsonFlag(cmd), cmd.Flags(), filterFlags(cmd)
	asCSV := flags.Bool("csv", false, "print the kernels, transfers and calls as CSV")
	by := flags.StringSlice("by", nil, "split kernels and transfers by these `parts`: size, device, queue, rank, caller")
	top := flags.Uint("top", 20, "show the first `N` rows of each table, or all for 0; JSON and CSV have all")
	flags.BoolVar(&options.Clocks, "clocks", false, "check each device's times against the calls that enqueued and awaited its commands")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	cmd.RunE = withTraces(func(_ *cobra.Command, files []*trace.File) error {
		timelines, err := selected(files)
		if err != nil {
			return err
		}
		if options.By, err = stats.ParseBy(*by); err != nil {
			return err
		}
		report := stats.Collect(timelines, options)
		switch {
		case *asJSON:
			return printJSON(report)
		case *asCSV:
			warnAll(report.Notes)
			return text.ReportCSV(os.Stdout, report)
		}
		out := bufio.NewWriter(os.Stdout)
		text.Report(out, report, int(*top))
		return out.Flush()
	})
	root.AddCommand(cmd)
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

func warnAll(notes []string) {
	for _, note := range notes {
		warn(errors.New(note))
	}
}
