package viewer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/check"
	"github.com/cltape/cltape/trace/stats"
	"github.com/cltape/cltape/trace/timeline"
)

// maxCalls is how many calls of a trace are loaded. They take about 12 GB.
const maxCalls = 250_000_000

// store is one trace in memory.
type store struct {
	*timeline.Timeline
	report     *stats.Report
	summary    *trace.Summary
	start, end int64 // of all spans
	overflowed bool

	labels   []label
	tracks   []*track
	lanes    []*lane
	calls    column[callRow] // by index
	commands column[command]
	waits    column[uint32] // the wait lists of the commands, end to end
	builds   []build
	programs []trace.Program
	handles  map[trace.Object]*trace.Info // samplers and queues, which may be kernel arguments

	findings func() *check.Result // reads the trace when first called
	chosen   latest[filter, *column[uint32]]
	hits     latest[string, map[*lane]*column[uint32]]
	launch   latest[int64, []argument]
}

type callRow struct {
	label   uint32
	lane    uint32 // in store.lanes
	command uint32 // in store.commands, counting from 1
}

type build struct {
	start, end int64
	label      uint32
}

type command struct {
	queued, submit, start int64
	bytes                 uint64
	queue                 uint32 // in Timeline.Queues
	lane                  uint32 // in store.lanes, if it was measured
	program               uint32 // in store.programs
	firstWait, endWait    uint32
	outcome               timeline.Outcome
}

// load reads a trace. Damage ends it early, and shows in the report's notes.
func load(t *timeline.Timeline) *store {
	s := &store{Timeline: t, start: t.Shift, programs: make([]trace.Program, 1), handles: map[trace.Object]*trace.Info{}}
	s.findings = sync.OnceValue(func() *check.Result { return check.Run(t.File) })
	var others sync.WaitGroup
	others.Go(func() {
		s.report = stats.Collect([]*timeline.Timeline{timeline.New(t.File)}, stats.Options{})
		s.summary = t.File.Summary()
	})
	t.Fit()
	l := &loader{store: s, labelOf: map[labelKey]uint32{}, titles: map[string]string{}, threads: map[uint32]*filling{}, programOf: map[programKey]uint32{}}
	_ = t.Walk(timeline.Visitor{Record: l.sources.Add, Call: l.addCall, Command: l.addCommand, Stop: l.full})
	s.end = max(s.end, t.End, s.start+1)
	queues := slices.DeleteFunc(l.queues, func(f *filling) bool { return f == nil })
	for _, group := range [][]*filling{slices.Collect(maps.Values(l.threads)), queues} {
		slices.SortFunc(group, func(a, b *filling) int { return cmp.Compare(a.ID, b.ID) })
		for _, f := range group {
			s.tracks = append(s.tracks, f.track)
		}
	}
	others.Wait()
	return s
}

type loader struct {
	*store
	sources   trace.Programs
	labelOf   map[labelKey]uint32
	titles    map[string]string // demangled names
	programOf map[programKey]uint32
	threads   map[uint32]*filling
	queues    []*filling // by timeline.Queue.Index

	// These spare nearly every call the maps.
	lastThread *filling
	recent     [256]resolved
}

type labelKey struct {
	function *api.Func
	kernel   string
	failed   bool
}

// programKey tells apart the builds of one program.
type programKey struct {
	program *trace.Program
	unit    *trace.Unit
	options string
}

// resolved is what follows from a call's function, kernel and success.
type resolved struct {
	function       *api.Func
	kernel         trace.Object
	failed, builds bool
	label, program uint32
}

// filling is a track while it is loaded.
type filling struct {
	*track
	placer timeline.Lanes
	ids    []uint32 // of its lanes, in store.lanes
}

func (l *loader) full() bool {
	l.overflowed = l.calls.len >= maxCalls
	return l.overflowed
}

// put adds a span to a lane of a track, and returns that lane's place in store.lanes.
func (l *loader) put(f *filling, n int, start, end int64, label, call uint32) uint32 {
	for ; f.Lanes <= n; f.Lanes++ {
		added := &lane{track: f.track}
		f.lanes, f.ids, l.lanes = append(f.lanes, added), append(f.ids, uint32(len(l.lanes))), append(l.lanes, added)
	}
	f.lanes[n].put(start, end, label, call)
	l.start, l.end = min(l.start, start), max(l.end, end)
	return f.ids[n]
}

func (l *loader) thread(id uint32) *filling {
	if l.lastThread == nil || l.lastThread.ID != uint64(id) {
		if l.threads[id] == nil {
			detail := "Host"
			if int(id) == l.File.Header.PID {
				detail = "Host, main thread"
			}
			l.threads[id] = &filling{track: &track{ID: uint64(id), Name: fmt.Sprint("Thread ", id), Detail: detail}}
		}
		l.lastThread = l.threads[id]
	}
	return l.lastThread
}

