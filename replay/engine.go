package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// engine is one run through a trace.
type engine struct {
	job     *job
	file    *trace.File
	plan    *plan
	target  *target
	watch   *watch
	times   *timesByKernel
	report  report
	bursts  bool // the job allows them
	stopped bool // at a difference, short of the end

	record   int64 // counts the records so far
	call     call  // the one being made
	attached attachments
	ahead    lookahead
	open     map[int64]func() error // the split calls under way, with what to do at their exits

	objects    objects
	queues     []*queue
	unset      int      // user events
	aborted    bool     // a user event was set to an error, so commands may fail
	calledBack []*event // the last events whose callbacks have begun
	programs   trace.Programs
	// constants holds the specialization constants with which each IL was last built, for its binaries.
	constants map[string][]*trace.Call

	host         hostMemory
	staging      staging
	writtenSizes map[uint64]bool // of the large blocking writes
	allocations  allocations
	shared       sharedMemory
	steps        steps
	alone        soloist
	order        ordering
	glances      []*glance
	// earlierCounts holds those of all launches so far, in a run on poison.
	earlierCounts map[uint64]bool
}

// errStopped ends a run that has reported a difference after which the trace no longer applies.
var errStopped = errors.New("stopped")

func newEngine(j *job, file *trace.File, p *plan, t *target, w *watch, times *timesByKernel) *engine {
	e := &engine{job: j, file: file, plan: p, target: t, watch: w, times: times, bursts: j.allowsBursts(),
		attached: attachments{}, open: map[int64]func() error{}, constants: map[string][]*trace.Call{}, writtenSizes: map[uint64]bool{}}
	e.report.Adaptations = slices.Clone(t.adaptations)
	for id, d := range t.devices {
		e.objects.add(id, &deviceObject{object{kind: api.Device, platform: d.platform, handle: d.handle, permanent: true}, d})
	}
	e.host.init()
	e.steps.init(j)
	return e
}

// run replays the trace, or as much of it as the job asks for.
func (e *engine) run() error {
	defer e.endGlances()
	r := e.file.SerialReader()
	var err error
	for record := r.Next(); record != nil && err == nil && cl.Failed() == nil; record = r.Next() {
		if e.record++; e.job.StopAfter > 0 && e.record > e.job.StopAfter {
			return nil // at a check, which has waited for all that it depends on
		}
		cl.Reset()
		switch record := record.(type) {
		case *trace.Call:
			err = e.onCall(record)
		case *trace.Memory:
			err = e.onMemory(record)
		case *trace.Include:
			e.attach(record.Call, record)
		}
	}
	if err == nil {
		err = e.drain()
	}
	if cl.CatchUp(); cl.Failed() != nil {
		err = e.failedLater(cl.Failed())
	} else if err != nil {
		err = e.describe(err)
	}
	if e.stopped = errors.Is(err, errStopped); e.stopped {
		e.doubt(fmt.Sprintf("the replay stopped at call %d, since the rest of the trace builds on it", e.watch.call))
		return nil
	}
	return err
}

// describe says where an error happened. A wait that fails is a finding, since the program's did not.
func (e *engine) describe(err error) error {
	if failed := (waitError{}); errors.As(err, &failed) {
		return e.statusDiffers(0, int32(failed.status))
	}
	return fmt.Errorf("call %d (%s): %w", e.watch.call, api.Funcs[e.watch.function].Name, err)
}

func (e *engine) attach(call int64, record trace.Record) {
	// What comes for an earlier call has been fetched ahead.
	if call >= e.report.Calls {
		e.attached[call] = e.attached[call].with(record)
	}
}

func (e *engine) onMemory(m *trace.Memory) error {
	if e.watch.beat++; m.Shape.Size() >= worthKeeping {
		cl.CatchUp() // so that the device has work while the bytes are unpacked
	}
	switch m.Role {
	case trace.Input, trace.Element:
		e.attach(m.Call, m)
		return e.resend(m)
	case trace.Output, trace.Dropped:
		return e.deliver(m)
	}
	return e.onSharedChange(m)
}

