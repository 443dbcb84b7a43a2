package timeline

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/lookup"
)

const (
	// maxBatch bounds how many commands are sorted by their start before they get lanes.
	maxBatch  = 4096
	stopEvery = 1 << 12 // records
)

// event is what a walk remembers of the command behind an event.
type event struct {
	id                     trace.Object
	call, entered, awaited int64
	queue                  int // an index rather than a pointer, which the collector would have to scan
}

type walker struct {
	*Timeline
	Visitor
	// observe is how Fit sees a command before it is placed on the axis.
	observe func(*Command, *trace.Timing)

	queues  lookup.Table[trace.Object, Queue]
	cursors lookup.Table[trace.Object, cursor] // by device
	events  lookup.Ring[event]                 // released or not, since many programs leak one per command
	mapped  map[uint64]uint64                  // the size of the mapping at an address
	memory  memory
	batches map[trace.Object]*Batch // by command buffer
	pending trace.Pending[*Command]
	batch   []*Command
	spare   trace.Spares[Command]
}

// Walk goes through the trace. The error is that of trace.Reader.Err: what was visited before it is
// sound, and is not the whole recording.
func (t *Timeline) Walk(v Visitor) error { return (&walker{Timeline: t, Visitor: v}).run() }

func (w *walker) run() error {
	w.Objects, w.Stacks, w.Queues, w.End = trace.Objects{}, map[uint32][]trace.Frame{}, nil, w.Shift
	w.mapped = map[uint64]uint64{}
	w.memory, w.batches, w.tally, w.selectsKernel = newMemory(), map[trace.Object]*Batch{}, tally{}, w.Filter.Kernels.Matcher()
	reader := w.File.Reader()
	for n := 0; ; n++ {
		record := reader.Next()
		if record == nil {
			break
		}
		if n%stopEvery == 0 && w.Stop != nil && w.Stop() {
			return nil
		}
		if c, ok := record.(*trace.Call); ok {
			w.call(c)
		} else {
			w.other(record)
		}
	}
	w.flush()
	for _, m := range w.pending.All {
		m.Outcome = Unfinished
		w.visit(m)
	}
	w.err = reader.Err()
	return w.err
}

func (w *walker) other(record trace.Record) {
	if w.Record != nil {
		w.Record(record)
	}
	switch r := record.(type) {
	case *trace.Timing:
		w.timing(r)
	case *trace.Fact:
		w.Objects.Add(r)
		if r.Name == api.CL_IMAGE_ELEMENT_SIZE {
			w.imageDescribed(w.Objects.Get(r.Object))
		}
	case *trace.Stack:
		w.Stacks[r.ID] = slices.Clone(r.Frames)
	case *trace.End:
		w.End = max(w.End, r.Time+w.Shift)
	}
}

func (w *walker) call(c *trace.Call) {
	if len(w.batch) > 0 {
		w.flush()
	}
	if w.Shift != 0 { // a store would take the record from the core that decodes
		c.Start, c.End = c.Start+w.Shift, c.End+w.Shift
	}
	w.End = max(w.End, c.End)
	if w.Record != nil {
		w.Record(c)
	}
	selected := w.Selects(c)
	if selected && w.Call != nil && c.Phase != trace.Entered {
		w.Call(c)
	}
	f := c.Func
	if f.ID == api.ClSetKernelArg {
		return // half of most traces, and of no further interest
	}
	if f.Command == api.NoCommand && !f.Query || f.ID == api.ClEnqueueSVMFree {
		w.followObjects(c)
	}
	if !c.Succeeded() {
		return
	}
	if f.Command != api.NoCommand {
		w.enqueue(c, selected)
	} else if f.Blocks {
		w.wait(c)
	} else {
		w.followBatch(c)
	}
}

