package stats

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

type interval struct{ start, end int64 }

// union measures the time that intervals cover together. They may come in any order, except that the part
// of one that lies before the latest window of separate intervals is not counted.
type union struct {
	window  int
	run     []interval // the latest ones that came in order; ascending and apart
	open    []interval // likewise, for the earlier runs
	late    []interval // short runs that lie far back in open, in no order
	scratch []interval
	span    interval
	closed  int64 // the length of those that have left open
	horizon int64 // and their end
	started bool
}

// extend adds to a list an interval that starts no earlier than its last.
func extend(list []interval, i interval) []interval {
	if n := len(list) - 1; n >= 0 && i.start <= list[n].end {
		list[n].end = max(list[n].end, i.end)
		return list
	}
	return append(list, i)
}

func (u *union) add(i interval) {
	if !u.started {
		u.span, u.horizon, u.started = i, math.MinInt64, true
	}
	u.span.start, u.span.end = min(u.span.start, i.start), max(u.span.end, i.end)
	if n := len(u.run); n == u.window || n > 0 && i.start < u.run[n-1].start {
		u.endRun()
	}
	if i.end > u.horizon {
		u.run = extend(u.run, interval{max(i.start, u.horizon), i.end})
	}
}

// endRun merges the run into open, unless that would move far more intervals than it adds, as it does when
// many queues each report a few commands. Such runs are merged together later.
func (u *union) endRun() {
	const mostMovedEach = 16
	if back := len(u.open) - mostMovedEach*len(u.run); back > 0 && u.open[back-1].end >= u.run[0].start {
		u.late = append(u.late, u.run...)
	} else {
		u.merge(u.run)
	}
	if u.run = u.run[:0]; len(u.open)+len(u.late) >= 2*u.window {
		u.closeAllBut(u.window)
	}
}

// merge adds to open intervals that are in the order of their starts.
func (u *union) merge(sorted []interval) {
	if len(sorted) == 0 {
		return
	}
	at := sort.Search(len(u.open), func(i int) bool { return u.open[i].end >= sorted[0].start })
	u.scratch = append(u.scratch[:0], u.open[at:]...)
	u.open = u.open[:at]
	for a, b := u.scratch, sorted; len(a)+len(b) > 0; a = a[1:] {
		if len(a) == 0 || len(b) > 0 && b[0].start < a[0].start {
			a, b = b, a
		}
		u.open = extend(u.open, a[0])
	}
}

func (u *union) closeAllBut(keep int) {
	slices.SortFunc(u.late, func(a, b interval) int { return cmp.Compare(a.start, b.start) })
	u.merge(u.late)
	u.late = u.late[:0]
	old := max(0, len(u.open)-keep)
	for _, i := range u.open[:old] {
		u.closed, u.horizon = u.closed+i.end-i.start, i.end
	}
	u.open = slices.Delete(u.open, 0, old)
}

// measure returns the time covered, and the time from the first start to the last end.
func (u *union) measure() (covered, span int64) {
	u.merge(u.run)
	u.run = nil
	u.closeAllBut(0)
	return u.closed, u.span.end - u.span.start
}
