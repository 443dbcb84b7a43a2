package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/intercept"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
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
	completeWith(cmd, "timing", "all", "sampled", "off")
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
	// A closed stderr must neither end the recording nor change the exit status.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	program := exec.Command(args[0], args[1:]...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmp.Or(checkNotStdout(options.Output), outfile.Check(options.Output, program.Path)); err != nil {
		return exit{recordFailed, err}
	}
	recorder, err := intercept.NewRecorder(options, warn)
	if err != nil {
		return exit{recordFailed, err}
	}
	status, recordings, err := recorder.Run(program, func() {
		warn(errors.New("the program has ended; waiting for the processes that it left using OpenCL (Ctrl-C ends their traces)"))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return exit{notFound, err}
	} else if err != nil {
		return exit{cannotRun, err}
	}
	// A shell would have said this, but it sees only cltape.
	if end := program.ProcessState.Sys().(syscall.WaitStatus); end.Signaled() && end.Signal() != unix.SIGPIPE {
		warn(fmt.Errorf("%s was ended by %s (%v)", args[0], unix.SignalName(end.Signal()), end.Signal()))
	}
	if len(recordings) == 0 {
		warn(intercept.WhyNothing(program))
	}
	for _, r := range recordings {
		printRecording(r)
	}
	return exit{status: status}
}

func printRecording(r intercept.Recording) {
	info, err := os.Stat(r.Path)
	if err != nil {
		return
	}
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, r.Path); err == nil && filepath.IsLocal(relative) {
		r.Path = relative
	}
	if r.Err != nil {
		warn(fmt.Errorf("%s is incomplete, as its recording stopped early", r.Path))
		return
	}
	text.Recorded(os.Stderr, r.Path, info.Size(), r.Summary)
}
