package intercept

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

// Run runs a command under the recorder, passing signals on to it. It returns the command's status as a
// shell reports it, and the recordings. An error means that the command did not start; it matches
// fs.ErrNotExist if that is because a file is missing.
//
// If the command leaves recorded processes behind, Run tells lingering and waits for them or a signal.
func (r *Recorder) Run(cmd *exec.Cmd, lingering func()) (int, []Recording, error) {
	r.Attach(cmd)
	signals := newRelay()
	defer signals.close()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if err := signals.start(cmd); err != nil {
		r.Wait(ctx)
		return 0, nil, err
	}
	running, ended := context.WithCancel(ctx)
	go func() {
		signals.forward(running, cmd.Process)
		signals.await(ctx)
		stop()
	}()
	_ = cmd.Wait() // the status says it all
	ended()
	defer time.AfterFunc(2*time.Second, lingering).Stop()
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return 128 + int(status.Signal()), r.Wait(ctx), nil
	}
	return status.ExitStatus(), r.Wait(ctx), nil
}
