package main

import (
	"fmt"
	"os"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/viewer"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:   "view TRACE...",
		Short: "Explore traces in a browser: timeline, kernels, arguments, data and source",
		Long: `Explore traces in a browser: timeline, kernels, arguments, data and source.

It prints an address and serves it until you press Ctrl+C. It listens on this machine only,
and the address holds a secret that keeps other users out. Several traces appear side by side.`,
		Example: `  cltape view app.cltape
  cltape view app.cltape replayed.cltape
  cltape view app.cltape --port 8123 --no-browser    # then: ssh -L 8123:127.0.0.1:8123 HOST`,
		Args: usage(cobra.MinimumNArgs(1)),
	}
	port := cmd.Flags().Uint16("port", 0, "the port to listen on (default any free one)")
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the address")
	asJSON := jsonFlag(cmd)
	cmd.RunE = withTraces(func(cmd *cobra.Command, files []*trace.File) error {
		ctx, stop := interruptible(cmd)
		defer stop()
		server, err := viewer.Listen(files, *port)
		if err != nil {
			return err
		}
		if !*asJSON {
			fmt.Println(server.URL())
		} else if err := printJSON(map[string]string{"url": server.URL()}); err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "cltape: serving the viewer at that address; press Ctrl+C to stop")
		if !*noBrowser {
			go func() {
				if err := server.OpenBrowser(); err != nil {
					warn(err)
				}
			}()
		}
		return server.Serve(ctx)
	})
	root.AddCommand(cmd)
}
