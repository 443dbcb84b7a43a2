package main

import (
	"errors"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/cltape/cltape/trace/sources"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:   "sources TRACE -o DIR",
		Short: "Write out a trace's kernel sources and included files, to read or to edit",
		Long: `Write out a trace's kernel sources and included files, to read or to edit.

"cltape replay --source-dir DIR" runs the trace with the edited files. Keep their names.`,
		Example: `  cltape sources app.cltape -o src
  cltape replay app.cltape --source-dir src --repeat 5`,
		Args: usage(cobra.ExactArgs(1)),
	}
	dir := cmd.Flags().StringP("output", "o", "", "the new `folder` to write")
	asJSON := jsonFlag(cmd)
	cmd.RunE = withTraces(func(cmd *cobra.Command, files []*trace.File) error {
		if *dir == "" || *dir == outfile.Stdout {
			return usageError(cmd, errors.New("name the folder to write with -o"))
		}
		listing, err := sources.Write(files[0], *dir)
		if err != nil {
			return err
		}
		return show(*asJSON, listing, text.Sources)
	})
	root.AddCommand(cmd)
}
