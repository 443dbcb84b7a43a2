package main

import (
	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/check"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:   "check TRACE",
		Short: "Find failed calls, leaks, races and wasted time",
		Long: `Find failed calls and builds, leaks, use after release, commands that touch one buffer in no order,
repeated uploads and builds, and waits that starve the device. The exit status is 1 if there is an error.`,
		Example: "  cltape check app.cltape",
		Args:    usage(cobra.ExactArgs(1)),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withTraces(func(_ *cobra.Command, files []*trace.File) error {
		result := check.Run(files[0])
		if err := show(*asJSON, result, text.Check); err != nil {
			return err
		}
		if result.Count(check.Error) > 0 {
			return errFinding
		}
		return nil
	})
	root.AddCommand(cmd)
}
