package replay

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// batch is a command buffer. On another driver it has no handle, and its commands are enqueued one by one:
// the extension is provisional, and its revisions differ in more than their parameters.
type batch struct {
	object
	queue    *queue // the first that it was made for
	commands []batched
	points   map[uint32]uint32 // this run's sync points by the recorded ones
	held     []entity
}

type batched struct {
	call   *trace.Call
	effect effect
	// For a launch.
	kernel *kernel
	state  kernelState
}

func init() {
	handle((*engine).createBatch, api.ClCreateCommandBufferKHR)
	handle((*engine).enqueueBatch, api.ClEnqueueCommandBufferKHR)
	handle(func(e *engine, c *call) error {
		if c.words[0] == 0 {
			return nil
		}
		return e.invoke(c)
	}, api.ClFinalizeCommandBufferKHR)
}

func (e *engine) createBatch(c *call) error {
	q := c.queue()
	if q == nil || c.Status != 0 {
		return nil
	}
	// A driver may also refuse a queue for the profiling that the replay turned on.
	if !e.target.sameDriver || e.job.steps() || c.try() != 0 {
		e.adapt("command buffers are unrolled")
		c.result = 0
	}
	e.objects.add(trace.Object(c.Result), &batch{object: c.made(q), queue: q, points: map[uint32]uint32{}})
	return nil
}

func (b *batch) close(e *engine) (err error) {
	for _, o := range b.held {
		err = cmp.Or(err, e.letGo(o))
	}
	return err
}

func (e *engine) addToBatch(c *call) (err error) {
	b := c.objects[0].(*batch)
	if c.Status != 0 {
		return nil
	}
	command := batched{call: c.Clone()}
	objects := slices.Clone(c.objects[1:len(c.Args)])
	if c.Func.Kernel >= 0 {
		command.kernel, command.state = c.kernel(), c.kernel().clone()
		for _, a := range command.state.args {
			objects = append(objects, a.object)
		}
		err = e.readyKernel(command.kernel)
	} else {
		command.effect, err = e.effectOf(c)
	}
	if err == nil && b.handle != 0 {
		err = e.recordCommand(c, b)
	}
	if err != nil {
		return err
	}
	b.commands = append(b.commands, command)
	for _, o := range objects {
		if o != nil {
			o.base().holds++
			b.held = append(b.held, o)
		}
	}
	return nil
}

// recordCommand adds a command to the driver's own command buffer.
func (e *engine) recordCommand(c *call, b *batch) error {
	if list := c.word("sync_point_wait_list"); list != 0 {
		for points := cl.At(list, 4*c.word("num_sync_points")); len(points) > 0; points = points[4:] {
			binary.LittleEndian.PutUint32(points, b.points[binary.LittleEndian.Uint32(points)])
		}
	}
	err := e.invoke(c)
	if point := c.word("sync_point"); err == nil && point != 0 {
		b.points[uint32(trace.Number(c.Arg("sync_point").Data))] = uint32(cl.Load(point))
	}
	return err
}

func (e *engine) enqueueBatch(c *call) error {
	b := c.object("command_buffer").(*batch)
	if c.queue() == nil {
		c.objects[c.Func.Param("queues")] = b.queue
	}
	if b.handle == 0 {
		return e.unroll(c, b)
	}
	if err := e.submit(c); err != nil {
		return err
	}
	for _, command := range b.commands {
		if command.kernel != nil {
			e.wrote(&command.state, writer{launch: -1, call: c.Index, signature: command.kernel.signature}, c.queue())
		} else {
			e.apply(command.effect, c.queue())
		}
	}
	return nil
}

// unroll enqueues a batch's commands, each after the one before, and a marker for the batch's event.
func (e *engine) unroll(c *call, b *batch) error {
	if c.Status != 0 {
		return nil
	}
	q, after := c.queue(), c.waits
	var last *event
	for _, command := range b.commands {
		v, err := e.enqueueBatched(command, c.Index, q, after)
		if err != nil {
			return err
		} else if v == nil {
			continue
		}
		if last != nil {
			_ = e.letGo(last) // releasing an event cannot fail
		}
		last, after = v, []*event{v}
	}
	c.become(api.ClEnqueueMarkerWithWaitList)
	c.set("queue", q.handle)
	c.setWaits(after)
	if err := e.skipCommand(c); err != nil || last == nil {
		return err
	}
	return e.letGo(last)
}

// unrolledAs holds the ordinary form of each function that adds a command to a command buffer.
var unrolledAs = func() map[api.ID]*api.Func {
	forms := map[api.ID]*api.Func{}
	for _, f := range api.Funcs {
		if command, ok := strings.CutPrefix(f.Name, "clCommand"); ok {
			name := "clEnqueue" + strings.TrimSuffix(command, "KHR")
			if i := slices.IndexFunc(api.Funcs, func(f *api.Func) bool { return f.Name == name }); i >= 0 {
				forms[f.ID] = api.Funcs[i]
			}
		}
	}
	return forms
}()

// enqueueBatched enqueues the ordinary form of a command, and returns its event. A barrier needs none.
func (e *engine) enqueueBatched(command batched, index int64, q *queue, after []*event) (*event, error) {
	f := unrolledAs[command.call.Func.ID]
	if f == nil {
		return nil, errors.New("a command buffer holds a command that cannot be unrolled")
	} else if f.Command == api.Sync {
		return nil, nil
	}
	c := &call{Call: &trace.Call{Index: index, Func: f, Launch: -1}}
	for _, p := range f.Params {
		c.Args = append(c.Args, command.call.Arg(p.Name))
	}
	c.Args[f.Queue].Word = uint64(q.id)
	if err := e.bind(c); err != nil {
		return nil, err
	}
	c.setWaits(after)
	c.needsEvent = true
	if k := command.kernel; k != nil {
		current := k.kernelState
		if err := e.restoreKernel(k, command.state.clone()); err != nil {
			return nil, err
		}
		defer e.restoreKernel(k, current)
	}
	err := e.dispatch(c)
	return c.event, err
}
