package main

import (
	"io"
	"os"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/stats"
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
		Args: usage(cobra.MinimumNArgs(1)),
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
		if *asCSV {
			warnAll(report.Notes)
			return text.ReportCSV(os.Stdout, report)
		}
		return show(*asJSON, report, func(w io.Writer, r *stats.Report) { text.Report(w, r, int(*top)) })
	})
	root.AddCommand(cmd)
}
