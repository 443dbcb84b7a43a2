package replay

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

func init() {
	handle((*engine).enqueueHint, api.ClEnqueueSVMMigrateMem, api.ClEnqueueMemAdviseINTEL, api.ClEnqueueMigrateMemINTEL, api.ClEnqueueMigrateMemObjects)
	handle((*engine).enqueueWaitForEvents, api.ClEnqueueWaitForEvents)
}

func (c *call) queue() *queue {
	if c.Func.Queue >= 0 {
		return c.objects[c.Func.Queue].(*queue)
	}
	q, _ := c.object("queues").(*queue)
	return q
}

// enqueue replays a command that involves no host memory.
func (e *engine) enqueue(c *call) error {
	effect, err := e.effectOf(c)
	if err != nil {
		return err
	}
	if err := e.submit(c); err != nil {
		return err
	}
	e.apply(effect, c.queue())
	return nil
}

// submit makes a call that enqueues a command, and follows the command.
func (e *engine) submit(c *call) error {
	g, err := e.prepare(c)
	if err != nil {
		return err
	}
	if e.canWait(c) {
		c.putOff("")
	} else if err := e.invoke(c); err != nil {
		return err
	}
	return e.submitted(c, g)
}

// prepare readies a command for the driver, and returns what will hold it back.
func (e *engine) prepare(c *call) (g *gate, err error) {
	q, f := c.queue(), c.fn
	if e.job.Racing != nil {
		if err := e.awaitTurn(c); err != nil {
			return nil, err
		}
	}
	if e.unset > 0 {
		if g = q.next; f.Command == api.Sync && len(c.waits) == 0 {
			g = q.all
		}
		for _, v := range c.waits {
			g = g.and(v.gate)
		}
	}
	held := g.holder() != nil
	// Once a queue is held back, nothing can tell when its earlier commands are done with shared memory.
	if held && len(e.shared.touched) > 0 && q.all.holder() == nil {
		err = e.finish(q)
	}
	if c.Blocks() {
		if c.waitsLater = f.Blocking < 0 || c.split || held || c.Status != 0; c.waitsLater {
			c.set("blocking", 0)
		} else {
			e.flushOthers(q)
		}
	}
	// A call that is to fail needs no event, and PoCL 7.1 crashes if a refused SVM copy asks for one.
	if (c.needsEvent || c.waitsLater) && c.Status == 0 && f.Event >= 0 && c.words[f.Event] == 0 {
		c.words[f.Event] = cl.List(0)
	}
	return g, err
}

// submitted follows a command that the driver has accepted, and waits for it if the program did.
func (e *engine) submitted(c *call, g *gate) error {
	q, f := c.queue(), c.fn
	q.submitted++
	if q.latest = g; g != nil {
		q.all = q.all.and(g)
		if q.inOrder || f.ID == api.ClEnqueueBarrier || f.ID == api.ClEnqueueBarrierWithWaitList || f.ID == api.ClEnqueueWaitForEvents {
			q.next = g
		}
	}
	if f.Event >= 0 && c.words[f.Event] != 0 {
		if c.event == nil {
			c.event = new(event)
		}
		*c.event = event{object: newObject(api.Event, cl.Load(c.words[f.Event]), q), ticket: ticket{q, q.submitted}, gate: g}
		if id := c.At(c.Func.Event).Object(); id != 0 {
			e.objects.add(id, c.event)
		}
	}
	v := c.event
	if c.needsEvent {
		v.holds++
	}
	if e.job.Racing != nil {
		if err := e.takeTurns(c); err != nil {
			return err
		}
	}
	if c.waitsLater {
		v.holds++
		return e.atExit(c, func() (err error) {
			// A write may return as soon as the driver has copied its source.
			if f.Command != api.Write || v.gate.holder() == nil {
				err = e.learn(v)
			}
			return cmp.Or(err, e.letGo(v))
		})
	}
	if q.inOrder && (f.Command == api.Read || f.Command == api.Map) && c.Blocks() {
		q.seen = q.submitted
		if err := e.advance(q, q.submitted); err != nil {
			return err
		}
	}
	if v != nil {
		return e.collect(v)
	}
	return nil
}

