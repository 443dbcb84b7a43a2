package intercept

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Run runs a command under the recorder, passing signals on to it. It returns the command's status as a
// shell reports it, and the recordings. An error means that the command did not start.
//
// If the command leaves recorded processes behind, Run tells lingering and waits for them or a signal.
func (r *Recorder) Run(cmd *exec.Cmd, lingering func()) (int, []Recording, error) {
	r.Attach(cmd)
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2} {
		// The program inherits an ignored signal only as long as nothing here handles it.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if err := cmd.Start(); err != nil {
		r.Wait(ctx)
		return 0, nil, err
	}
	go func() {
		for {
			select {
			case s := <-signals:
				if !fromTerminal(s) && cmd.Process.Signal(s) != nil || cmd.Process.Signal(syscall.Signal(0)) != nil {
					stop()
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	_ = cmd.Wait() // the status says it all
	defer time.AfterFunc(2*time.Second, lingering).Stop()
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return 128 + int(status.Signal()), r.Wait(ctx), nil
	}
	return status.ExitStatus(), r.Wait(ctx), nil
}

// fromTerminal reports whether the terminal has sent the program this signal already.
func fromTerminal(s os.Signal) bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return (s == unix.SIGINT || s == unix.SIGQUIT) && err == nil && group == unix.Getpgrp()
}
