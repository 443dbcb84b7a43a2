package main

import (
	"os"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/spf13/cobra"
)

// quickToCheck is the size up to which the checksums of a trace take no time that a user would notice.
const quickToCheck = 64 << 20

func init() {
	cmd := &cobra.Command{
		Use:     "info TRACE",
		Short:   "Show a trace's program, devices, queues and counts, and how well it replays",
		Example: "  cltape info app.cltape",
		Args:    traces(1, 1),
	}
	asJSON := jsonFlag(cmd)
	verify := cmd.Flags().Bool("verify", false, "decode every record, and look for damage in a file over 64 MiB too")
	cmd.RunE = withTraces(func(_ *cobra.Command, files []*trace.File) error {
		f, summarize := files[0], (*trace.File).Summary
		checked := *verify || f.Size <= quickToCheck
		if *verify || checked && !f.Intact() {
			summarize = (*trace.File).Verify
		}
		summary := summarize(f)
		if *asJSON {
			return printJSON(struct {
				trace.Header
				*trace.Summary
				Size    int64 `json:"file_bytes"`
				Checked bool  `json:"checksums_verified"`
			}{f.Header, summary, f.Size, checked})
		}
		text.Info(os.Stdout, f, summary, checked)
		return nil
	})
	root.AddCommand(cmd)
}