func (e *engine) onCall(recorded *trace.Call) error {
	if recorded.Phase == trace.Unfinished {
		return nil
	}
	if recorded.Func.ID == api.Unknown {
		e.report.Calls = recorded.Index + 1
		return nil // the worker has refused the trace if this changes anything
	}
	e.watch.enter(recorded)
	c := &e.call
	c.split = recorded.Phase == trace.Entered
	if recorded.Phase == trace.Resumed {
		atExit := e.open[recorded.Index]
		if delete(e.open, recorded.Index); atExit == nil {
			return nil
		}
		return atExit()
	}
	e.report.Calls = recorded.Index + 1
	c.Call, c.attachment = recorded, e.attached.take(recorded.Index)
	if !c.split {
		return e.replay(c)
	}
	whole := e.endOf(recorded.Index)
	if whole.Call == nil || whole.Func != recorded.Func {
		return errMalformed
	}
	whole.attachment = c.followedBy(whole.attachment)
	// A query's answer tells what had happened by its exit. An address is free for reuse until then.
	if whole.Func.Query || trace.Allocates(whole.Func) {
		return e.atExit(c, func() error {
			c.Call, c.attachment, c.split = whole.Call, whole.attachment, false
			return e.replay(c)
		})
	}
	c.Call, c.attachment = whole.Call, whole.attachment
	return e.replay(c)
}

var errMalformed = errors.New("the trace holds a call that no program can have made")

// atExit does the part of a call that belongs at its exit.
func (e *engine) atExit(c *call, finish func() error) error {
	if !c.split {
		return finish()
	}
	e.open[c.Index] = finish
	return nil
}

// replay makes one call, if it changes anything.
func (e *engine) replay(c *call) error {
	f := c.Func
	if f.ID == api.ClSetKernelArg && c.Succeeded() {
		return e.setValue(c) // half of most traces, so it goes without bind
	}
	e.followProgram(c)
	switch {
	case f.Query || f.Pseudo():
		return e.onQuery(c)
	case f.Retain || f.Release:
		return e.count(c)
	case f.Unsupported != "":
		if c.Succeeded() {
			return errors.New(f.Unsupported)
		}
		return nil
	case !c.Succeeded():
		return e.replayFailure(c)
	}
	if err := e.bind(c); err != nil {
		return err
	}
	return e.dispatch(c)
}

func (e *engine) dispatch(c *call) error {
	switch f := c.Func; {
	case handlers[f.ID] != nil:
		return handlers[f.ID](e, c)
	case f.Command != api.NoCommand:
		return e.enqueue(c)
	case f.Param("sync_point") >= 0:
		return e.addToBatch(c)
	}
	return e.invoke(c)
}

// handlers holds the code of the irregular calls, by api.ID. A handler gets a bound call.
var handlers = make([]func(*engine, *call) error, len(api.Funcs))

func handle(handler func(*engine, *call) error, ids ...api.ID) {
	for _, id := range ids {
		handlers[id] = handler
	}
}

func init() {
	// What a callback did is in the trace as calls of their own.
	handle(func(*engine, *call) error { return nil }, api.ClSetMemObjectDestructorCallback,
		api.ClSetContextDestructorCallback, api.ClSetProgramReleaseCallback)
}

