package main

import (
	"fmt"

	"github.com/cltape/cltape/intercept"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:   "shim",
		Short: "Print the path of the library that records when preloaded",
		Long: `Print the path of the library that records when preloaded, compiling it on first use.

Each flag of "cltape record" has a variable for use with it: CLTAPE_OUTPUT for --output,
CLTAPE_NO_DATA=1 for --no-data, and so on.`,
		Example: "  LD_PRELOAD=$(cltape shim) CLTAPE_OUTPUT=app.cltape ./app",
		Args:    usage(cobra.NoArgs),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		path, err := intercept.Library()
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(map[string]string{"path": path})
		}
		_, err = fmt.Println(path)
		return err
	}
	root.AddCommand(cmd, &cobra.Command{
		Use:    "recorder",
		Short:  "Record the process whose shim started this",
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return intercept.ServeInherited(warn) },
	})
}
