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

	"github.com/cltape/cltape/intercept"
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
	p, err := k.start()
	defer p.close()
	if err != nil {
		return nil, fmt.Errorf("cannot start a process for the driver: %w", err)
	}
	var r report
	done := make(chan error, 1)
	go func() { done <- gob.NewDecoder(p.reports).Decode(&r) }()
	const tick = 100 * time.Millisecond
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	// Ticks are counted instead of time, so that a job that was suspended does not seem to have hung.
	w, beat, stuck := p.watch, p.watch.beat, time.Duration(0)
	for {
		select {
		case err := <-done:
			p.end(10 * time.Second) // a driver can also hang on its way out
			switch {
			case ctx.Err() != nil:
				return nil, errInterrupted
			case err != nil:
				return nil, crashed(p.ProcessState, w)
			case r.Error != "":
				return &r, errors.New(r.Error)
			}
			return &r, nil
		case <-ctx.Done():
			p.end(0)
			return nil, errInterrupted
		case <-ticker.C:
		}
		if k.progress != nil && w.started {
			k.progress(int64(float64(k.job.Size) * float64(w.call) / float64(w.total.Load()+1)))
		}
		limit := time.Duration(w.limit.Load())
		if stuck += tick; beat != w.beat || limit == forever {
			beat, stuck = w.beat, 0
		} else if stuck > limit {
			p.end(0)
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

// process is a worker that has been started, with the memory and the pipe through which it reports.
type process struct {
	*exec.Cmd
	watch   *watch
	reports *os.File
}

// start starts the process, which the caller closes even after an error.
func (k *worker) start() (p process, err error) {
	defer k.pipe.Close() // so that the other worker sees this one's end
	var job bytes.Buffer
	if err := gob.NewEncoder(&job).Encode(k.job); err != nil {
		return p, err
	}
	self, err := os.Executable()
	if err != nil {
		return p, err
	}
	shared, err := newWatchFile()
	if err != nil {
		return p, err
	}
	defer shared.Close()
	if p.watch, err = mapWatch(shared); err != nil {
		return p, err
	}
	var reportEnd *os.File
	if p.reports, reportEnd, err = os.Pipe(); err != nil {
		return p, err
	}
	defer reportEnd.Close()
	p.Cmd = exec.Command(self, WorkerCommand)
	p.Stdin, p.Stdout, p.Stderr, p.WaitDelay = &job, k.stdout, k.stderr, time.Second
	p.ExtraFiles = []*os.File{shared, reportEnd, k.trace, k.pipe}
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if k.recorder != nil {
		k.recorder.Attach(p.Cmd)
	}
	return p, p.Start()
}

// end waits for the process to end, and kills it if that takes longer than it is allowed.
func (p process) end(allowed time.Duration) {
	defer time.AfterFunc(allowed, func() { _ = p.Process.Kill() }).Stop()
	_ = p.Wait() // the report or the state says it all
}

func (p process) close() {
	p.reports.Close()
	if p.watch != nil {
		p.watch.unmap()
	}
}
