// Command cltape records OpenCL programs, replays the recordings and profiles them.
package main

//go:generate go test -run TestCommandReference -update

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/spf13/cobra"
)

const exitStatuses = `The exit status is 0 if nothing wrong was found, 1 for a finding such as a result that
differs, and 2 if the job could not be done. "cltape record" exits as its program did.`

// root is the command that each subcommand's file adds itself to.
var root = &cobra.Command{
	Use:   "cltape",
	Short: "Record an OpenCL program, replay it on any device, and see where kernel time goes",
	Long:  "Record an OpenCL program, replay it on any device, and see where kernel time goes.\n\n" + exitStatuses,
	Example: `  cltape record -o app.cltape -- ./app
  cltape report app.cltape
  cltape replay app.cltape --device gpu`,
	Version:       trace.Release(),
	SilenceErrors: true,
	SilenceUsage:  true,
	Args:          unknownCommand,
	RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },

	SuggestionsMinimumDistance: 2,
}

// unknownCommand refuses a first word that names no subcommand, and says what may have been meant.
func unknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("there is no command %q; try %s", args[0], strings.Join(near, " or "))
	}
	return usageError(cmd, fmt.Errorf("there is no command %q", args[0]))
}

// exit is an error that chooses the exit status. With no cause, it prints nothing.
type exit struct {
	status int
	cause  error
}

func (e exit) Error() string { return fmt.Sprint(e.cause) }

// errFinding ends a command that did its job and has printed something wrong that it found.
var errFinding = exit{status: 1}

func warn(err error) {
	fmt.Fprintln(progressLine.Before(os.Stderr), "cltape:", text.SafeLines(err.Error()))
}

func warnAll(notes []string) {
	for _, note := range notes {
		warn(errors.New(note))
	}
}

// completeRoot adds cobra's own commands, which it makes only once there are others.
func completeRoot() *cobra.Command {
	root.SetFlagErrorFunc(usageError)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "cltape help record",
		"completion":            "source <(cltape completion bash)",
		"completion bash":       "source <(cltape completion bash)",
		"completion zsh":        "source <(cltape completion zsh)",
		"completion fish":       "cltape completion fish | source",
		"completion powershell": "cltape completion powershell | Out-String | Invoke-Expression",
	} {
		cmd, _, _ := root.Find(strings.Fields(path))
		cmd.Example = "  " + example
	}
	return root
}

func main() {
	err := completeRoot().Execute()
	if err == nil {
		return
	}
	if errors.Is(err, syscall.EPIPE) {
		os.Exit(128 + int(syscall.SIGPIPE)) // the reader has had enough, which needs no comment
	}
	end := exit{2, err}
	if errors.As(err, &end); end.cause != nil {
		warn(end.cause)
	}
	os.Exit(end.status)
}