// keep holds something until the queue's latest command has ended.
func (e *engine) keep(q *queue, k kept) error {
	k.command = q.submitted
	q.kept = append(q.kept, k)
	// A program that never waits must not make the replay's memory grow without end.
	const maxKept, maxHeld = 1 << 14, 1 << 30
	if e.host.held += len(k.memory); (len(q.kept) > maxKept || e.host.held > maxHeld) && q.all.holder() == nil {
		return e.finish(q)
	}
	return nil
}

// marker enqueues a command that ends after all the queue's commands. The caller lets go of its event.
func (e *engine) marker(q *queue) (*event, error) {
	c := ownCall(api.ClEnqueueMarkerWithWaitList, q, nil)
	if q.device.root.version < "1.2" {
		c.become(api.ClEnqueueMarker)
	}
	err := e.submit(c)
	return c.event, err
}

// ownCall returns a bound call for a command of the engine's own, which will have an event.
func ownCall(id api.ID, q *queue, waits []*event) *call {
	f := api.Funcs[id]
	c := &call{Call: &trace.Call{Func: f, Args: make([]trace.Arg, len(f.Params)), Launch: -1}, fn: f, platform: q.platform, needsEvent: true}
	c.objects[f.Queue], c.words[f.Queue] = q, q.handle
	c.setWaits(waits)
	return c
}

func (c *call) setWaits(waits []*event) {
	c.waits = slices.Clone(waits)
	var handles []uint64
	for _, v := range waits {
		handles = append(handles, v.knownHandle())
	}
	c.set("num_events", uint64(len(handles)))
	c.set("wait_list", cl.List(handles...))
}

// skipCommand replaces a command by one that only keeps its place in the order.
func (e *engine) skipCommand(c *call) error {
	if c.Status != 0 {
		return errFailedAgain
	}
	c.become(api.ClEnqueueMarkerWithWaitList)
	if c.queue().inOrder || len(c.waits) > 0 {
		return e.submit(c)
	}
	// With an empty list, a marker would wait for every earlier command, and the skipped one did not.
	done, err := c.platform.Make(api.ClCreateUserEvent, contextOf(c.queue()).handle)
	if err != nil {
		return err
	}
	user := &event{object: newObject(api.Event, done, contextOf(c.queue()))}
	c.setWaits([]*event{user})
	return cmp.Or(c.platform.Do(api.ClSetUserEventStatus, done, api.CL_COMPLETE), e.submit(c), e.collect(user))
}

// enqueueHint replays a migration, which changes no result.
func (e *engine) enqueueHint(c *call) error {
	if !e.target.sameDriver {
		e.adapt("hints to migrate memory are left out")
		return e.skipCommand(c)
	}
	// Undefined contents would differ between runs for no fault of a kernel's.
	if c.Status == 0 {
		c.set("flags", c.Arg("flags").Word&^api.CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)
	}
	pointers := c.Arg("pointers").Words()
	for i, address := range pointers {
		_, pointers[i], _ = e.allocations.resolve(address, c.Arg("sizes").At(i))
	}
	c.set("pointers", cl.List(pointers...))
	if c.fn.Param("ptr") >= 0 {
		_, ours, _ := e.allocations.resolve(c.Arg("ptr").Word, c.Arg("size").Word)
		c.set("ptr", ours)
		pointers = append(pointers, ours)
	}
	if slices.Contains(pointers, 0) {
		return e.skipCommand(c) // it names ordinary host memory
	}
	return e.submit(c)
}

// enqueueWaitForEvents uses the later form of the call, which more drivers implement.
func (e *engine) enqueueWaitForEvents(c *call) error {
	if c.Status == 0 && c.queue().device.root.version >= "1.2" {
		c.become(api.ClEnqueueBarrierWithWaitList)
	}
	return e.submit(c)
}
