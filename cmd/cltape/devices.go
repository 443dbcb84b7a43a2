package main

import (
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
		Args:    cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		devices, err := replay.Devices(cmd.Context(), replay.Console{Stderr: os.Stderr})
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(map[string]any{"devices": devices})
		}
		text.Devices(os.Stdout, devices)
		return nil
	}
	root.AddCommand(cmd)
}
