package main

import (
	"os"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:     "info TRACE",
		Short:   "Show a trace's program, devices, queues and counts, and how well it replays",
		Example: "  cltape info app.cltape",
		Args:    traces(1, 1),
	}
	asJSON := jsonFlag(cmd)
	verify := cmd.Flags().Bool("verify", false, "check every byte of the file instead of trusting its stored totals")
	cmd.RunE = withTraces(func(_ *cobra.Command, files []*trace.File) error {
		f, summarize := files[0], (*trace.File).Summary
		if *verify {
			summarize = (*trace.File).Verify
		}
		summary := summarize(f)
		if *asJSON {
			return printJSON(struct {
				trace.Header
				*trace.Summary
				Size int64 `json:"file_bytes"`
			}{f.Header, summary, f.Size})
		}
		text.Info(os.Stdout, f, summary)
		return nil
	})
	root.AddCommand(cmd)
}
