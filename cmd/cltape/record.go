package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/intercept"
	"github.com/spf13/cobra"
)

// The statuses that env(1) uses.
const recordFailed, cannotRun, notFound = 125, 126, 127

func init() {
	var options intercept.Options
	cmd := &cobra.Command{
		Use:   "record [flags] -- PROGRAM [ARG...]",
		Short: "Run a program and record its OpenCL calls, data and kernel times",
		Long: `Run a program and record its OpenCL calls, data and kernel times.

Every process of the run that calls OpenCL gets a trace. The first has the name given, and
the others have their process id before the extension. The exit status is the program's.`,
		Example: `  cltape record -o app.cltape -- ./app --size 1024
  mpirun -n 4 cltape record -o 'run-%r.cltape' -- ./app`,
	}
	settings := options.Flags()
	cmd.Flags().AddFlagSet(settings)
	cmd.Flags().SetInterspersed(false)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return exit{recordFailed, usageError(cmd, err)} })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return exit{recordFailed, usageError(cmd, errors.New("name the program to record"))}
		}
		if err := options.ApplyEnv(settings, os.Getenv); err != nil {
			return exit{recordFailed, err}
		}
		return record(options, args)
	}
	root.AddCommand(cmd)
}

func record(options intercept.Options, args []string) error {
	recorder, err := intercept.NewRecorder(options, warn)
	if err != nil {
		return exit{recordFailed, err}
	}
	program := exec.Command(args[0], args[1:]...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	status, recordings, err := recorder.Run(program, func() {
		warn(errors.New("the program has ended; waiting for the processes that it left using OpenCL (Ctrl-C ends their traces)"))
	})
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exit{notFound, fmt.Errorf("%s was not found; check its name, or give its path", args[0])}
	} else if err != nil {
		return exit{cannotRun, fmt.Errorf("cannot run %s: %w", args[0], err)}
	}
	if len(recordings) == 0 {
		warn(fmt.Errorf("nothing was recorded: %s made no OpenCL call; check that it gets as far as using OpenCL", args[0]))
	}
	here, _ := os.Getwd()
	for _, r := range recordings {
		if info, err := os.Stat(r.Path); err == nil && r.Err == nil {
			if relative, err := filepath.Rel(here, r.Path); err == nil && filepath.IsLocal(relative) {
				r.Path = relative
			}
			text.Recorded(os.Stderr, r.Path, info.Size(), r.Summary)
		}
	}
	return exit{status: status}
}
