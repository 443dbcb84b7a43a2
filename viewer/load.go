package viewer

import (
	"sync"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/check"
	"github.com/cltape/cltape/trace/stats"
	"github.com/cltape/cltape/trace/timeline"
)

const batchSize, batches = 1 << 13, 8

// batch is calls and commands on their way from the labeler to the filer. A command's call is in the same
// batch or an earlier one.
type batch struct {
	calls    []labelled
	commands []ended
	waits    []uint32
}

type labelled struct {
	start, end                    int64
	index, thread, label, program uint32
	enqueues                      bool
}

type ended struct {
	command // whose lane is within its queue, and whose waits are in the batch
	end     int64
	call    uint32
	on      *timeline.Queue
}

// load reads a trace. Damage ends it early, and shows in the report's notes.
//
// It is what the user waits for, so it keeps two cores busy: the statistics are gathered while the clocks
// are fitted, and then one goroutine decodes and labels while another files the results in the store.
func load(t *timeline.Timeline) *store {
	s := &store{Timeline: t, start: t.Shift, programs: make([]trace.Program, 1), fatal: map[int]uint32{}, handles: map[trace.Object]*trace.Info{}}
	s.findings = sync.OnceValue(func() *check.Result { return check.Run(t.File) })
	full, empty := make(chan *batch, batches), make(chan *batch, batches)
	for range batches {
		empty <- new(batch)
	}
	var others sync.WaitGroup
	others.Go(func() {
		s.report = stats.Collect([]*timeline.Timeline{timeline.New(t.File)}, stats.Options{})
		s.summary = t.File.Summary()
	})
	others.Go(func() { s.file(full, empty) })

	t.Fit()
	l := &labeler{store: s, batch: <-empty, full: full, empty: empty,
		labelOf: map[labelKey]uint32{}, titles: map[string]string{}, snapshotOf: map[programKey]uint32{}}
	_ = t.Walk(timeline.Visitor{Record: l.sources.Add, Call: l.addCall, Command: l.addCommand, Stop: func() bool { return s.overflowed }})
	full <- l.batch
	close(full)
	others.Wait()
	s.end = max(s.end, t.End, s.start+1)
	return s
}

// labeler turns what a walk visits into batches. Of the store it writes labels, builds, programs, fatal and handles.
type labeler struct {
	*store
	batch *batch
	full  chan<- *batch
	empty <-chan *batch

	sources    trace.Programs
	labelOf    map[labelKey]uint32
	titles     map[string]string // demangled names
	snapshotOf map[programKey]uint32
	recent     [256]resolved // spares nearly every call the maps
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

func (l *labeler) sendIfFull() {
	if len(l.batch.calls)+len(l.batch.commands) == batchSize {
		l.full <- l.batch
		l.batch = <-l.empty
	}
}

func (l *labeler) addCall(c *trace.Call) {
	r, end := l.resolve(c), max(c.Start, c.End)
	l.batch.calls = append(l.batch.calls, labelled{c.Start, end, uint32(c.Index), c.Thread, r.label, r.program, c.Func.Command != api.NoCommand && c.Succeeded()})
	if c.Phase == trace.Unfinished && c.Launch >= 0 {
		l.fatal[int(c.Index)] = r.program
	}
	if r.builds {
		l.builds = append(l.builds, build{c.Start, end, r.label})
	}
	if made := c.Func.Result.Object; made == api.Sampler || made == api.Queue {
		l.handles[trace.Object(c.Result)] = &trace.Info{Kind: made}
	}
	if c.Index >= maxCalls {
		l.overflowed = true
	}
	l.sendIfFull()
}

func (l *labeler) addCommand(m *timeline.Command) {
	b := l.batch
	c := command{queued: m.Queued, submit: m.Submit, start: m.Start, bytes: m.Bytes, queue: uint32(m.Queue.Index), lane: uint32(m.Lane),
		firstWait: uint32(len(b.waits)), outcome: m.Outcome}
	for _, call := range m.Waits[:min(len(m.Waits), maxWaits)] {
		b.waits = append(b.waits, uint32(call))
	}
	c.endWait = uint32(len(b.waits))
	b.commands = append(b.commands, ended{c, m.End, uint32(m.Call), m.Queue})
	l.sendIfFull()
}

func (l *labeler) resolve(c *trace.Call) *resolved {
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
func (l *labeler) snapshot(p *trace.Program) uint32 {
	if p == nil {
		return 0
	}
	key := programKey{program: p, options: p.Options}
	if len(p.Units) > 0 {
		key.unit = p.Units[0]
	}
	if l.snapshotOf[key] == 0 {
		l.snapshotOf[key], l.programs = uint32(len(l.programs)), append(l.programs, *p)
	}
	return l.snapshotOf[key]
}