// replayFailure makes a call again that failed or never returned, where that is safe and tells something.
func (e *engine) replayFailure(c *call) error {
	f := c.Func
	switch {
	case !c.Returned():
		// It may be what killed the program. Of other calls, the trace lacks the data.
		if f.Command != api.Launch && f.ID != api.ClBuildProgram && f.ID != api.ClSetUserEventStatus {
			return nil
		}
	case f.ID == api.ClWaitForEvents || f.ID == api.ClFinish:
		return nil
	case c.Status >= api.CL_OUT_OF_HOST_MEMORY && c.Status <= api.CL_MEM_OBJECT_ALLOCATION_FAILURE:
		return nil // a shortage is no property of the call
	case c.Status == api.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
		return nil
	case f.Command == api.NoCommand && !e.faithful():
		return nil // the program only probed what its own device and kernels can do
	case !e.target.same && slices.Contains(deviceLimits, c.Status):
		return nil // likewise
	case e.job.readsBack() && f.Command != api.Launch:
		return nil // objects allow more than they did, to be read back
	}
	if e.bind(c) != nil {
		return nil
	}
	chosen := e.alone.task != nil && e.alone.wants(c.Launch)
	err := e.dispatch(c)
	if chosen || errors.Is(err, errStopped) {
		return err
	}
	return nil // it failed again, or could not be made safely
}

// deviceLimits are the errors with which a command tells a program that one device cannot do something.
var deviceLimits = []int32{api.CL_INVALID_WORK_GROUP_SIZE, api.CL_INVALID_WORK_ITEM_SIZE, api.CL_INVALID_GLOBAL_WORK_SIZE,
	api.CL_MISALIGNED_SUB_BUFFER_OFFSET, api.CL_IMAGE_FORMAT_NOT_SUPPORTED, api.CL_INVALID_IMAGE_SIZE, api.CL_INVALID_PROGRAM_EXECUTABLE}

// faithful reports whether the run has the recording's devices and kernels.
func (e *engine) faithful() bool { return e.target.same && !e.job.altered() }

var errFailedAgain = errors.New("it failed, as it did in the recording")

// settle compares the status of a call with the recorded one. It returns nil only if both are success.
func (e *engine) settle(c *call, status int32) error {
	switch {
	case status == 0 && c.Status == 0: // as the status of a call that never returned is too
		return nil
	case !c.Returned():
		return errFailedAgain
	case status != 0 && c.Status != 0:
		if status != c.Status && e.faithful() {
			_ = e.statusDiffers(c.Status, status) // nothing came of it either way, so the run goes on
		}
		return errFailedAgain
	}
	return e.statusDiffers(c.Status, status)
}

func (e *engine) statusDiffers(recorded, status int32) error {
	d := difference{Mismatch: outcome.Mismatch{Call: e.watch.call, Function: api.Funcs[e.watch.function].Name, Launch: -1,
		Cause: outcome.Status, Expected: api.StatusName(recorded), Actual: api.StatusName(status)}}
	if c := &e.call; c.fn != nil && c.fn.Command == api.Launch && api.Funcs[e.watch.function].Command == api.Launch {
		d.Launch, d.Kernel = c.Launch, c.kernel().signature.name
	} else if e.watch.running > 0 && recorded == 0 {
		d.Explanation = "it failed " + e.watch.underWay() // which is how a GPU reports a kernel's fault
	}
	e.addDifference(d)
	return errStopped
}

// adapt lists a way in which the run departs from the trace.
func (e *engine) adapt(format string, args ...any) {
	e.report.Adaptations = addOnce(e.report.Adaptations, fmt.Sprintf(format, args...))
}

// remark tells the user something that leaves the verdict alone.
func (e *engine) remark(text string) { e.report.Remarks = addOnce(e.report.Remarks, text) }

// doubt is remark for something that rules out a match.
func (e *engine) doubt(text string) {
	e.report.Doubtful = true
	e.remark(text)
}

func addOnce(list []string, text string) []string {
	const maxListed = 100
	if len(list) >= maxListed || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// close frees what the program left, so that another run has the device to itself.
func (e *engine) close() error {
	err := e.drain()
	for _, a := range slices.Collect(e.allocations.recorded.Values) {
		err = cmp.Or(err, e.free(a))
	}
	err = cmp.Or(err, e.releaseAll())
	if e.unset == 0 {
		e.host.close()
	}
	return err
}
