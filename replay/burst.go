package replay

import (
	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace/api"
)

// allowsBursts reports whether a job lets commands be put off. The others look at each one as it is made.
func (j *job) allowsBursts() bool {
	return !j.recording() && !j.readsBack() && !j.Serial && j.Racing == nil && j.Trial == nil
}

// canWait reports whether a command can be put off with cl.Later, as nothing depends on its outcome. That is
// only worth it in a long series, where a crash is also looked into one launch at a time.
func (e *engine) canWait(c *call) bool {
	const series = 16
	q := c.queue()
	return q.submitted-q.ended >= series && e.bursts && e.unset == 0 && c == &e.call && c.Succeeded() && !c.Blocks() &&
		c.platform.CanPutOff(c.fn.ID)
}

// putOff stands for making the call of a command that canWait. Its event has no handle until the call is made.
func (c *call) putOff(kernel string) {
	words := c.platform.Later(cl.Origin{Call: c.Index, Launch: c.Launch, Function: c.Func.ID, Kernel: kernel}, c.fn.ID)
	if position := c.fn.Event; position >= 0 && c.words[position] != 0 {
		c.event = new(event)
		c.words[position] = cl.Cell(&c.event.handle)
	}
	*words = c.words
}

// knownHandle returns an object's handle, which an event gets only once its command is no longer put off.
func (o *object) knownHandle() uint64 {
	if o.handle == 0 {
		cl.CatchUp()
	}
	return o.handle
}

// failedLater reports a call that was put off and then failed, which comes before any later trouble.
func (e *engine) failedLater(f *cl.Failure) error {
	e.watch.call, e.watch.function = f.Call, f.Function
	e.addDifference(difference{Mismatch: outcome.Mismatch{Call: f.Call, Function: api.Funcs[f.Function].Name, Launch: f.Launch,
		Kernel: f.Kernel, Cause: outcome.Status, Expected: api.StatusName(0), Actual: api.StatusName(f.Status)}})
	return errStopped
}
