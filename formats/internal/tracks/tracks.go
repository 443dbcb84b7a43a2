// Package tracks lays timelines out as tracks of slices, for the formats of trace viewers to spell.
//
// Each trace becomes a group for its host, with a track per thread and a memory counter, and a group per
// device, with tracks for each queue. Slices on a track nest, and times are never negative.
package tracks

import (
	"io"

	"github.com/cltape/cltape/formats/dump"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/lookup"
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
	Key    Key
	Number int64
	Text   []byte // may be any bytes
}

// Key names an Arg, by its position in Keys.
type Key int

const (
	callKey Key = iota
	argumentsKey
	resultKey
	callerKey
	launchKey
	globalSizeKey
	localSizeKey
	bytesKey
	queuedKey
	submittedKey
	sampleWeightKey
	beganEarlierKey
)

// Keys holds words of ASCII letters and underscores.
var Keys = [...]string{
	callKey:         "call",
	argumentsKey:    "arguments",
	resultKey:       "result",
	callerKey:       "caller",
	launchKey:       "launch",
	globalSizeKey:   "global_size",
	localSizeKey:    "local_size",
	bytesKey:        "bytes",
	queuedKey:       "queued_ns",
	submittedKey:    "submitted_ns",
	sampleWeightKey: "sample_weight",
	beganEarlierKey: "began_earlier_ns",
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

// layout is the state that lasts for all the traces.
type layout struct {
	*output
	names                     lookup.Hinted[nameKey, Name]
	nameCount, groups, tracks int
}

// nameKey is a Name as the trace spells it.
type nameKey struct{ text, category string }

// Write fits the timelines' clocks, walks them and writes them in a format.
func Write(w io.Writer, timelines []*timeline.Timeline, format Format) error {
	l := &layout{output: newOutput(w, format)}
	for i, name := range timeline.Names(timelines) {
		t := timelines[i]
		t.Fit()
		p := newProcess(l, t, name, uint64(i))
		// Damage is among the caveats.
		_ = t.Walk(timeline.Visitor{Record: p.record, Call: p.call, Command: p.command, Memory: p.memory, Stop: l.failed.Load})
		p.showEarlierMemory()
	}
	caveats := timeline.Caveats(timelines)
	l.put(func(dst []byte) []byte { return format.End(dst, caveats) })
	return l.close()
}

func (l *layout) newGroup(name string) *Group {
	l.groups++
	g := &Group{l.groups, name}
	l.put(func(dst []byte) []byte { return l.format.Group(dst, g) })
	return g
}

func (l *layout) newTrack(t Track) *Track {
	l.tracks++
	t.ID = l.tracks
	l.put(func(dst []byte) []byte { return l.format.Track(dst, &t) })
	return &t
}

func (l *layout) name(text, category string, hint uint64) *Name {
	key := nameKey{text, category}
	name := l.names.Get(&key, hint)
	if name == nil {
		l.nameCount++
		name = l.names.Add(key)
		*name = Name{l.nameCount, timeline.Demangle(text), category}
	}
	return name
}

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
	threads       lookup.Table[uint32, thread]
	entered       map[int64]int64 // the start of each call that is announced and has not returned

	kernelArgs trace.KernelArgs
	enqueues   trace.Pending[*enqueue]
	spare      trace.Spares[enqueue]
	devices    map[trace.Object]*Group
	queues     lookup.Table[trace.Object, queue]
	dependencies

	queued, submitted *Name
}

func newProcess(l *layout, t *timeline.Timeline, name string, index uint64) *process {
	// Flow ids must fit the 53 bits that a JSON number keeps.
	const flowBits = 38
	return &process{layout: l, Timeline: t, label: name, flowBase: index<<flowBits + 1, host: l.newGroup(name),
		spell:   dump.Formatter{Objects: &t.Objects, Limit: dump.DefaultLimit},
		entered: map[int64]int64{},
		devices: map[trace.Object]*Group{},
		queued:  l.name("queued", "stage", 0), submitted: l.name("submitted", "stage", 0)}
}

// Calls have the even flow ids after flowBase, and dependencies the odd ones.
func (p *process) callFlow(call int64) uint64 { return p.flowBase + 2*uint64(call) }
