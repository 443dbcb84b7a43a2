package diff_test

import (
	"math/rand/v2"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/diff"
	"github.com/cltape/cltape/trace/tracetest"
)

func compare(t testing.TB, before, after *trace.File) *diff.Report {
	t.Helper()
	r, err := diff.Compare(before, after, 0.1)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// timed returns a run of launches that take from typical to (1 + scatter) times that.
func timed(launches int, typical, scatter float64) *tracetest.Builder {
	b := tracetest.New(trace.Header{})
	queue, kernel, random := b.Queue(0), b.Kernel("k"), rand.New(rand.NewPCG(uint64(typical), 1))
	for range launches {
		b.Run(queue, kernel, int64(typical*(1+scatter*random.Float64())))
	}
	return b
}

func TestNoise(t *testing.T) {
	for _, c := range []struct {
		name                   string
		launches               int
		before, after, scatter float64
		trend                  diff.Trend
		regression             bool
	}{
		{"steady", 50, 1e6, 1.2e6, 0.02, diff.Slower, true},
		{"under the limit", 50, 1e6, 1.07e6, 0.02, diff.Slower, false},
		{"faster", 50, 1e6, 0.5e6, 0.02, diff.Faster, false},
		{"scattered, however many", 5000, 1e6, 1.2e6, 1, diff.Same, false},
		{"far past the scatter", 50, 1e6, 3e6, 0.5, diff.Slower, true},
		{"one launch", 1, 1e6, 1.8e6, 0, diff.Same, false},
		{"one far slower launch", 1, 1e6, 3e6, 0, diff.Slower, true},
		{"under a microsecond", 50, 600, 1200, 0, diff.Same, false},
	} {
		k := compare(t, timed(c.launches, c.before, c.scatter).File(t), timed(c.launches, c.after, c.scatter).File(t)).Kernels[0]
		if k.Trend != c.trend || k.Regression != c.regression {
			t.Errorf("%s: %+v", c.name, k)
		}
	}
}

func TestWorkSizesAreNotNoise(t *testing.T) {
	run := func(scale int64) *trace.File {
		b := tracetest.New(trace.Header{})
		queue, kernel := b.Queue(0), b.Kernel("k")
		for i := range 60 {
			size := 1000 << (i % 3 * 4)
			b.Run(queue, kernel, int64(size)*scale, tracetest.Args{"global_size": size})
		}
		return b.File(t)
	}
	if k := compare(t, run(10), run(13)).Kernels[0]; !k.Regression {
		t.Errorf("%+v", k)
	}
}

// reading returns a run in which each launch is followed by a read of one of the results.
func reading(header trace.Header, results ...string) *tracetest.Builder {
	b := tracetest.New(header)
	queue, kernel, buffer := b.Queue(0), b.Kernel("k"), b.Buffer(64)
	b.Call(api.ClSetKernelArg, tracetest.Args{"kernel": kernel, "size": 8, "value": buffer})
	for _, result := range results {
		b.Launch(queue, kernel)
		c := b.Call(api.ClEnqueueReadBuffer, tracetest.Args{"queue": queue, "mem": buffer, "size": len(result), "ptr": 0x1000})
		role := trace.Output
		if result == "" {
			role = trace.Dropped
		}
		b.Write(&trace.Memory{Role: role, Call: c.Index, Address: 0x1000, Shape: trace.Linear(uint64(len(result))), Blob: b.Store([]byte(result))})
	}
	return b
}

func TestNoFalseMatch(t *testing.T) {
	var plain trace.Header
	whole := reading(plain, "a", "b").Bytes(t)
	for name, c := range map[string]struct {
		other *trace.File
		want  diff.Verdict
	}{
		"the same":                 {reading(plain, "a", "b").File(t), diff.Match},
		"swapped":                  {reading(plain, "b", "a").File(t), diff.Mismatch},
		"one fewer":                {reading(plain, "a").File(t), diff.Mismatch},
		"one more":                 {reading(plain, "a", "b", "c").File(t), diff.Mismatch},
		"longer":                   {reading(plain, "a", "bb").File(t), diff.Mismatch},
		"right at the wrong point": {reading(trace.Header{Origin: trace.CheckpointOrigin}, "b", "a", "b").File(t), diff.Mismatch},
		"one failed":               {reading(plain, "a", "").File(t), diff.Unchecked},
		"no data":                  {reading(trace.Header{NoData: true}, "", "").File(t), diff.Unchecked},
		"cut":                      {tracetest.Open(t, whole[:len(whole)-10]), diff.Unchecked},
	} {
		first := tracetest.Open(t, whole)
		if forth, back := compare(t, first, c.other), compare(t, c.other, first); forth.Verdict != c.want || back.Verdict != c.want {
			t.Errorf("%s: %s and %s, want %s", name, forth.Verdict, back.Verdict, c.want)
		}
	}
}

func TestCallDifference(t *testing.T) {
	run := func(polls, local int) *trace.File {
		b := tracetest.New(trace.Header{})
		for range polls {
			b.NewObject()
			b.Call(api.ClGetDeviceInfo, tracetest.Args{"device": b.Device})
		}
		b.Launch(b.Queue(0), b.Kernel("k"), tracetest.Args{"local_size": local})
		return b.File(t)
	}
	if d := compare(t, run(1, 64), run(5, 64)).Call; d != nil {
		t.Errorf("queries and names make a difference in the %s", d.What)
	}
	if d := compare(t, run(1, 64), run(5, 32)).Call; d == nil || d.What != "local_size" || d.Calls[1].Index != d.Calls[0].Index+4 {
		t.Errorf("the difference is %+v", d)
	}
}

func TestHostileTraces(t *testing.T) {
	for seed := range uint64(10) {
		a, b := tracetest.Noise(t, seed), tracetest.Noise(t, seed+1)
		if r := compare(t, a, tracetest.Noise(t, seed)); r.Verdict == diff.Mismatch || r.Call != nil {
			t.Errorf("trace %d differs from itself: %+v", seed, r)
		}
		if compare(t, a, b).Call == nil {
			t.Errorf("trace %d has the calls of the next", seed)
		}
	}
}

func BenchmarkCompare(b *testing.B) {
	tracetest.Benchmark(b, func(f *trace.File) { compare(b, f, f) })
}
