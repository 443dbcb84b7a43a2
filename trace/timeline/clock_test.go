package timeline_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
)

// skewed records 5000 awaited launches over about 50 s, with stamps that a function distorts. It returns
// the true starts too.
func skewed(t *testing.T, distort func(i int, now int64, timing *trace.Timing)) (*timeline.Timeline, []int64) {
	b, random := tracetest.New(trace.Header{}), rand.New(rand.NewPCG(3, 4))
	queue, kernel := b.Queue(0), b.Kernel("k")
	var starts []int64
	for i := range 5000 {
		b.Now, b.Cost = b.Now+random.Int64N(20e6), 2000+random.Int64N(2000)
		c := b.Launch(queue, kernel)
		start := c.End + 3000 + random.Int64N(5000)
		b.Finish(queue, start+20_000+3000+random.Int64N(5000))
		timing := tracetest.Timing(c, start, start+20_000)
		timing.Queued = uint64(tracetest.DeviceEpoch + c.Start + random.Int64N(c.End-c.Start))
		distort(i, start, timing)
		b.Write(timing)
		starts = append(starts, start)
	}
	return timeline.New(b.File(t)), starts
}

func shift(t *trace.Timing, by int64) {
	for _, stamp := range []*uint64{&t.Queued, &t.Submit, &t.Start, &t.End} {
		*stamp += uint64(by)
	}
}

func TestFit(t *testing.T) {
	for name, c := range map[string]struct {
		distort   func(i int, now int64, timing *trace.Timing)
		segments  int     // at most
		drift     float64 // checked if there is one segment
		tolerance int64
	}{
		"steady":      {func(int, int64, *trace.Timing) {}, 1, 0, 20},
		"fast":        {func(_ int, now int64, t *trace.Timing) { shift(t, now/20_000) }, 1, -50, 20},
		"slow":        {func(_ int, now int64, t *trace.Timing) { shift(t, -now/100_000) }, 1, 10, 20},
		"step back":   {func(i int, _ int64, t *trace.Timing) { shift(t, -int64(i/3000)*1e9) }, 2, 0, 20},
		"slewed":      {func(_ int, now int64, t *trace.Timing) { shift(t, max(0, now-20e9)/5000) }, 4, 0, 12_000},
		"no QUEUED":   {func(_ int, _ int64, t *trace.Timing) { t.Queued = 0 }, 1, 0, 3000},
		"old QUEUED":  {func(_ int, _ int64, t *trace.Timing) { t.Queued -= 1e6 }, 1, 0, 4000},
		"wild QUEUED": {func(i int, _ int64, t *trace.Timing) { t.Queued -= uint64(i%7) * 1e6 }, 1, 0, 4000},
	} {
		t.Run(name, func(t *testing.T) {
			line, starts := skewed(t, c.distort)
			for i, m := range commands(t, line) {
				if m.Early() || m.Late() || m.Duration() != 20_000 || max(m.Start-starts[i], starts[i]-m.Start) > c.tolerance {
					t.Fatalf("launch %d truly starts at %d: %+v", i, starts[i], m)
				}
			}
			clock := line.Clocks[line.Queues[0].Device]
			if clock.Segments() > c.segments || c.segments == 1 && math.Abs(clock.Drift()-c.drift) > 0.1 {
				t.Errorf("%d segments and a drift of %g ppm", clock.Segments(), clock.Drift())
			}
		})
	}
}

func TestImpossibleStampsAreFlaggedAndSpoilNoOthers(t *testing.T) {
	line, starts := skewed(t, func(i int, _ int64, t *trace.Timing) {
		switch i {
		case 100:
			t.End += 1e9
		case 200:
			t.Submit = t.End
		}
	})
	for i, m := range commands(t, line) {
		if m.Late() != (i == 100) || m.Disordered != (i == 200) || m.Submit > m.Start || math.Abs(float64(m.Start-starts[i])) > 20 {
			t.Fatalf("launch %d: %+v", i, m)
		}
	}
}

func TestDriftDoesNotMakeNeighboursOverlap(t *testing.T) {
	b := tracetest.New(trace.Header{})
	queue, kernel := b.Queue(0), b.Kernel("k")
	for range 50 {
		first, second := b.Launch(queue, kernel), b.Launch(queue, kernel)
		b.Finish(queue, b.Now+200e6+50_000)
		for _, timing := range []*trace.Timing{tracetest.Timing(first, second.End, second.End+100e6), tracetest.Timing(second, second.End+100e6, second.End+200e6)} {
			for _, stamp := range []*uint64{&timing.Queued, &timing.Submit, &timing.Start, &timing.End} {
				*stamp += (*stamp - tracetest.DeviceEpoch) / 20_000
			}
			b.Write(timing)
		}
	}
	for _, m := range commands(t, timeline.New(b.File(t))) {
		if m.Lane != 0 || m.Early() || m.Late() {
			t.Fatalf("%+v", m)
		}
	}
}
