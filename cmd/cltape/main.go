// Command cltape records OpenCL programs, replays the recordings and profiles them.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/spf13/cobra"
)

// root is the command that each subcommand's file adds itself to.
var root = &cobra.Command{
	Use:   "cltape",
	Short: "Record an OpenCL program, replay it on any device, and see where kernel time goes",
	Example: `  cltape record -o app.cltape -- ./app
  cltape report app.cltape
  cltape replay app.cltape --device gpu`,
	Version:       trace.Release(),
	SilenceErrors: true,
	SilenceUsage:  true,
}

// exit is an error that chooses the exit status. With no cause, it prints nothing.
type exit struct {
	status int
	cause  error
}

func (e exit) Error() string { return fmt.Sprint(e.cause) }

// errFinding ends a command that did its job and has printed something wrong that it found.
var errFinding = exit{status: 1}

func warn(err error) { fmt.Fprintln(os.Stderr, "cltape:", text.SafeLines(err.Error())) }

func main() {
	root.SetFlagErrorFunc(usageError)
	err := root.Execute()
	if err == nil {
		return
	}
	end := exit{2, err}
	if errors.As(err, &end); end.cause != nil {
		warn(end.cause)
	}
	os.Exit(end.status)
}
