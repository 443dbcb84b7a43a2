// Package timeline pairs a trace's commands with their times, and puts devices and processes on one
// time axis.
//
//	for _, t := range timeline.Align(files...) {
//		t.Fit() // only if it matters when commands ran, and not just for how long
//		err := t.Walk(timeline.Visitor{Command: func(c *timeline.Command) { ... }})
//	}
//
// Consumers rely on these invariants:
//
//  1. A walk visits every selected command exactly once, timed or not, after the call that
//     enqueued it. Counts would otherwise depend on how a trace was timed.
//  2. End - Start is the device's own figure to the nanosecond, whatever the clocks do, so that every
//     view of a trace has the same totals.
//  3. The commands in one lane of a queue come in order and do not overlap, which trace viewers need.
//  4. What a visitor is given is overwritten after it returns. A walk's memory follows the objects
//     and commands that the program had at one time, not the length of the trace.
package timeline

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/lookup"
)

// Timeline is one trace on a time axis. It is for one goroutine.
type Timeline struct {
	File *trace.File
	// Shift is where on the axis the trace begins. All times that a walk gives include it.
	Shift int64
	// Clocks holds the clock of each device that timed a command, once Fit has run.
	Clocks map[trace.Object]*Clock
	// Filter limits what a walk gives to Visitor.Call and Visitor.Command.
	Filter Filter

	// What the latest walk has seen so far.
	Objects trace.Objects
	Stacks  map[uint32][]trace.Frame
	Queues  []*Queue // those that got a command, in the order of their first
	End     int64    // the last time on the host
	tally
	callers       lookup.Table[uint32, string]
	selectsKernel func(name string) bool
}

// Align puts traces on one axis, which begins with the earliest. Traces from different hosts agree
// as well as those hosts' wall clocks did.
func Align(files ...*trace.File) []*Timeline {
	timelines := make([]*Timeline, len(files))
	if len(files) == 0 {
		return nil
	}
	first := slices.MinFunc(files, func(a, b *trace.File) int { return a.Header.Start.Compare(b.Header.Start) })
	for i, f := range files {
		timelines[i] = &Timeline{File: f, Shift: int64(f.Header.Start.Sub(first.Header.Start))}
	}
	return timelines
}

// Distinct returns an error if one recording is among the files twice, as it would then count twice.
func Distinct(files []*trace.File) error {
	seen := map[string]*trace.File{}
	for _, f := range files {
		h := &f.Header
		identity := fmt.Sprint(h.Host, h.PID, h.Start.UnixNano(), h.Origin, f.Size)
		if first := seen[identity]; first != nil {
			return fmt.Errorf("%s and %s are the same recording; name it once", first.Path, f.Path)
		}
		seen[identity] = f
	}
	return nil
}

// New returns the timeline of a single trace.
func New(f *trace.File) *Timeline { return &Timeline{File: f} }

// Process returns a short name for the recorded process, such as "app rank 2".
func (t *Timeline) Process() string {
	h, program := &t.File.Header, ""
	if len(h.Command) > 0 {
		program = filepath.Base(h.Command[0])
	}
	if program = cmp.Or(program, "process"); h.Rank != "" {
		return program + " rank " + h.Rank
	}
	return program + " pid " + strconv.Itoa(h.PID)
}

// Visitor says what to do with each part of a trace. Any function may be nil.
type Visitor struct {
	// Call gets each call once, when it returns, or at the end if it never did.
	Call func(*trace.Call)
	// Command gets a command when its times are known, or known to be missing.
	Command func(*Command)
	// Memory gets the bytes of buffers, images, SVM and USM that are allocated after each change.
	Memory func(time int64, bytes uint64)
	// Record gets every record as it is read, before the other functions hear of it.
	Record func(trace.Record)
	// Stop ends the walk early by returning true. It is asked now and then.
	Stop func() bool
}
