package replay

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// A run can have its commands run one after another in a given order, which need not be that of their calls. Each
// gets a user event to wait for, which is set in its turn. If the order goes against the program's own, the
// engine comes to wait for a command that is held back, and the run ends with that error.

// ordering is the state of a run that follows races.
type ordering struct {
	ordered map[int64]bool    // by call
	next    int               // the first turn that has not ended
	waiting map[int64]*inTurn // by call

	atomics map[*trace.Unit]map[string]string
}

// inTurn is a command that has not ended.
type inTurn struct {
	start *event // the user event that holds it back, until its turn
	end   *event
}

// awaitTurn holds back a command that is about to be submitted. Even the next one must not block, since some
// drivers then wait for its whole queue.
func (e *engine) awaitTurn(c *call) (err error) {
	o, order := &e.order, e.job.Racing.Order
	if o.ordered == nil {
		o.ordered, o.waiting = map[int64]bool{}, map[int64]*inTurn{}
		for _, call := range order {
			o.ordered[call] = true
		}
	}
	// A marker that is given something to wait for no longer waits for all.
	if !o.ordered[c.Index] || c != &e.call || c.Status != 0 || c.fn.Command == api.Sync || c.fn.WaitList < 0 || c.fn.Event < 0 {
		return nil
	}
	t := new(inTurn)
	o.waiting[c.Index], c.needsEvent = t, true // so its event may live until the run ends
	if t.start, err = e.ownUserEvent(contextOf(c.queue())); err == nil {
		c.setWaits(append(slices.Clone(c.waits), t.start))
	}
	return err
}

// takeTurns runs the commands whose turn has come, once c has been submitted or has set a user event.
func (e *engine) takeTurns(c *call) error {
	o, order := &e.order, e.job.Racing.Order
	if t := o.waiting[c.Index]; t != nil && c == &e.call {
		t.end = c.event
		t.end.holds++
	}
	for ; o.next < len(order) && order[o.next] <= c.Index; o.next++ {
		t := o.waiting[order[o.next]]
		if t == nil {
			continue
		}
		if start := t.start; start != nil {
			t.start = nil
			if err := e.setOwnUserEvent(start); err != nil {
				return err
			}
		}
		if t.end.gate.holder() != nil {
			break
		}
		delete(o.waiting, order[o.next])
		if err := cmp.Or(e.wait(t.end), e.letGo(t.end)); err != nil {
			return err
		}
	}
	return e.closeUnmapped()
}

// ownUserEvent returns a user event of the engine's own.
func (e *engine) ownUserEvent(x *context) (*event, error) {
	handle, err := x.platform.Make(api.ClCreateUserEvent, x.handle)
	if err != nil {
		return nil, err
	}
	user := &event{object: newObject(api.Event, handle, x), unset: true}
	user.gate = &gate{event: user}
	user.holds++
	e.unset++
	return user, nil
}

// setOwnUserEvent completes an event from ownUserEvent, and lets go of it.
func (e *engine) setOwnUserEvent(user *event) error {
	user.unset = false
	e.unset--
	return cmp.Or(user.platform.Do(api.ClSetUserEventStatus, user.handle, api.CL_COMPLETE), e.letGo(user))
}
