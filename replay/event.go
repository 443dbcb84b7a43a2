package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

type event struct {
	object
	ticket       // none for a user event
	gate   *gate // what holds its command back
	unset  bool  // a user event that nothing has set yet
}

// gate stands for the user events that a command waits for, directly or not. Nil is open.
type gate struct {
	event *event // one of them, or the one last found unset
	parts [2]*gate
}

// holder returns one of the user events that is not set, or nil.
func (g *gate) holder() *event {
	if g == nil {
		return nil
	}
	if g.event == nil || !g.event.unset {
		if g.event = g.parts[1].holder(); g.event == nil {
			g.event, g.parts[1] = g.parts[0].holder(), nil
		}
		if g.event == nil {
			g.parts[0] = nil
		}
	}
	return g.event
}

// and returns the gate that is open once both are.
func (g *gate) and(other *gate) *gate {
	switch {
	case g == other || other.holder() == nil:
		return g
	case g.holder() == nil:
		return other
	}
	return &gate{parts: [2]*gate{g, other}}
}

// check returns an error if waiting at the gate would never end.
func (g *gate) check() error {
	if holder := g.holder(); holder != nil {
		return fmt.Errorf("it would wait forever for user event %d, which nothing sets before then", holder.id)
	}
	return nil
}

func init() {
	handle((*engine).createUserEvent, api.ClCreateUserEvent)
	handle((*engine).setUserEvent, api.ClSetUserEventStatus)
	handle((*engine).waitForEvents, api.ClWaitForEvents)
	handle((*engine).setCallback, api.ClSetEventCallback)
}

// setCallback installs none, but keeps the event as the driver did: the program may release it at once, and
// still learn of its end.
func (e *engine) setCallback(c *call) error {
	c.objects[0].base().refs++
	return nil
}

// onCallback drops the reference of a callback that began a while ago. The trace does not say when one returns.
func (e *engine) onCallback(v *event) error {
	const mayOverlap = 256
	if e.calledBack = append(e.calledBack, v); len(e.calledBack) <= mayOverlap {
		return nil
	}
	v, e.calledBack = e.calledBack[0], e.calledBack[1:]
	if v.refs == 0 {
		return nil // the program released it too often
	}
	v.refs--
	return e.collect(v)
}

func (e *engine) createUserEvent(c *call) error {
	if err := e.invoke(c); err != nil {
		return err
	}
	user := &event{object: c.made(c.objects[0]), unset: true}
	user.gate = &gate{event: user}
	e.objects.add(trace.Object(c.Result), user)
	e.unset++
	return nil
}

func (e *engine) setUserEvent(c *call) error {
	if err := e.invoke(c); err != nil {
		return err
	}
	if user := c.objects[0].(*event); user.unset {
		user.unset = false
		e.unset--
	}
	e.aborted = e.aborted || int32(c.word("execution_status")) < 0
	if e.job.Racing != nil {
		return e.takeTurns(c)
	}
	return cmp.Or(e.closeUnmapped(), e.resumeAlone(), e.checkpoint(), e.freeReleased())
}

// wait waits for an event's command.
func (e *engine) wait(v *event) error {
	if err := v.gate.check(); err != nil || v.ended() {
		return err
	}
	e.flushOthers(nil)
	err := e.waited(v.platform.Do(api.ClWaitForEvents, 1, cl.List(v.knownHandle())))
	if err == nil && (v.queue.inOrder || v.command == v.queue.ended+1) {
		err = e.advance(v.queue, v.command)
	}
	return err
}

// learn waits for an event whose end the program has learnt of.
func (e *engine) learn(v *event) error {
	if q := v.queue; q != nil && (q.inOrder || v.command == q.seen+1) {
		q.seen = max(q.seen, v.command)
	}
	return e.wait(v)
}

func (e *engine) waitForEvents(c *call) error {
	events := slices.Clone(c.waits)
	for _, v := range events {
		v.holds++
	}
	return e.atExit(c, func() (err error) {
		// The last is likely to end last, which spares the other waits.
		for i := len(events) - 1; i >= 0 && err == nil; i-- {
			err = cmp.Or(e.learn(events[i]), e.letGo(events[i]))
		}
		return err
	})
}

// onQuery skips a query, but waits if its answer told the program that a command had ended.
func (e *engine) onQuery(c *call) (err error) {
	ended := false
	switch c.Func.ID {
	case api.EventCallback:
		ended = c.Arg("execution_status").Word == api.CL_COMPLETE
	case api.ClGetEventInfo:
		answer := c.Arg("param_value").Data
		ended = c.Arg("param_name").Word == api.CL_EVENT_COMMAND_EXECUTION_STATUS && len(answer) == 4 && trace.Number(answer) == api.CL_COMPLETE
	case api.ClGetEventProfilingInfo:
		ended = c.Arg("param_name").Word >= api.CL_PROFILING_COMMAND_END
	}
	if !ended && c.Func.ID != api.EventCallback || !c.Succeeded() {
		return nil
	}
	v, known := e.objects.get(c.Args[0].Object()).(*event)
	// A driver may answer too early, and a user event's callback may run inside the call that sets it.
	if known && ended && v.gate.holder() == nil {
		err = e.learn(v)
	}
	if known && err == nil && c.Func.ID == api.EventCallback {
		err = e.onCallback(v)
	}
	return err
}

// duration returns how long an ended command ran, if the driver says.
func (v *event) duration() (nanoseconds int64, known bool) {
	if v.handle == 0 {
		return 0, false // it was put off, and one before it failed
	}
	var t trace.Timing
	cl.Unrecorded(func() {
		stamps := cl.List(0, 0)
		if v.platform.Do(api.ClGetEventProfilingInfo, v.handle, api.CL_PROFILING_COMMAND_START, 8, stamps) == nil &&
			v.platform.Do(api.ClGetEventProfilingInfo, v.handle, api.CL_PROFILING_COMMAND_END, 8, stamps+8) == nil {
			t.Start, t.End = cl.Load(stamps), cl.Load(stamps+8)
		}
	})
	if !t.Valid() {
		return 0, false
	}
	return t.Duration(), true
}
