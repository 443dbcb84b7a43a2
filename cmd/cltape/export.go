package main

import (
	"fmt"
	"io"

	"github.com/cltape/cltape/formats"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:   "export TRACE... --format pprof|chrome|perfetto -o FILE",
		Short: "Write a pprof profile, or a timeline for Perfetto or Chrome's trace viewer",
		Long: `Write a pprof profile, or a timeline for Perfetto or Chrome's trace viewer.
Several traces, such as the ranks of an MPI run, go into one file, on one time axis.`,
		Example: `  cltape export app.cltape --format pprof -o app.pprof && go tool pprof -top app.pprof
  cltape export run-*.cltape --format perfetto -o run.pftrace
  cltape export app.cltape --from 2s --to 2.5s -o part.json`,
		Args: usage(cobra.MinimumNArgs(1)),
	}
	name := cmd.Flags().String("format", "", "`pprof`, chrome or perfetto (default by the extension: .pprof, .json or .pftrace)")
	output := cmd.Flags().StringP("output", "o", "", "the `file` to write, or - for standard output")
	completeWith(cmd, "format", formats.Names()...)
	asJSON, selected := jsonFlag(cmd), filterFlags(cmd)
	cmd.RunE = withTraces(func(cmd *cobra.Command, files []*trace.File) error {
		if err := checkExport(cmd, *output, *asJSON); err != nil {
			return err
		}
		format, err := formats.Choose(*name, *output)
		if err != nil {
			return usageError(cmd, err)
		}
		timelines, err := selected(files)
		if err != nil {
			return err
		}
		if err := outfile.Write(*output, cmd.Flags().Args(), func(w io.Writer) error { return format.Write(w, timelines) }); err != nil {
			return err
		}
		notes := append([]string{}, timeline.Caveats(timelines)...)
		if *asJSON {
			return printJSON(map[string]any{"output": *output, "format": format.Name, "notes": notes})
		}
		if warnAll(notes); *output != outfile.Stdout {
			warn(fmt.Errorf("wrote %s; open it with %s", *output, format.Viewer))
		}
		return nil
	})
	root.AddCommand(cmd)
}
