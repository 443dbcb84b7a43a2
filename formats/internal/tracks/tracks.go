// Package tracks lays timelines out as tracks of slices, for the formats of trace viewers to spell.
//
// Each trace becomes a group for its host, with a track per thread and a memory counter, and a group per
// device, with tracks for each queue. Slices on a track nest, and times are never negative.
package tracks

import (
	"io"

	"github.com/cltape/cltape/formats/dump"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/timeline"
)

// Group is a set of tracks, which viewers show as a process. IDs count from 1.
type Group struct {
	ID   int
	Name string
}

// Track is a row of slices, or a counter of bytes. IDs count from 1 across all groups.
type Track struct {
	ID      int
	Group   *Group
	Name    string
	Order   int // within the group, ascending
	Counter bool
}

// Name is a slice's name and category. IDs count from 1, so that a format can spell each once.
type Name struct {
	ID             int
	Text, Category string
}

// Span is a stretch of a track, in nanoseconds.
type Span struct {
	Track      *Track
	Start, End int64
}

// Slice is something that took time.
type Slice struct {
	Span
	Name *Name
	Args []Arg
	// Flow, if not 0, is shared by a call and the command that it enqueued. The call comes first, and
	// the command has the call's span in Cause.
	Flow  uint64
	Cause Span
}

// Arg is a detail of a slice: Text, or Number if Text is nil.
type Arg struct {
	Name   string // a word of ASCII letters and underscores
	Number int64
	Text   []byte // may be any bytes
}

// Format appends the spelling of each part of a timeline. A group or track comes before its use.
type Format interface {
	Begin(dst []byte) []byte
	Group(dst []byte, g *Group) []byte
	Track(dst []byte, t *Track) []byte
	Slice(dst []byte, s *Slice) []byte
	// Dependency is an arrow from the end of a command to the start of one that waited for it.
	Dependency(dst []byte, flow uint64, from, to Span) []byte
	Counter(dst []byte, t *Track, time, bytes int64) []byte
	End(dst []byte, caveats []string) []byte
}

// flushSize is the size of each write.
const flushSize = 256 << 10

// layout is the state that lasts for all the traces.
type layout struct {
	format Format
	w      io.Writer
	out    []byte
	// One buffer is written while the next is filled, as the kernel's copy is a third of the work.
	writing []byte
	written chan error // gets the outcome of that write
	err     error

	names          map[Name]*Name // by the name as the trace spells it
	groups, tracks int
	slice          Slice
	text           []byte // what the slice's Args point into
}

// Write fits the timelines' clocks, walks them and writes them in a format.
func Write(w io.Writer, timelines []*timeline.Timeline, format Format) error {
	l := &layout{format: format, w: w, out: format.Begin(nil), written: make(chan error, 1), names: map[Name]*Name{}}
	l.written <- nil
	for i, name := range timeline.Names(timelines) {
		t := timelines[i]
		t.Fit()
		p := newProcess(l, t, name, uint64(i))
		// Damage is among the caveats.
		_ = t.Walk(timeline.Visitor{Record: p.record, Call: p.call, Command: p.command, Memory: p.memory, Stop: func() bool { return l.err != nil }})
		p.showEarlierMemory()
	}
	l.out = format.End(l.out, timeline.Caveats(timelines))
	l.flush()
	return <-l.written
}

// flush waits for the previous write and begins the next, unless one has failed.
func (l *layout) flush() {
	l.err = <-l.written
	l.out, l.writing = l.writing[:0], l.out
	go func(data []byte, err error) {
		if err == nil {
			_, err = l.w.Write(data)
		}
		l.written <- err
	}(l.writing, l.err)
}

func (l *layout) put(out []byte) {
	if l.out = out; len(out) >= flushSize {
		l.flush()
	}
}

func (l *layout) newGroup(name string) *Group {
	l.groups++
	g := &Group{l.groups, name}
	l.put(l.format.Group(l.out, g))
	return g
}

func (l *layout) newTrack(t Track) *Track {
	l.tracks++
	t.ID = l.tracks
	l.put(l.format.Track(l.out, &t))
	return &t
}

func (l *layout) name(text, category string) *Name {
	key := Name{Text: text, Category: category}
	name := l.names[key]
	if name == nil {
		name = &Name{len(l.names) + 1, timeline.Demangle(text), category}
		l.names[key] = name
	}
	return name
}

// begin starts the slice that number and textArg add to and emit writes.
func (l *layout) begin(name *Name, span Span) {
	l.slice, l.text = Slice{Span: span, Name: name, Args: l.slice.Args[:0]}, l.text[:0]
}

func (l *layout) number(name string, n int64) {
	l.slice.Args = append(l.slice.Args, Arg{Name: name, Number: n})
}

// textArg takes the result of appending to l.text, and adds what was appended unless that is nothing.
func (l *layout) textArg(name string, text []byte) {
	if len(text) > len(l.text) {
		l.slice.Args, l.text = append(l.slice.Args, Arg{Name: name, Text: text[len(l.text):]}), text
	}
}

func (l *layout) emit() { l.put(l.format.Slice(l.out, &l.slice)) }

// process is the state for one trace.
type process struct {
	*layout
	*timeline.Timeline
	label    string
	flowBase uint64
	spell    dump.Formatter

	host          *Group
	memoryTrack   *Track
	earlierMemory uint64 // in use before the filter's range, and not yet shown
	threads       map[uint32]*thread
	lastThread    *thread
	entered       map[int64]int64 // the start of each call that is announced and has not returned
	callNames     [256]*Name
	callers       map[uint32]string

	kernelArgs trace.KernelArgs
	enqueues   trace.Pending[*enqueue]
	spare      []*enqueue
	devices    map[trace.Object]*Group
	queues     map[*timeline.Queue]*queue
	dependencies

	queued, submitted *Name
}

func newProcess(l *layout, t *timeline.Timeline, name string, index uint64) *process {
	// Flow ids must fit the 53 bits that a JSON number keeps.
	const flowBits = 38
	return &process{layout: l, Timeline: t, label: name, flowBase: index<<flowBits + 1, host: l.newGroup(name),
		spell:   dump.Formatter{Objects: &t.Objects, Limit: dump.DefaultLimit},
		threads: map[uint32]*thread{}, entered: map[int64]int64{}, callers: map[uint32]string{},
		devices: map[trace.Object]*Group{}, queues: map[*timeline.Queue]*queue{},
		queued: l.name("queued", "stage"), submitted: l.name("submitted", "stage")}
}

// Calls have the even flow ids after flowBase, and dependencies the odd ones.
func (p *process) callFlow(call int64) uint64 { return p.flowBase + 2*uint64(call) }
