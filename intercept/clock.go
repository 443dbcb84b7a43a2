package intercept

import (
	"os"
	"runtime"
	"time"
)

// clock turns the shim's ticks into nanoseconds since the recording began. It interpolates between
// readings taken at each pass, so it needs no time to calibrate and cannot drift.
type clock struct {
	useTSC            bool
	start             time.Time
	first, from, last reading
	rate, overallRate float64 // nanoseconds per tick: from from to last, and from first to last
}

type reading struct {
	ticks uint64
	ns    int64
}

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
		c.from, c.last = c.last, now
		c.rate = float64(now.ns-c.from.ns) / float64(now.ticks-c.from.ticks)
		c.overallRate = float64(now.ns-c.first.ns) / float64(now.ticks-c.first.ticks)
	}
	return c.last.ticks
}

func (c *clock) nanoseconds(ticks uint64) int64 {
	since, rate := int64(ticks-c.from.ticks), c.rate
	if since < 0 {
		rate = c.overallRate // a record that was published late
	}
	return c.from.ns - c.first.ns + int64(float64(since)*rate)
}

// elapsed returns the time of the last reading.
func (c *clock) elapsed() time.Duration { return time.Duration(c.last.ns - c.first.ns) }
