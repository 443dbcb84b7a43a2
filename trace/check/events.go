package check

import (
	"fmt"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// event is an event to which the program holds a reference, or for which it awaits a callback.
type event struct {
	origin
	stamp
	device          *device // nil for a user event
	refs, callbacks int32
}

// generation is how many live events are followed at the least. Some programs leak one per command.
const generation = 1 << 15

type events struct {
	recent, older map[trace.Object]*event
	spare         []*event
	last          *event
	lastID        trace.Object

	// Events up to this one may have been counted as leaks and forgotten. Late is how many of those
	// were released after all.
	forgotten trace.Object
	late      int64
}

func (t *events) get(id trace.Object) *event {
	if id != t.lastID {
		if t.lastID, t.last = id, t.recent[id]; t.last == nil {
			t.last = t.older[id]
		}
	}
	return t.last
}

func (k *checker) addEvent(id trace.Object, o *origin, at *stamp, d *device) {
	t := &k.events
	if t.recent == nil || len(t.recent) == generation {
		k.leakEvents(t.older)
		for id, e := range t.older {
			t.forgotten, t.spare = max(t.forgotten, id), append(t.spare, e)
		}
		t.recent, t.older = make(map[trace.Object]*event, len(t.older)), t.recent
	}
	if len(t.spare) == 0 {
		t.spare = append(t.spare, new(event))
	}
	e := t.spare[len(t.spare)-1]
	t.spare = t.spare[:len(t.spare)-1]
	*e = event{origin: *o, stamp: stamp{at.point, append(e.after[:0], at.after...)}, device: d, refs: 1}
	t.recent[id], t.last, t.lastID = e, e, id
}

// followEvent applies a successful call that makes a user event or takes events, and is no command.
func (k *checker) followEvent(c *trace.Call) {
	id := c.Args[0].Object()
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
		k.events.retire(id, e)
	}
}

func (k *checker) countCallback(id trace.Object, change int32) {
	if e := k.events.get(id); e != nil {
		e.callbacks += change
		k.events.retire(id, e)
	}
}

func (t *events) retire(id trace.Object, e *event) {
	if e.refs <= 0 && e.callbacks <= 0 {
		delete(t.recent, id)
		delete(t.older, id)
		t.spare, t.last = append(t.spare, e), nil
	}
}

func (k *checker) leakEvents(live map[trace.Object]*event) {
	for id, e := range live {
		if e.refs <= 0 {
			continue
		}
		f, first := k.note(group{rule: Leak, level: Warning, variant: int64(api.Event)}, &e.origin)
		if first || e.call < f.Call && f.Hint != "" {
			f.Call, f.Time = e.call, e.time
			f.Message = fmt.Sprintf("%s was never released; %v made it", objectName(api.Event, id), &e.origin)
			f.Hint = "call clReleaseEvent, or ask for no event where none is needed"
		}
	}
}

// discountEvents takes back the leaks that were counted too early. Which ones they were is not known, but
// the total is right. It must run before any other kind of leak is reported.
func (k *checker) discountEvents() {
	for _, f := range k.sorted() {
		if n := min(f.Count, k.events.late); f.Rule == Leak && n > 0 {
			f.Count, k.events.late = f.Count-n, k.events.late-n
		}
	}
	k.drop(func(f *Finding) bool { return f.Count == 0 })
}
