package main

import (
	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:     "info TRACE",
		Short:   "Show a trace's program, devices, queues and counts, and how well it replays",
		Example: "  cltape info app.cltape",
		Args:    usage(cobra.ExactArgs(1)),
	}
	asJSON := jsonFlag(cmd)
	verify := cmd.Flags().Bool("verify", false, "decode every record, and look for damage in a file over 64 MiB too")
	cmd.RunE = withTraces(func(_ *cobra.Command, files []*trace.File) error {
		return show(*asJSON, files[0].Describe(*verify), text.Info)
	})
	root.AddCommand(cmd)
}