func (l *loader) addCall(c *trace.Call) {
	r, thread, end := l.resolve(c), l.thread(c.Thread), max(c.Start, c.End)
	row := callRow{label: r.label, lane: l.put(thread, thread.placer.Place(c.Start, end), c.Start, end, r.label, uint32(c.Index))}
	if c.Func.Command != api.NoCommand && c.Succeeded() {
		l.commands.add(command{program: r.program})
		row.command = uint32(l.commands.len)
	}
	// A call that others overtook comes after them.
	for l.calls.len <= int(c.Index) {
		l.calls.add(callRow{})
	}
	*l.calls.at(int(c.Index)) = row
	if r.builds {
		l.builds = append(l.builds, build{c.Start, end, r.label})
	}
	if made := c.Func.Result.Object; made == api.Sampler || made == api.Queue {
		l.handles[trace.Object(c.Result)] = &trace.Info{Kind: made}
	}
}

func (l *loader) resolve(c *trace.Call) *resolved {
	id, failed := c.At(c.Func.Kernel).Object(), c.Status != 0
	r := &l.recent[(uint(c.Func.ID)*37+uint(id))%uint(len(l.recent))]
	if r.function == c.Func && r.kernel == id && r.failed == failed {
		return r
	}
	key, kernel := labelKey{function: c.Func, failed: failed}, l.Objects.Get(id)
	if id != 0 || c.Func.Command == api.Launch {
		key.kernel = kernel.Name()
	}
	n, known := l.labelOf[key]
	if !known {
		if l.titles[key.kernel] == "" {
			l.titles[key.kernel] = timeline.Demangle(key.kernel)
		}
		n = uint32(len(l.labels))
		l.labelOf[key], l.labels = n, append(l.labels, label{c.Func.Name, l.titles[key.kernel], kindOf(c.Func), failed, kernel})
	}
	*r = resolved{function: c.Func, kernel: id, failed: failed, builds: l.labels[n].Kind == buildKind, label: n}
	if c.Func.Command == api.Launch && kernel != nil && kernel.Parent != nil {
		r.program = l.snapshot(l.sources.Get(kernel.Parent.ID))
	}
	return r
}

// snapshot keeps a program as it is now built, since it may be built again with other options.
func (l *loader) snapshot(p *trace.Program) uint32 {
	if p == nil {
		return 0
	}
	key := programKey{program: p, options: p.Options}
	if len(p.Units) > 0 {
		key.unit = p.Units[0]
	}
	if l.programOf[key] == 0 {
		l.programOf[key], l.programs = uint32(len(l.programs)), append(l.programs, *p)
	}
	return l.programOf[key]
}

func (l *loader) addCommand(m *timeline.Command) {
	row := l.calls.at(int(m.Call))
	c := l.commands.at(int(row.command) - 1)
	c.queued, c.submit, c.start, c.bytes, c.queue, c.outcome = m.Queued, m.Submit, m.Start, m.Bytes, uint32(m.Queue.Index), m.Outcome
	c.firstWait = uint32(l.waits.len)
	for _, call := range m.Waits {
		l.waits.add(uint32(call))
	}
	if c.endWait = uint32(l.waits.len); m.Outcome != timeline.Measured {
		return
	}
	q := m.Queue
	for len(l.queues) <= q.Index {
		l.queues = append(l.queues, nil)
	}
	if l.queues[q.Index] == nil {
		l.queues[q.Index] = &filling{track: &track{ID: uint64(q.ID), Device: true, Name: queueName(q), Detail: q.DeviceName, outOfOrder: q.OutOfOrder}}
	}
	c.lane = l.put(l.queues[q.Index], m.Lane, m.Start, m.End, row.label, uint32(m.Call))
}

func queueName(q *timeline.Queue) string {
	if q.OutOfOrder {
		return fmt.Sprintf("Queue %d, out of order", q.ID)
	}
	return fmt.Sprint("Queue ", q.ID)
}

// commandOf returns the command that a call enqueued, or nil.
func (s *store) commandOf(call int) *command {
	if n := s.calls.at(call).command; n > 0 {
		return s.commands.at(int(n) - 1)
	}
	return nil
}

// choose returns the indexes of the calls that pass a filter.
func (s *store) choose(f filter) *column[uint32] {
	chosen, _ := s.chosen.get(f, func() (*column[uint32], error) {
		passes, chosen := f.passes(s.labels), new(column[uint32])
		for i := range s.calls.len {
			if row := s.calls.at(i); passes[row.label] && (f.thread == 0 || s.lanes[row.lane].track.ID == f.thread) {
				chosen.add(uint32(i))
			}
		}
		return chosen, nil
	})
	return chosen
}
