package replay

import (
	"unsafe"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// canWait reports whether a launch can be put off with cl.Later, as nothing depends on its outcome. That is
// only worth it in a long series, where a crash is also looked into one launch at a time.
func (e *engine) canWait(c *call, q *queue) bool {
	const series = 16
	j := e.job
	return q.submitted-q.ended >= series && c == &e.call && c.Func.ID == api.ClEnqueueNDRangeKernel && c.Launch >= 0 &&
		c.At(c.Func.Event).Pointer == trace.Null && e.unset == 0 && e.allocations.version == 0 &&
		(e.faithful() || c.words[launchLocal] == 0) && !j.recording() && !j.readsBack() && !j.Serial && j.Racing == nil && e.alone.task == nil
}

// launchLater stands for submitting a launch that canWait.
func (e *engine) launchLater(c *call, q *queue, k *kernel) {
	q.submitted++
	if q.latest = nil; c.needsEvent {
		// The driver writes the handle before anything reads it, which takes a wait.
		c.event = &event{object: newObject(api.Event, 0, q), ticket: ticket{q, q.submitted}}
		c.event.holds++
		c.words[c.fn.Event] = uint64(uintptr(unsafe.Pointer(&c.event.handle)))
	}
	*c.platform.Later(cl.Origin{Call: c.Index, Launch: c.Launch, Function: c.fn.ID, Kernel: k.signature.name}) = c.words
}

// failedLater reports a call that was put off and then failed, which comes before any later trouble.
func (e *engine) failedLater(f *cl.Failure) error {
	e.watch.call, e.watch.function = f.Call, f.Function
	e.addDifference(difference{Mismatch: outcome.Mismatch{Call: f.Call, Function: api.Funcs[f.Function].Name, Launch: f.Launch,
		Kernel: f.Kernel, Cause: outcome.Status, Expected: api.StatusName(0), Actual: api.StatusName(f.Status)}})
	return errStopped
}
