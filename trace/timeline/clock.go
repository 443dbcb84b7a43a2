package timeline

import (
	"math"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/lookup"
)

// A device's stamps are on a clock of its own, and few drivers can relate it to the host's. But each
// command bounds the offset between the two. It cannot start before its enqueue call or end after the
// wait that covered it (the hard bounds), and QUEUED should fall inside that call (the soft ones, which
// are far tighter but which drivers keep only roughly). The fit is a line between the bounds. It gets
// another segment only where no line will do: after a step of either clock, or a change in their drift.
const (
	fitWindow   = 1024    // commands that are tried on the current segment together
	maxSegments = 1 << 16 // after which the last has to do
	softSlack   = 20_000  // nanoseconds by which a segment may miss its soft bounds
	maxNudge    = 1e6     // nanoseconds by which a command may be moved to clear the one before it
)

// Clock relates a device's clock to the host's.
type Clock struct {
	origin   uint64 // the stamp from which device times count, so that they fit a float64
	segments []segment
}

// segment holds for a run of the device's measured commands, in the order of their Timing records.
type segment struct {
	end int64 // the number of commands up to its last
	line
}

// Segments returns the number of straight pieces in the fit: 1 for a steady clock.
func (c *Clock) Segments() int { return len(c.segments) }

// Drift returns how many parts per million the host's clock gained on the device's, in the segment with
// the most commands. It is 0 if the trace is consistent with none.
func (c *Clock) Drift() (ppm float64) {
	var most, start int64
	for _, s := range c.segments {
		if s.end-start > most {
			most, ppm = s.end-start, s.slope*1e6
		}
		start = s.end
	}
	return ppm
}

// Fit reads the trace once to set Clocks. Without it, a walk places each device by its first command
// alone, which is right for durations and for gaps on one device. Damage shows in the walk that follows.
func (t *Timeline) Fit() {
	var fitters lookup.Table[trace.Object, fitter]
	w := &walker{Timeline: t}
	w.observe = func(m *Command, timing *trace.Timing) {
		f := fitters.Get(m.Queue.Device)
		if f == nil {
			f = &fitter{device: m.Queue.Device, Clock: Clock{origin: timing.Start}}
			fitters.Put(m.Queue.Device, f)
		}
		f.observe(m, timing, t.Shift)
	}
	_ = w.run()
	t.Clocks = map[trace.Object]*Clock{}
	for f := range fitters.Values() {
		f.extend(f.window)
		f.closeSegment()
		t.Clocks[f.device] = &Clock{f.origin, f.segments}
	}
}

// observation is one command's bounds on the offset. Those that it lacks are infinite.
type observation struct {
	start, hardLow, hardHigh  float64
	queued, softLow, softHigh float64
}

type fitter struct {
	Clock
	device     trace.Object
	window     []observation
	commands   int64
	hard, soft band // of the open segment
}

func (f *fitter) observe(m *Command, t *trace.Timing, shift int64) {
	start, queued := int64(t.Start-f.origin), int64(t.Queued-f.origin)
	o := observation{start: float64(start), hardLow: float64(m.Entered - shift - start), hardHigh: math.Inf(1),
		queued: float64(queued), softLow: math.Inf(-1), softHigh: math.Inf(1)}
	// A command that is longer than the time it had fits no clock, and must not spoil the fit of others.
	if m.Awaited != 0 && m.Awaited-m.Entered >= t.Duration() {
		o.hardHigh = float64(m.Awaited - shift - t.Duration() - start)
	}
	if queuedPossible(t) {
		o.softLow, o.softHigh = float64(m.Entered-shift-queued), float64(m.Returned-shift-queued)
	}
	if f.window = append(f.window, o); len(f.window) == fitWindow {
		f.extend(f.window)
		f.window = f.window[:0]
	}
}

func queuedPossible(t *trace.Timing) bool {
	const week = 7 * 24 * 3600e9
	return t.Queued != 0 && t.Queued <= t.Start && t.Start-t.Queued < week
}

// extend adds commands to the open segment, or finds the one among them with which the next must begin.
func (f *fitter) extend(window []observation) {
	if len(window) == 0 {
		return
	}
	var ownHard, ownSoft band
	for _, o := range window {
		ownHard.add(o.start, o.hardLow, o.hardHigh)
		ownSoft.add(o.queued, o.softLow, o.softHigh)
	}
	ownHard, ownSoft = join(ownHard), join(ownSoft)
	hard, soft := join(f.hard, ownHard), join(f.soft, ownSoft)
	fits := hard.admits(0)
	if fits && !soft.admits(softSlack) {
		// Soft bounds that contradict each other are a driver's habit, and say nothing about its clock.
		soft, fits = f.soft, !ownSoft.admits(softSlack)
	}
	switch {
	case fits:
		f.hard, f.soft = hard, soft
	case len(f.segments) == maxSegments:
	case len(window) > 1:
		f.extend(window[:len(window)/2])
		f.extend(window[len(window)/2:])
		return
	default:
		f.closeSegment()
		f.hard, f.soft = ownHard, ownSoft
	}
	f.commands += int64(len(window))
}

func (f *fitter) closeSegment() {
	all := join(f.hard, f.soft)
	slope := all.slope()
	if f.hard.width(slope) < 0 {
		slope = f.hard.slope()
	}
	offset, high := all.at(slope)
	if !math.IsInf(high, 1) {
		offset = (offset + high) / 2
	}
	low, high := f.hard.at(slope)
	f.segments = append(f.segments, segment{f.commands, line{max(low, min(offset, high)), slope}})
}

// cursor is a walk's position on a Clock.
type cursor struct {
	Clock
	commands int64
}

// place sets the times of a measured command.
func (w *walker) place(m *Command, t *trace.Timing) {
	queued, submit := t.Queued, t.Submit
	if !queuedPossible(t) {
		queued, m.Disordered = t.Start, true
	}
	if submit < queued || submit > t.Start {
		submit, m.Disordered = min(max(submit, queued), t.Start), true
	}
	c := w.cursors.Get(m.Queue.Device)
	if c == nil {
		c = &cursor{Clock: Clock{queued, []segment{{line: line{offset: float64(m.Entered - w.Shift)}}}}}
		if fitted := w.Clocks[m.Queue.Device]; fitted != nil {
			c.Clock = *fitted
		}
		w.cursors.Put(m.Queue.Device, c)
	}
	for len(c.segments) > 1 && c.commands >= c.segments[0].end {
		c.segments = c.segments[1:]
	}
	c.commands++
	l := c.segments[0].line
	m.Queued, m.Submit = w.Shift+l.host(int64(queued-c.origin)), w.Shift+l.host(int64(submit-c.origin))
	m.Start, m.deviceStart = w.Shift+l.host(int64(t.Start-c.origin)), t.Start
	m.End = m.Start + t.Duration()
}
