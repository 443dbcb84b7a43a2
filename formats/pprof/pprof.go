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

// key is what tells the samples of one trace apart. One for a call on the host has no queue.
type key struct {
	function      *api.Func
	stack         uint32
	queue         *timeline.Queue
	kernel        string
	global, local timeline.Size
	otherSize     bool
}

type builder struct {
	profile.Profile
	symbols

	// These are for the trace being walked.
	timeline *timeline.Timeline
	process  string // empty if there is only one
	samples  map[key]*profile.Sample
	recent   [256]struct { // spares most records the hashing of a key
		key
		sample *profile.Sample
	}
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
		if b.timeline, b.samples = timelines[i], map[key]*profile.Sample{}; len(timelines) > 1 {
			b.process = name
		}
		clear(b.recent[:])
		_ = b.timeline.Walk(timeline.Visitor{Call: b.addCall, Command: b.addCommand}) // damage is among the caveats
		b.DurationNanos = max(b.DurationNanos, b.timeline.End)
	}
	b.Comments = timeline.Caveats(timelines)
	return b.Profile.Write(w)
}

func (b *builder) addCall(c *trace.Call) {
	if !c.Func.Pseudo() {
		b.sample(&key{function: c.Func, stack: c.Stack}, 0).Value[hostTime] += c.End - c.Start
	}
}

func (b *builder) addCommand(m *timeline.Command) {
	k, hint := key{function: m.Func, stack: m.Stack, queue: m.Queue}, 1+uint(m.Queue.Index)
	if m.Kind() == api.Launch {
		k.kernel, k.global, k.local = m.Name, m.Global, m.Local
	}
	if m.Kernel != nil {
		hint += 5 * uint(m.Kernel.ID)
	}
	s := b.sample(&k, hint)
	s.Value[deviceTime] += m.Duration() * m.Weight
	s.Value[bytesMoved] += int64(m.Bytes)
	if m.Kind() == api.Launch {
		s.Value[launches]++
	}
}

func (b *builder) sample(k *key, hint uint) *profile.Sample {
	slot := &b.recent[(hint+uint(k.function.ID)+31*uint(k.stack))%uint(len(b.recent))]
	if slot.key != *k {
		slot.key, slot.sample = *k, b.find(*k)
	}
	return slot.sample
}

func (b *builder) find(k key) *profile.Sample {
	if b.samples[k] == nil && k.kernel != "" && len(b.Sample) >= maxSized {
		k.global, k.local, k.otherSize = timeline.Size{}, timeline.Size{}, true
	}
	if s := b.samples[k]; s != nil {
		return s
	}
	s := &profile.Sample{Value: make([]int64, values), Label: b.labels(&k)}
	if k.kernel != "" {
		s.Location = append(s.Location, b.kernel(k.kernel))
	}
	s.Location = append(s.Location, b.location([]trace.Frame{{Function: k.function.Name}}))
	s.Location = b.appendStack(s.Location, b.timeline.Stacks[k.stack])
	b.samples[k], b.Sample = s, append(b.Sample, s)
	return s
}

func (b *builder) labels(k *key) map[string][]string {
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
