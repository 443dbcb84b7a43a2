package intercept

import (
	"math/bits"
	"os"
	"runtime"
	"time"
)

// clock turns the shim's ticks into nanoseconds since the recording began. It interpolates between
// readings taken at each pass, so it needs no time to calibrate and cannot drift.
type clock struct {
	useTSC      bool
	start       time.Time
	first, last reading
	line        line
}

type reading struct {
	ticks uint64
	ns    int64
}

// line maps ticks to nanoseconds since the first reading, from the reading before the last on.
type line struct {
	from reading
	// Nanoseconds per tick, times 2^rateShift: up to the last reading, and over the whole recording.
	rate, overallRate uint64
}

const rateShift = 56

func newClock() *clock {
	// The kernel uses the counter only if it is steady and agrees across processors.
	source, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	c := &clock{useTSC: runtime.GOARCH == "amd64" && string(source) == "tsc\n"}
	c.first.ticks, c.first.ns = readClocks(c.useTSC)
	c.start, c.last = time.Now(), c.first
	return c
}

// advance takes a new reading and returns its ticks.
func (c *clock) advance() uint64 {
	var now reading
	if now.ticks, now.ns = readClocks(c.useTSC); now.ticks > c.last.ticks && now.ns > c.last.ns {
		rateSince := func(r reading) uint64 {
			return uint64(float64(now.ns-r.ns) / float64(now.ticks-r.ticks) * (1 << rateShift))
		}
		c.line = line{reading{c.last.ticks, c.last.ns - c.first.ns}, rateSince(c.last), rateSince(c.first)}
		c.last = now
	}
	return c.last.ticks
}

// elapsed returns the time of the last reading.
func (c *clock) elapsed() time.Duration { return time.Duration(c.last.ns - c.first.ns) }

func (l *line) nanoseconds(ticks uint64) int64 {
	if ticks < l.from.ticks { // a record that was published late
		return l.from.ns - scale(l.from.ticks-ticks, l.overallRate)
	}
	return l.from.ns + scale(ticks-l.from.ticks, l.rate)
}

func scale(ticks, rate uint64) int64 {
	high, low := bits.Mul64(ticks, rate)
	return int64(high<<(64-rateShift) | low>>rateShift)
}
