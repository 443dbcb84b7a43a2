package replay

import (
	"bytes"
	stdcontext "context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"github.com/cltape/cltape/intercept"
	"golang.org/x/sys/unix"
)

// worker is a process to be started for a job.
type worker struct {
	job            job
	trace, pipe    *os.File
	stdout, stderr io.Writer // nil for none
	recorder       *intercept.Recorder
	progress       func(offset int64) // as trace.File.Progress
}

// driverError says that a worker crashed or hung.
type driverError struct {
	what, where, advice string
	several             bool // launches were under way, so which one is not known
	limit               time.Duration
}

func (d *driverError) Error() string {
	return fmt.Sprintf("the driver %s %s; %s", d.what, d.where, d.advice)
}

// run does the job in a new process and watches it.
func (k *worker) run(ctx stdcontext.Context) (*report, error) {
	// The process is killed when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd, w, reports, cleanUp, err := k.command()
	if err != nil {
		return nil, fmt.Errorf("cannot start a process for the driver: %w", err)
	}
	defer cleanUp()
	var r report
	done := make(chan error, 1)
	go func() { done <- gob.NewDecoder(reports).Decode(&r) }()
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	// Ticks are counted instead of time, so that a job that was suspended does not seem to have hung.
	beat, stuck := w.beat, time.Duration(0)
	for {
		select {
		case err := <-done:
			// A driver can also hang on its way out, when all is done.
			defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
			_ = cmd.Wait() // the report or the state says it all
			switch {
			case ctx.Err() != nil:
				return nil, errInterrupted
			case err != nil:
				return nil, crashed(cmd.ProcessState, w)
			case r.Error != "":
				return &r, errors.New(r.Error)
			}
			return &r, nil
		case <-ctx.Done():
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
			return nil, errInterrupted
		case <-ticker.C:
		}
		if k.progress != nil && w.started {
			k.progress(int64(float64(k.job.Size) * float64(w.call) / float64(w.total.Load()+1)))
		}
		limit := time.Duration(w.limit.Load())
		if stuck += 100 * time.Millisecond; beat != w.beat || limit == 0 {
			beat, stuck = w.beat, 0
		} else if stuck > limit {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
			return nil, &driverError{what: "hung for " + limit.String(), where: w.where(), several: w.running > 1, limit: limit,
				advice: "if the device is only slow, allow more with --timeout"}
		}
	}
}

var errInterrupted = errors.New("interrupted")

func crashed(state *os.ProcessState, w *watch) error {
	d := &driverError{what: fmt.Sprintf("ended the process with status %d", state.ExitCode()), where: w.where(), several: w.running > 1,
		advice: "a kernel may write out of bounds, which a replay on Oclgrind shows, or the driver has a fault"}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		d.what = fmt.Sprintf("crashed (%s)", status.Signal())
		switch status.Signal() {
		case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP:
			return errInterrupted
		case syscall.SIGKILL:
			d.what, d.advice, d.several = "was killed", "the machine may have run out of memory", false
		}
	}
	return d
}

// command starts the process, and returns it with the memory and the pipe through which it reports.
func (k *worker) command() (cmd *exec.Cmd, w *watch, reports io.Reader, cleanUp func(), err error) {
	var job bytes.Buffer
	if err := gob.NewEncoder(&job).Encode(k.job); err != nil {
		return nil, nil, nil, nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, nil, nil, nil, err
	}
	fd, err := unix.MemfdCreate("cltape-watch", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, nil, nil, err
	}
	shared := os.NewFile(uintptr(fd), "watch")
	defer shared.Close()
	if err := shared.Truncate(int64(unsafe.Sizeof(watch{}))); err != nil {
		return nil, nil, nil, nil, err
	}
	w, unmap, err := mapWatch(shared)
	if err != nil {
		return nil, nil, nil, nil, err
	}
	from, to, err := os.Pipe()
	if err != nil {
		unmap()
		return nil, nil, nil, nil, err
	}
	defer to.Close()
	cmd = exec.Command(self, WorkerCommand)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &job, k.stdout, k.stderr, time.Second
	cmd.ExtraFiles = []*os.File{shared, to, k.trace, k.pipe}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if k.recorder != nil {
		k.recorder.Attach(cmd)
	}
	err = cmd.Start()
	k.pipe.Close() // so that the other worker sees this one's end
	return cmd, w, from, func() { from.Close(); unmap() }, err
}
