//go:build dist

package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/cltape/cltape/intercept"
	"github.com/cltape/cltape/trace"
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// This command is for `make dist` alone, which keeps the man page library out of the product.
func init() {
	root.AddCommand(&cobra.Command{
		Use:    "stage PREFIX",
		Short:  "Write a package's shim, compiled by $CC, and its man pages",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			pages := filepath.Join(args[0], "share/man/man1")
			root.DisableAutoGenTag = true
			return cmp.Or(intercept.Install(args[0]), os.MkdirAll(pages, 0o755),
				doc.GenManTree(root, &doc.GenManHeader{Source: "cltape " + trace.Release(), Manual: "cltape manual"}, pages))
		},
	})
}
