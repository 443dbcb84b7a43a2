package replay

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/snapshot"
	"github.com/cltape/cltape/trace/sources"
	"golang.org/x/sys/unix"
)

// WorkerCommand is the subcommand of this executable that must call [Work].
const WorkerCommand = "replay-worker"

// The descriptors that a worker inherits.
const (
	watchDescriptor = 3 + iota
	reportDescriptor
	traceDescriptor
	peerDescriptor
)

// job is what a worker is to do.
type job struct {
	Options
	Name    string // of the trace; none to list the devices
	Size    int64
	Scratch string // a private folder
	Peer    *peer
	Edits   sources.Edits
	Cut     *cut
	Trial   *trial

	// How a run that looks into a difference departs from the first.
	Poison    bool    // new memory is filled with compare.Poison instead of zeros
	NoGuesses bool    // changes to shared memory are the host's only where that is certain
	Serial    bool    // each launch ends before the next call
	Watchful  bool    // what a launch leaves unchanged keeps the type that it had
	Racing    *racing // races to follow
	StopAfter int64   // this many records, if not 0
}

func (j *job) altered() bool   { return j.BuildOptions != "" || len(j.Edits) > 0 }
func (j *job) recording() bool { return j.Output != "" }
func (j *job) steps() bool     { return j.Checkpoints || j.Peer != nil }

// readsBack reports whether the engine reads memory that the program did not.
func (j *job) readsBack() bool { return j.steps() || j.Cut != nil || j.Poison || j.Watchful }

// report is what a worker saw.
type report struct {
	Error    string
	PeerGone bool // the error is only that the other worker ended

	Devices              []outcome.Device
	Same                 bool // they are the recorded ones
	HomeHere             bool // this machine has the recorded ones
	Isolated             bool // each launch started from the reference's memory
	Calls, Launches      int64
	Duration             int64
	Kernels              []outcome.Kernel
	Adaptations, Remarks []string
	Resized              []resizing
	Snapshot             *snapshot.Snapshot
	Doubtful             bool // a remark rules out a match

	Filled bool // some memory began with the job's fill

	Findings
	// Later holds the differences of the first repeat that has others than the first run, without the first run's.
	Later []difference
	// Idler is a kernel that may have done nothing to new memory that others use. By the record IdlersUsed, they have.
	Idler      string
	IdlersUsed int64
	Races      map[checkKey]race
}

// Work does the job that [Run] or [Devices] started this process for. It returns only if there is none.
func Work() error {
	runtime.LockOSThread()
	var j job
	w, err := mapWatch(os.NewFile(watchDescriptor, "watch"))
	if err != nil || gob.NewDecoder(os.Stdin).Decode(&j) != nil {
		return errors.New("only cltape itself starts this command; use cltape replay")
	}
	// Compilers that a driver starts must not keep the pipes open.
	for descriptor := watchDescriptor; descriptor <= peerDescriptor; descriptor++ {
		unix.CloseOnExec(descriptor)
	}
	cl.DieOfFaults()
	scheduleAsBatch()
	r, err := j.do(w)
	if err != nil {
		r.Error, r.PeerGone = err.Error(), errors.Is(err, errPeerGone)
	}
	cl.FlushOutput()
	if err := gob.NewEncoder(os.NewFile(reportDescriptor, "report")).Encode(r); err != nil {
		return err
	}
	if j.recording() {
		cl.Exit()
	}
	os.Exit(0)
	return nil
}

// scheduleAsBatch keeps the threads that a driver starts from taking the engine's core whenever they are woken. A
// CPU's driver has a thread for each core, and wakes them all for every command.
func scheduleAsBatch() {
	if current, err := unix.SchedGetAttr(0, 0); err == nil && current.Policy == unix.SCHED_NORMAL {
		_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: current.Nice}, 0) // it only saves time
	}
}

func (j *job) do(w *watch) (r report, err error) {
	w.limit.Store(int64(leastLimit))
	if j.Name == "" {
		devices, err := listDevices()
		return report{Devices: describeDevices(devices)}, err
	}
	e, err := j.prepare(w)
	if err != nil {
		return r, err
	}
	p, t, times := e.plan, e.target, e.times
	start := time.Now()
	err = e.runJob()
	e.report.Duration = int64(time.Since(start))
	r = e.report
	if j.Repeat > 0 && err == nil && !e.stopped {
		times = new(timesByKernel)
		cl.Unrecorded(func() { err = e.repeat(&r, times) })
	}
	r.HomeHere = t.homeHere
	r.Devices, r.Same, r.Isolated, r.Kernels = describeDevices(t.used), t.same, e.isolated(), times.beside(&p.times)
	return r, err
}

// prepare plans the trace and chooses the devices, or refuses with every reason why they cannot run it.
func (j *job) prepare(w *watch) (*engine, error) {
	file, err := trace.NewFile(j.Name, os.NewFile(traceDescriptor, j.Name), j.Size)
	if err != nil {
		return nil, err
	}
	planned := make(chan *plan)
	go func() { planned <- newPlan(file) }() // while the drivers load
	devices, err := listDevices()
	restore := w.allow(forever)
	p, summary := <-planned, file.Summary()
	restore()
	var reasons []string
	if summary.Replayable == trace.Unreplayable {
		reasons = summary.Reasons
	}
	var t *target
	if err == nil {
		t, err = j.choose(p, devices)
	}
	if err != nil {
		return nil, errors.Join(refusal(j.Name, reasons), err)
	}
	w.total.Store(p.calls)
	w.limit.Store(int64(cmp.Or(j.Timeout, timeLimit(p, t))))
	e := newEngine(j, file, p, t, w, new(timesByKernel))
	if err := refusal(j.Name, append(reasons, e.unmet()...)); err != nil {
		return nil, err
	}
	if p.damage != nil {
		e.doubt(fmt.Sprintf("only the first %d calls could be replayed: %v", p.calls, p.damage))
	}
	for _, reason := range summary.Reasons {
		if reason != trace.Incomplete {
			e.doubt("the recording is approximate: " + reason)
		}
	}
	return e, nil
}

// repeat runs the trace again and again after e's run, which has warmed the driver up.
func (e *engine) repeat(first *report, times *timesByKernel) error {
	cl.FlushOutput()
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err == nil {
		err = unix.Dup3(int(null.Fd()), unix.Stdout, 0) // the kernels have printed once
		null.Close()
	}
	for i := 0; i < e.job.Repeat && err == nil; i++ {
		if err = e.close(); err != nil {
			break
		}
		e = newEngine(e.job, e.file, e.plan, e.target, e.watch, times)
		err = e.run()
		for _, k := range times.all {
			k.endRun()
		}
		if len(first.Later) == 0 {
			first.Later = newDifferences(e.report.Differences, first.Differences)
		}
	}
	return err
}

func describeDevices(devices []*device) []outcome.Device {
	list := []outcome.Device{}
	for _, d := range devices {
		list = append(list, d.Device)
	}
	return list
}
