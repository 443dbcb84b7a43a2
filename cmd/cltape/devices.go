package main

import (
	"io"
	"os"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/replay"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:     "devices",
		Short:   "List the OpenCL devices that --device can name",
		Example: "  cltape devices",
		Args:    usage(cobra.NoArgs),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		devices, err := replay.Devices(cmd.Context(), replay.Console{Stderr: os.Stderr})
		if err != nil {
			return err
		}
		return show(*asJSON, map[string]any{"devices": devices}, func(w io.Writer, _ map[string]any) { text.Devices(w, devices) })
	}
	root.AddCommand(cmd)
}
