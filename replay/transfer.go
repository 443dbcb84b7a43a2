package replay

import (
	"cmp"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/internal/spans"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// transfer is a command that moves bytes between a region and the host.
type transfer struct {
	call     int64
	function *api.Func
	region
	// The host's side: its first byte in the program, its shape here, and the memory that stands for it.
	address uint64
	host    trace.Shape
	memory  []byte

	// For one whose Output is to come.
	history []piece // of the region when the command runs; nil until it can tell
	exposed bool
	event   *event   // nil if the call blocked
	mapping *mapping // that it makes or reads into
}

func init() {
	handle((*engine).enqueueTransfer, api.ClEnqueueReadBuffer, api.ClEnqueueWriteBuffer, api.ClEnqueueReadBufferRect,
		api.ClEnqueueWriteBufferRect, api.ClEnqueueReadImage, api.ClEnqueueWriteImage)
	handle((*engine).enqueueMemcpy, api.ClEnqueueSVMMemcpy, api.ClEnqueueMemcpyINTEL)
}

func (e *engine) enqueueTransfer(c *call) (err error) {
	t := &transfer{call: c.Index, function: c.Func, address: c.Arg("ptr").Word}
	prefix, lead := "", uint64(0)
	if c.Func.Param("host_origin") >= 0 {
		prefix = "buffer_"
	}
	if t.region, err = c.regionOf("mem", prefix, ""); err != nil {
		return err
	}
	switch m := c.object("mem").(*memory); {
	case prefix != "":
		lead, t.host = rectangle(c.Arg("host_origin"), c.Arg("region"), c.Arg("host_row_pitch").Word, c.Arg("host_slice_pitch").Word)
	case c.Func.Param("region") < 0:
		t.host = t.shape
	case m.image != nil:
		t.host = m.image.shapeOf(triple(c.Arg("region")), c.Arg("row_pitch").Word, c.Arg("slice_pitch").Word)
	default:
		return errMalformed
	}
	if t.address == 0 {
		return cmp.Or(e.submit(c), errMalformed)
	}
	if e.canWriteInPlace(c, t) {
		if made, err := e.writeInPlace(c, t); made {
			return err
		}
	}
	t.address += lead
	recorded := t.host
	return e.move(c, t, c.Func.Command == api.Write, func(ours uint64) {
		if c.set("ptr", ours-lead); t.host != recorded {
			for _, pitch := range []string{"host_row_pitch", "host_slice_pitch", "row_pitch", "slice_pitch"} {
				c.set(pitch, 0)
			}
			c.set("host_origin", cl.List(0, 0, 0))
			c.set("ptr", ours)
		}
	})
}

// enqueueMemcpy replays a copy whose ends may each be an allocation or ordinary memory.
func (e *engine) enqueueMemcpy(c *call) (err error) {
	if e.usmOnSVM(c.queue().device.root) {
		c.become(api.ClEnqueueSVMMemcpy)
	}
	from, to, size := c.Arg("src_ptr").Word, c.Arg("dst_ptr").Word, c.Arg("size").Word
	fromHost, toHost := e.allocations.find(from) == nil, e.allocations.find(to) == nil
	t := &transfer{call: c.Index, function: c.Func, host: trace.Linear(size)}
	switch {
	case size == 0:
		return e.skipCommand(c)
	case fromHost && toHost:
		return e.copyWithinHost(c, t)
	case fromHost:
		t.address = from
		t.region, err = e.bindAllocation(c, "dst_ptr")
	case toHost:
		t.address = to
		t.region, err = e.bindAllocation(c, "src_ptr")
	default:
		return e.enqueue(c)
	}
	if err != nil {
		return err
	}
	return e.move(c, t, fromHost, func(ours uint64) {
		if fromHost {
			c.set("src_ptr", ours)
		} else {
			c.set("dst_ptr", ours)
		}
	})
}

// copyWithinHost treats the source as a storage of its own, which is written and read at once.
func (e *engine) copyWithinHost(c *call, t *transfer) error {
	if !fits(0, t.host, maxHostSpan) {
		return errOutside
	}
	t.region = region{&storage{key: c.Index, size: t.host.Size()}, 0, t.host}
	source := *t
	source.address = c.Arg("src_ptr").Word
	s, err := e.bindSource(c, &source)
	if err != nil {
		return err
	}
	t.written(s != nil)
	c.set("src_ptr", cl.Address(source.memory))
	t.address = c.Arg("dst_ptr").Word
	return cmp.Or(e.move(c, t, false, func(ours uint64) { c.set("dst_ptr", ours) }), e.keepSource(c, s))
}

// move submits a transfer, once bind has been told where its host memory is.
func (e *engine) move(c *call, t *transfer, toDevice bool, bind func(ours uint64)) error {
	if !fits(0, t.host, maxHostSpan) || t.host.Size() != t.shape.Size() {
		return errOutside
	}
	a, ours, err := e.allocations.resolve(t.address, t.host.Span())
	switch {
	case a != nil && err != nil:
		return err
	case a != nil && (a.view != nil || !a.hostVisible || toDevice && e.host.mapped.At(t.address).Value == nil):
		// The program's memory is an allocation, so this is a copy on the device.
		bind(ours)
		x := effect{t.region, region{a.storage, t.address - a.address, t.host}}
		if !toDevice {
			x.to, x.from = x.from, x.to
		}
		if err := e.submit(c); err != nil {
			return err
		}
		e.apply(x, c.queue())
		return nil
	case toDevice:
		s, err := e.bindSource(c, t)
		if err != nil {
			return err
		}
		bind(cl.Address(t.memory))
		if err := e.submit(c); err != nil {
			return err
		}
		t.written(s != nil)
		t.race = worse(t.race, e.raceOf(c.Index))
		e.touch(t.storage, c.queue())
		return e.keepSource(c, s)
	}
	return e.read(c, t, a, bind)
}

// aliasOf finds the memory that stands for a transfer's in a mapping or in the mirror, if any does.
func (e *engine) aliasOf(t *transfer) (err error) {
	if m := e.host.mapped.At(t.address).Value; m != nil && fits(t.address-m.address, t.host, uint64(len(m.memory))) {
		t.mapping, t.memory = m, m.memory[t.address-m.address:][:t.host.Span()]
	} else {
		t.memory, err = e.mirrorOf(t.address, t.host)
	}
	return err
}

// undelivered returns the ranges of a transfer's host memory that reads under way are to fill, or nil.
func (e *engine) undelivered(t *transfer) (ranges *spans.Map[bool]) {
	for part := range e.host.incoming.Parts(t.address, t.address+t.host.Span()) {
		if part.Value != nil {
			ranges = cmp.Or(ranges, new(spans.Map[bool]))
			ranges.Set(part.Start-t.address, part.End-t.address, true)
		}
	}
	return ranges
}

// bindSource finds a write's bytes. It returns nil if some will only come from an earlier command.
func (e *engine) bindSource(c *call, t *transfer) (*staged, error) {
	input, again := e.plan.lastInputs[c.Index]
	if !again && len(c.memory) > 0 {
		input = c.memory[len(c.memory)-1]
	}
	if c.Status != 0 || t.host.Size() == 0 {
		t.memory = make([]byte, t.host.Span()+1)
		return &staged{data: t.memory}, nil
	}
	skip, m := e.undelivered(t), e.host.mapped.At(t.address).Value
	if mapUnderWay := m != nil && e.host.transfers[m.call] != nil; skip != nil || mapUnderWay {
		if err := e.aliasOf(t); err != nil || t.mapping != nil && mapUnderWay {
			return nil, err
		}
	}
	if t.memory != nil {
		if again {
			e.host.fed[c.Index] = t
		}
		return nil, e.load(t.memory, t.host, input.Blob, t.region, skip)
	}
	// A tile of a large array is staged without the rest of the array.
	if h := t.host; h.Span()/4 > max(h.Size(), worthKeeping) {
		t.host = pitched(h.RowBytes, h.Rows, h.Slices, 0, 0)
	}
	s, err := e.stage(c.Index, input.Blob, t.host, t.region)
	t.memory = s.data
	return s, err
}

func (e *engine) keepSource(c *call, s *staged) error {
	if s == nil || c.Blocks() && !c.waitsLater {
		return nil
	}
	q := c.queue()
	s.use(ticket{q, q.submitted})
	return e.keep(q, kept{memory: s.data})
}

// resend applies what the program changed in a held-back write's source after a read had filled it,
// or in a mapping whose unmap is held back.
func (e *engine) resend(m *trace.Memory) error {
	if mapping := e.host.unmapping[m.Call]; mapping != nil && m.Role == trace.Input {
		return e.writeThrough(mapping, m.Blob)
	}
	if t := e.host.fed[m.Call]; t != nil && m.Role == trace.Input && (t.mapping == nil || t.mapping.memory != nil) {
		return e.load(t.memory, t.host, m.Blob, t.region, e.undelivered(t))
	}
	return nil
}

// read submits a transfer to the host's ordinary or mapped memory, or to a coarse allocation.
func (e *engine) read(c *call, t *transfer, a *allocation, bind func(ours uint64)) error {
	if err := e.aliasOf(t); err != nil {
		return err
	}
	if a != nil && t.mapping == nil {
		// The host cannot look at the result there, but a kernel can use it.
		bind(a.ours + t.address - a.address)
		err := e.submit(c)
		if err == nil {
			e.apply(effect{region{a.storage, t.address - a.address, t.host}, t.region}, c.queue())
		}
		return err
	}
	private := t.memory == nil
	if private {
		t.memory = make([]byte, t.host.Span()+1)
	}
	bind(cl.Address(t.memory))
	if err := e.expect(c, t); err != nil {
		return err
	}
	for at, size := range runs(t.host) {
		e.host.incoming.Set(t.address+at, t.address+at+size, t)
	}
	if private {
		return e.keepSource(c, &staged{data: t.memory})
	}
	return nil
}

// expect submits a command whose Output is to come.
func (e *engine) expect(c *call, t *transfer) error {
	c.needsEvent = !c.Blocks() || c.split
	if err := e.submit(c); err != nil {
		return err
	}
	if c.needsEvent {
		t.event = c.event
	}
	// Commands that are enqueued later may still run before one that is held back.
	if t.event == nil || t.event.gate.holder() == nil || t.event.queue.inOrder && len(e.queues) == 1 {
		t.history, t.exposed = t.pieces(), t.storage.exposed
	}
	if t.host.Size() == 0 && t.mapping == nil {
		return e.forget(t)
	}
	e.host.transfers[t.call] = t
	return nil
}

// deliver checks an Output, or gives up on one.
func (e *engine) deliver(m *trace.Memory) error {
	t := e.host.transfers[m.Call]
	if t == nil {
		e.report.Unchecked += m.Blob.Size()
		return nil
	}
	var err error
	if t.event != nil && m.Role == trace.Output {
		err = e.learn(t.event)
	} else if t.event != nil && t.event.gate.holder() == nil {
		err = e.wait(t.event) // or it could land on what a later read delivers
	}
	if m.Role == trace.Output && err == nil {
		err = e.checkOutput(t, m)
	} else if t.mapping != nil && t.mapping.call != t.call {
		at := t.address - t.mapping.address
		t.mapping.undelivered.Set(at, at+t.host.Span(), true)
	}
	return cmp.Or(err, e.forget(t))
}

func (e *engine) forget(t *transfer) error {
	delete(e.host.transfers, t.call)
	e.host.incoming.Remove(t.address, t.address+t.host.Span(), t)
	if v := t.event; v != nil {
		t.event = nil
		return e.letGo(v)
	}
	return nil
}
