package check

import (
	"fmt"

	"github.com/cltape/cltape/trace"
)

// A stall is the time from a wait that leaves a device with nothing to do until its next command starts.
// Every program has some. They are a finding when those of one place in the program are this many, this
// long in all, and this share of the time from the first to the last.
const (
	leastStalls      = 5
	leastStalledTime = 500_000
	leastStalledPart = 0.1
)

type device struct {
	enqueued clock
	timed    bool   // its latest command is
	end      uint64 // of its commands so far, on its own clock

	// The wait that left it with nothing to do, until its next command.
	idle     bool
	wait     origin
	returned int64
	excused  int64 // the value of checker.compiled at that time
}

// stall is one that the host's times have been charged for, which miss how long the device takes to
// report an end and to start again.
type stall struct {
	finding *Finding // nil if there was none, or the device's times cannot measure it
	charged int64
}

// stretch is the time that the stalls of one finding cover.
type stretch struct{ start, end int64 }

func (k *checker) beginStall(d *device, wait *trace.Call) {
	if d.idle || len(d.enqueued) == 0 {
		return
	}
	for chain, number := range d.enqueued {
		if number > 0 && !k.order.ended.covers(point{chain, number}) {
			return
		}
	}
	d.idle, d.wait, d.returned, d.excused = true, k.originOf(wait), wait.End, k.compiled
}

func (k *checker) endStall(d *device, next *trace.Call) stall {
	// A device that waits for the compiler is not kept waiting by the wait.
	if d.idle = false; d.excused != k.compiled {
		return stall{}
	}
	f, first := k.note(group{rule: StarvingWait, level: Advice}, &d.wait)
	if first {
		k.stalls[f] = &stretch{start: d.wait.time}
	}
	if s := k.stalls[f]; s != nil {
		s.end = next.End
	}
	gap := max(0, next.Start-d.returned)
	if f.Cost += gap; !d.timed {
		return stall{}
	}
	return stall{f, gap}
}

// ran applies the times of a command.
func (d *device) ran(t *trace.Timing, s stall) {
	if gap := int64(t.Start - d.end); s.finding != nil && d.end != 0 && gap > s.charged {
		s.finding.Cost += gap - s.charged
	}
	d.end = max(d.end, t.End)
}

func (k *checker) judgeStalls() {
	for f, s := range k.stalls {
		part := min(1, float64(f.Cost)/float64(max(1, s.end-s.start)))
		if f.Count < leastStalls || f.Cost < leastStalledTime || part < leastStalledPart {
			continue
		}
		f.Message = fmt.Sprintf("%s leaves the device with nothing to do until the next enqueue, for %.0f%% of the time from the first such wait to the last", f.Function, 100*part)
		f.Hint = "enqueue further work before waiting, or wait less often"
	}
	k.drop(func(f *Finding) bool { return f.Rule == StarvingWait && f.Hint == "" })
}
