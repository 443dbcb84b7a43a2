package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cltape/cltape/formats"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/spf13/cobra"
	"golang.org/x/term"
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
		Args: traces(1, 0),
	}
	name := cmd.Flags().String("format", "", "`pprof`, chrome or perfetto (default by the extension: .pprof, .json or .pftrace)")
	output := cmd.Flags().StringP("output", "o", "", "the `file` to write, or - for standard output")
	selected := filterFlags(cmd)
	cmd.RunE = withTraces(func(cmd *cobra.Command, files []*trace.File) error {
		format, err := chooseFormat(*name, *output)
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
		if warnAll(timeline.Caveats(timelines)); *output != "-" {
			warn(fmt.Errorf("wrote %s; open it with %s", *output, format.Viewer))
		}
		return nil
	})
	root.AddCommand(cmd)
}

func chooseFormat(name, output string) (*formats.Export, error) {
	if output == "" || output == "-" && term.IsTerminal(int(os.Stdout.Fd())) {
		return nil, errors.New("name the file to write with -o")
	}
	for i, format := range formats.Exports {
		for _, extension := range format.Extensions {
			if strings.EqualFold(name, format.Name) || name == "" && strings.HasSuffix(strings.ToLower(output), extension) {
				return &formats.Exports[i], nil
			}
		}
	}
	if name == "" {
		return nil, errors.New("choose --format pprof, chrome or perfetto")
	}
	return nil, fmt.Errorf("format %q is unknown; use pprof, chrome or perfetto", name)
}
