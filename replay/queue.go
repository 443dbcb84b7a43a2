package replay

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

type queue struct {
	object
	device             *deviceObject
	inOrder, profiling bool

	// Commands are numbered from 1. All up to ended have ended, and the program knew of those up to seen.
	submitted, flushed, ended, seen uint64
	// What holds back the latest command, what will hold back the next, and what holds back any.
	latest, next, all *gate
	kept              []kept
}

// kept is what must stay until a command has ended.
type kept struct {
	command uint64
	memory  []byte
	// A launch that is being timed.
	event  *event
	sample sample
}

// ticket names a command.
type ticket struct {
	queue   *queue
	command uint64
}

func (t ticket) ended() bool { return t.queue == nil || t.command <= t.queue.ended }

func init() {
	handle((*engine).createQueue, api.ClCreateCommandQueue, api.ClCreateCommandQueueWithProperties, api.ClCreateCommandQueueWithPropertiesKHR)
	handle((*engine).setQueueProperty, api.ClSetCommandQueueProperty)
	handle((*engine).onFinish, api.ClFinish)
}

func queueFlags(c *trace.Call) uint64 { return (&trace.Info{Made: c}).QueueFlags() }

func (e *engine) createQueue(c *call) error {
	d, flags := c.object("device").(*deviceObject), queueFlags(c.Call)
	if flags&api.CL_QUEUE_ON_DEVICE == 0 && c.Status == 0 {
		flags = e.adaptQueue(c, d.root, flags)
	}
	if err := e.invoke(c); err != nil {
		return err
	}
	q := &queue{object: c.made(c.objects[0]), device: d,
		inOrder: flags&api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0, profiling: flags&api.CL_QUEUE_PROFILING_ENABLE != 0}
	e.objects.add(trace.Object(c.Result), q)
	e.queues = append(e.queues, q)
	return nil
}

// adaptQueue turns profiling on, takes out what the device lacks, and returns the resulting flags.
func (e *engine) adaptQueue(c *call, d *device, flags uint64) uint64 {
	supported := d.number(api.CL_DEVICE_QUEUE_PROPERTIES)
	if lacking := flags &^ supported; lacking != 0 && !e.target.sameDriver {
		e.adapt("queues lack %s", api.GroupNamed("queue_flags").Flags(lacking))
		flags &= supported
	}
	if e.job.Timing != "off" {
		flags |= supported & api.CL_QUEUE_PROFILING_ENABLE
	}
	var others []uint64
	for list, i := c.Arg("properties"), 0; list.At(i) != 0; i += 2 {
		if name := list.At(i); name != api.CL_QUEUE_PROPERTIES && e.target.sameDriver {
			others = append(others, name, list.At(i+1))
		} else if name != api.CL_QUEUE_PROPERTIES {
			e.adapt("the queue property %s is dropped", api.GroupNamed("queue_info").Enum(int64(name)))
		}
	}
	if c.fn.ID == api.ClCreateCommandQueue || !e.target.sameDriver {
		c.become(api.ClCreateCommandQueue)
		c.set("properties", flags)
	} else {
		c.set("properties", cl.List(append(others, api.CL_QUEUE_PROPERTIES, flags)...))
	}
	return flags
}

// setQueueProperty leaves the queue as it is where it can: a queue that stays in order is always right.
func (e *engine) setQueueProperty(c *call) error {
	q := c.objects[0].(*queue)
	if c.Status != 0 || q.inOrder || c.word("enable") != 0 || c.word("properties")&api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0 {
		return nil
	}
	c.set("properties", api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
	return e.invoke(c)
}

func (q *queue) close(e *engine) error {
	if q.all.holder() != nil {
		return errStillNeeded
	}
	err := e.finish(q)
	e.queues = slices.DeleteFunc(e.queues, func(other *queue) bool { return other == q })
	return err
}

func (q *queue) flush() {
	if q.flushed < q.submitted {
		q.flushed = q.submitted
		_ = q.platform.Do(api.ClFlush, q.handle) // the wait that follows will tell
	}
}

// flushOthers precedes a wait on one queue, whose commands may wait for those of another.
func (e *engine) flushOthers(q *queue) {
	for _, other := range e.queues {
		if other != q {
			other.flush()
		}
	}
}

// waitError is the failure of a command that had succeeded in the recording.
type waitError struct{ status cl.Status }

func (w waitError) Error() string { return "a command failed with " + w.status.Error() }

func (e *engine) waited(err error) error {
	if err == nil || e.aborted {
		return nil
	}
	return waitError{err.(cl.Status)}
}

// finish waits for all of a queue's commands.
func (e *engine) finish(q *queue) error {
	if q.ended == q.submitted {
		return nil
	}
	if err := q.all.check(); err != nil {
		return err
	}
	e.flushOthers(q)
	if err := e.waited(q.platform.Do(api.ClFinish, q.handle)); err != nil {
		return err
	}
	return e.advance(q, q.submitted)
}

// drain finishes the queues that no user event holds back.
func (e *engine) drain() error {
	for _, q := range slices.Clone(e.queues) {
		if q.all.holder() == nil {
			if err := e.finish(q); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *engine) idle() bool {
	return !slices.ContainsFunc(e.queues, func(q *queue) bool { return q.ended < q.submitted })
}

// advance takes note that a queue's commands up to one have ended.
func (e *engine) advance(q *queue, command uint64) (err error) {
	q.ended, q.flushed = max(q.ended, command), max(q.flushed, command)
	if e.idle() {
		e.watch.settle()
	}
	for len(q.kept) > 0 && q.kept[0].command <= command {
		k := q.kept[0]
		q.kept[0], q.kept = kept{}, q.kept[1:]
		if e.host.held -= len(k.memory); k.event != nil {
			if duration, known := k.event.duration(); known {
				k.sample.add(duration)
			}
			err = cmp.Or(err, e.letGo(k.event))
		}
	}
	return err
}

func (e *engine) onFinish(c *call) error {
	q := c.objects[0].(*queue)
	upTo := q.submitted
	if !c.split {
		q.seen = upTo
		return e.finish(q)
	}
	// Other threads may enqueue more before it returns, and hold that back.
	marker, err := e.marker(q)
	if err != nil {
		return err
	}
	return e.atExit(c, func() error {
		q.seen = max(q.seen, upTo)
		return cmp.Or(e.wait(marker), e.advance(q, upTo), e.letGo(marker))
	})
}
