package viewer

import "math"

// span is a call on a host thread, or a command on a device.
type span struct {
	start int64
	// busy totals the durations of the lane's spans up to and with this one. It gives this one's end, and
	// how full any stretch of the lane is, without a look at the spans in between.
	busy        int64
	label, call uint32
}

// lane is one row of the timeline. Its spans are in order and do not overlap.
type lane struct {
	column[span]
	track *track
	index int // among the lanes of all traces, from the top
	total int64
}

// track is a host thread or a device queue.
type track struct {
	Trace  int    `json:"trace"`
	ID     uint64 `json:"id"`
	Device bool   `json:"device"`
	Name   string `json:"name"`
	Detail string `json:"detail"`
	Lanes  int    `json:"lanes"`

	lanes      []*lane
	outOfOrder bool
}

// place is where on the timeline a span lies.
type place struct {
	Lane  int   `json:"lane"`
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

func (l *lane) put(start, end int64, label, call uint32) {
	l.total += max(end-start, 0)
	l.add(span{start, l.total, label, call})
}

func (l *lane) busyBefore(i int) int64 {
	if i == 0 {
		return 0
	}
	return l.at(i - 1).busy
}

func (l *lane) duration(i int) int64 { return l.at(i).busy - l.busyBefore(i) }

func (l *lane) end(i int) int64 { return l.at(i).start + l.duration(i) }

func (l *lane) place(i int) place { return place{l.index, l.at(i).start, l.end(i)} }

// reaching returns the first span that ends at a time or later.
func (l *lane) reaching(time int64) int {
	return l.search(0, func(i int) bool { return l.end(i) >= time })
}

// position returns the span of a call that starts at a time.
func (l *lane) position(start int64, call uint32) int {
	i := l.search(0, func(i int) bool { return l.at(i).start >= start })
	for i < l.len && l.at(i).call != call {
		i++
	}
	return i
}

// sweep visits what a row of pixels shows, as ranges of spans: each span that is at least a pixel long
// alone, and those that start within one pixel together. That is at most two visits for each pixel.
// Pixels lie at multiples of step, so that a pan does not regroup the spans and make them shimmer.
func (l *lane) sweep(from, step float64, pixels int, visit func(first, end int)) {
	from = math.Floor(from/step) * step
	to := from + step*float64(pixels)
	// The count bounds the work on a hostile trace, whose times may overflow and be out of order.
	size := 0
	for first, left := l.reaching(int64(from)), 2*pixels+2; first < l.len && left > 0; left-- {
		start := float64(l.at(first).start)
		if start > to {
			return
		}
		edge := int64(math.Ceil((math.Floor(start/step) + 1) * step))
		end := l.searchNear(first+1, size, func(i int) bool { return l.at(i).start >= edge })
		if end-1 > first && float64(l.duration(end-1)) >= step {
			end--
		}
		visit(first, end)
		first, size = end, end-first-1
	}
}

// typical returns the span that is under way when half of a range's work is done. That picks each with a
// chance in proportion to its duration, so colours appear as often as they would under a lens.
func (l *lane) typical(first, end int) int {
	half := (l.busyBefore(first) + l.busyBefore(end)) / 2
	return min(l.searchNear(first, (end-first)/2, func(i int) bool { return i >= end || l.at(i).busy >= half }), end-1)
}
