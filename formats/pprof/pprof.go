// Package pprof writes traces as a profile for `go tool pprof`.
//
// A sample's stack is the host's, if it was recorded, then the OpenCL function, then the kernel. Every
// profile has the same sample types, or -diff_base would refuse to compare two.
package pprof

import (
	"io"
	"strconv"
	"time"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/lookup"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/google/pprof/profile"
)

// The positions of a sample's values.
const (
	deviceTime = iota
	hostTime
	launches
	bytesMoved
	values
)

// maxSized is the number of samples from which new work sizes share one label, so that a program whose
// sizes never repeat does not get a sample per launch.
const maxSized = 50_000

// callKey is what tells apart the samples of one trace's calls on the host.
type callKey struct {
	function *api.Func
	stack    uint32
}

// commandKey is the same for its commands.
type commandKey struct {
	callKey
	queue         *timeline.Queue
	global, local timeline.Size
	otherSize     bool
	kernel        string
}

// sample holds the values that a profile.Sample points to.
type sample [values]int64

type builder struct {
	profile.Profile
	symbols
	samples
}

// samples is the state for the trace being walked.
type samples struct {
	timeline *timeline.Timeline
	process  string // empty if there is only one
	calls    lookup.Hinted[callKey, sample]
	commands lookup.Hinted[commandKey, sample]
	stacks   map[uint32][]*profile.Location
}

// Write walks the timelines and writes one profile of them all. timeline.Caveats tells what it lacks.
func Write(w io.Writer, timelines []*timeline.Timeline) error {
	b := &builder{}
	b.symbols = newSymbols(&b.Profile, timelines[0].File.Header.Command)
	b.SampleType = []*profile.ValueType{
		deviceTime: {Type: "device", Unit: "nanoseconds"},
		hostTime:   {Type: "host", Unit: "nanoseconds"},
		launches:   {Type: "launches", Unit: "count"},
		bytesMoved: {Type: "bytes", Unit: "bytes"},
	}
	b.DefaultSampleType = b.SampleType[deviceTime].Type
	b.PeriodType, b.Period = b.SampleType[deviceTime], 1
	if start := timelines[0].File.Header.Start; !start.IsZero() {
		b.TimeNanos = start.Add(-time.Duration(timelines[0].Shift)).UnixNano()
	}
	for i, name := range timeline.Names(timelines) {
		if b.samples = (samples{timeline: timelines[i], stacks: map[uint32][]*profile.Location{}}); len(timelines) > 1 {
			b.process = name
		}
		_ = b.timeline.Walk(timeline.Visitor{Call: b.addCall, Command: b.addCommand}) // damage is among the caveats
		b.DurationNanos = max(b.DurationNanos, b.timeline.End)
	}
	b.Comments = timeline.Caveats(timelines)
	return b.Profile.Write(w)
}

func (b *builder) addCall(c *trace.Call) {
	k, hint := callKey{c.Func, c.Stack}, uint64(c.Func.ID)+7*uint64(c.Stack)
	s := b.calls.Get(&k, hint)
	if s == nil {
		if s = b.calls.Add(k); !c.Func.Pseudo() {
			b.list(&commandKey{callKey: k}, s)
		}
	}
	s[hostTime] += c.End - c.Start
}

func (b *builder) addCommand(m *timeline.Command) {
	var k commandKey
	if k.function, k.stack, k.queue = m.Func, m.Stack, m.Queue; m.Kind() == api.Launch {
		k.kernel, k.global, k.local = m.Name, m.Global, m.Local
	}
	hint := lookup.Hint(m.NameHint(), uint64(m.Stack)<<16+uint64(m.Queue.Index))
	s := b.commands.Get(&k, hint+lookup.Hint(m.Global[0], m.Global[1]))
	if s == nil && k.kernel != "" && len(b.Sample) >= maxSized {
		k.global, k.local, k.otherSize = timeline.Size{}, timeline.Size{}, true
		s = b.commands.Get(&k, hint)
	}
	if s == nil {
		s = b.commands.Add(k)
		b.list(&k, s)
	}
	s[deviceTime] += m.Duration() * m.Weight
	s[bytesMoved] += int64(m.Bytes)
	if m.Kind() == api.Launch {
		s[launches]++
	}
}

// list adds a new sample to the profile.
func (b *builder) list(k *commandKey, s *sample) {
	var locations []*profile.Location
	if k.kernel != "" {
		locations = append(locations, b.kernel(k.kernel))
	}
	locations = append(locations, b.location([]trace.Frame{{Function: k.function.Name}}))
	if b.stacks[k.stack] == nil {
		b.stacks[k.stack] = b.stack(b.timeline.Stacks[k.stack])
	}
	b.Sample = append(b.Sample, &profile.Sample{Value: s[:], Label: b.labels(k), Location: append(locations, b.stacks[k.stack]...)})
}

func (b *builder) labels(k *commandKey) map[string][]string {
	labels := map[string][]string{}
	set := func(name, value string) {
		if value != "" {
			labels[name] = []string{value}
		}
	}
	set("process", b.process)
	set("rank", b.timeline.File.Header.Rank)
	if k.queue != nil {
		set("device", k.queue.DeviceName)
		set("queue", "queue#"+strconv.FormatUint(uint64(k.queue.ID), 10))
	}
	if k.otherSize {
		set("global_size", "other")
		set("local_size", "other")
	} else if k.kernel != "" {
		set("global_size", k.global.String())
		set("local_size", k.local.String())
	}
	return labels
}
