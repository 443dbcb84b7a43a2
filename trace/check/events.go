package check

import (
	"fmt"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// event is an event to which the program holds a reference, or for which it awaits a callback.
type event struct {
	id trace.Object // 0 in a free slot
	origin
	stamp
	device          *device // nil for a user event
	refs, callbacks int32
}

// Objects are numbered in order, so the recent events fit a ring. One that is still alive when the ring
// comes round moves to a map, until that is full: some programs leak an event with every command.
const recentEvents, maxOldEvents = 1 << 13, 1 << 16

type events struct {
	recent *[recentEvents]event
	old    map[trace.Object]*event

	// Events up to this one may have been counted as leaks and forgotten. Late is how many of those
	// were released after all.
	forgotten trace.Object
	late      int64
}

func newEvents() events {
	return events{recent: new([recentEvents]event), old: map[trace.Object]*event{}}
}

func (t *events) get(id trace.Object) *event {
	if e := &t.recent[id%recentEvents]; e.id == id && id != 0 {
		return e
	}
	return t.old[id]
}

func (k *checker) addEvent(id trace.Object, o *origin, at *stamp, d *device) {
	t := &k.events
	e := &t.recent[id%recentEvents]
	if e.id != 0 && len(t.old) < maxOldEvents {
		moved := *e
		t.old[e.id], e.after = &moved, nil
	} else if e.id != 0 {
		t.forgotten = max(t.forgotten, e.id)
		k.leakEvent(e)
	}
	e.id, e.origin, e.device, e.refs, e.callbacks = id, *o, d, 1, 0
	e.point, e.after = at.point, append(e.after[:0], at.after...)
}

// followEvent applies a successful call that makes a user event or takes events, and is no command.
func (k *checker) followEvent(c *trace.Call) {
	id := c.ObjectAt(0)
	switch c.Func.ID {
	case api.ClCreateUserEvent:
		o, at := k.originOf(c), k.order.closeGate()
		k.addEvent(trace.Object(c.Result), &o, &at, nil)
	case api.ClSetUserEventStatus:
		k.openGate(int32(c.Args[1].Word))
	case api.ClRetainEvent:
		k.countEvent(c, id, 1)
	case api.ClReleaseEvent:
		k.countEvent(c, id, -1)
	case api.ClSetEventCallback:
		// The callback may have run before this call returned, so the count is what is owed by now.
		k.countCallback(id, 1)
	case api.EventCallback:
		k.revive(id, api.Event)
		k.sawStatus(id, int32(c.Args[1].Word))
		k.countCallback(id, -1)
	case api.ClGetEventProfilingInfo:
		k.sawStatus(id, api.CL_COMPLETE)
	case api.ClGetEventInfo:
		if answer := c.Arg("param_value"); c.Args[1].Word == api.CL_EVENT_COMMAND_EXECUTION_STATUS && answer.Pointer == trace.Read {
			k.sawStatus(id, int32(trace.Number(answer.Data)))
		}
		k.reviveAnswer(c)
	}
}

func (k *checker) countEvent(c *trace.Call, id trace.Object, change int32) {
	e := k.events.get(id)
	if e == nil {
		if id <= k.events.forgotten {
			k.events.late -= int64(change)
		}
		return
	}
	if e.refs += change; e.refs == 0 {
		*k.releasedEvents.slot(id) = release{id, c.Index}
		k.events.retire(e)
	}
}

func (k *checker) countCallback(id trace.Object, change int32) {
	if e := k.events.get(id); e != nil {
		e.callbacks += change
		k.events.retire(e)
	}
}

func (t *events) retire(e *event) {
	if e.refs > 0 || e.callbacks > 0 {
		return
	}
	if e != &t.recent[e.id%recentEvents] {
		delete(t.old, e.id)
	}
	e.id = 0
}

func (k *checker) leakEvent(e *event) {
	if e.id == 0 || e.refs <= 0 {
		return
	}
	f, first := k.note(group{rule: Leak, level: Warning, variant: int64(api.Event)}, &e.origin)
	if first || e.call < f.Call && f.Hint != "" {
		f.Call, f.Time = e.call, e.time
		f.Message = fmt.Sprintf("%s was never released; %v made it", objectName(api.Event, e.id), e.origin)
		f.Hint = "call clReleaseEvent, or ask for no event where none is needed"
	}
}

// leakEvents reports the events that are left, and takes back those that were counted too early. Which
// ones those were is not known, but the total is right. It must run before other leaks are reported.
func (k *checker) leakEvents() {
	for _, e := range k.events.old {
		k.leakEvent(e)
	}
	for i := range k.events.recent {
		k.leakEvent(&k.events.recent[i])
	}
	for _, f := range k.sorted() {
		if n := min(f.Count, k.events.late); f.Rule == Leak && n > 0 {
			f.Count, k.events.late = f.Count-n, k.events.late-n
		}
	}
	k.drop(func(f *Finding) bool { return f.Count == 0 })
}