func (w *walker) enqueue(c *trace.Call, selected bool) {
	m := w.spare.Get()
	waits := m.Waits[:0]
	*m = Command{}
	m.Call, m.Launch, m.Func, m.Name, m.Queue = c.Index, c.Launch, c.Func, c.Func.Name, w.queueOf(c)
	m.Thread, m.Stack, m.Entered, m.Returned, m.selected = c.Thread, c.Stack, c.Start, c.End, selected
	w.describe(m, c)

	for id := range c.WordsAt(c.Func.WaitList) {
		if e := w.event(trace.Object(id)); e != nil {
			waits = append(waits, e.call)
		}
	}
	m.Waits = waits
	if m.Event = c.ObjectAt(c.Func.Event); m.Event != 0 {
		e := w.events.At(uint64(m.Event))
		e.id, e.call, e.entered, e.awaited, e.queue = m.Event, c.Index, c.Start, 0, m.Queue.Index
	}
	if c.Blocks() {
		if m.Awaited = c.End; !m.Queue.OutOfOrder {
			m.Queue.cover(c.Start, c.End)
		}
	}
	if c.Timed {
		w.pending.Put(c.Index, m)
		return
	}
	if w.sampling(c.Start) {
		m.Outcome = PassedOver
	}
	w.visit(m)
}

// sampling reports whether the recorder was sampling at a time.
func (t *Timeline) sampling(at int64) bool {
	h := &t.File.Header
	since := at - t.Shift - int64(h.TimingFrom)
	return h.Timing == "sampled" && since >= 0 && (h.TimingFor == 0 || since <= int64(h.TimingFor))
}

func (w *walker) event(id trace.Object) *event {
	if e := w.events.At(uint64(id)); e.id == id && id != 0 {
		return e
	}
	return nil
}

func (w *walker) queueOf(c *trace.Call) *Queue {
	id := w.Objects.QueueOf(c)
	q := w.queues.Get(id)
	if q == nil {
		info := w.Objects.Get(id)
		q = &Queue{ID: id, Device: info.Device(), DeviceName: w.Objects.Get(info.Device()).Name(), Index: len(w.Queues),
			OutOfOrder: info.OutOfOrder()}
		w.queues.Put(id, q)
		w.Queues = append(w.Queues, q)
	}
	return q
}

// wait notes which commands a call has waited for.
func (w *walker) wait(c *trace.Call) {
	if q := w.queues.Get(c.ObjectAt(c.Func.Queue)); q != nil && c.Func.ID == api.ClFinish {
		q.cover(c.Start, c.End)
	}
	for id := range c.WordsAt(c.Func.WaitList) {
		e := w.event(trace.Object(id))
		if e == nil {
			continue
		}
		e.awaited = cmp.Or(e.awaited, c.End)
		if q := w.Queues[e.queue]; !q.OutOfOrder {
			q.cover(e.entered, c.End)
		}
	}
}

func (w *walker) timing(t *trace.Timing) {
	m, ok := w.pending.Take(t.Call)
	if !ok {
		return
	}
	if !t.Valid() {
		if m.Outcome = Nonsense; t.Status < 0 {
			m.Outcome = Failed
		}
		w.visit(m)
		return
	}
	if e := w.event(m.Event); e != nil && m.Awaited == 0 {
		m.Awaited = e.awaited
	}
	if m.Awaited == 0 && m.Returned <= m.Queue.covered {
		m.Awaited = m.Queue.awaited
	}
	m.Outcome, m.Weight = Measured, int64(max(t.Weight, 1))
	if w.observe != nil {
		w.observe(m, t)
		w.visit(m)
		return
	}
	w.place(m, t)
	if w.batch = append(w.batch, m); len(w.batch) == maxBatch {
		w.flush()
	}
}

// flush gives lanes to the commands whose times were read together. In the order of their starts they
// need the fewest.
func (w *walker) flush() {
	byStart := func(a, b *Command) int { return cmp.Compare(a.Start, b.Start) }
	if !slices.IsSortedFunc(w.batch, byStart) {
		slices.SortStableFunc(w.batch, byStart)
	}
	for _, m := range w.batch {
		q, duration := m.Queue, m.Duration()
		// Durations keep the device's pace and starts the host's, so neighbours may overlap by the drift.
		if m.deviceStart >= q.deviceEnd && m.Start < q.end && q.end-m.Start <= maxNudge {
			m.Start, m.End = q.end, q.end+duration
		}
		q.deviceEnd, q.end = m.deviceStart+uint64(duration), m.End
		m.Lane = q.lanes.Place(m.Start, m.End)
		w.visit(m)
	}
	w.batch = w.batch[:0]
}

func (w *walker) visit(m *Command) {
	if w.spare.Put(m); !m.selected {
		return
	}
	w.outcomes[m.Outcome]++
	w.sampled = w.sampled || m.Weight > 1
	if w.Command != nil {
		w.Command(m)
	}
}
