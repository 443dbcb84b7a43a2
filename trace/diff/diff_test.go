package diff_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/compare"
	"github.com/cltape/cltape/trace/diff"
	"github.com/cltape/cltape/trace/tracetest"
)

func compared(t testing.TB, before, after *trace.File) *diff.Report {
	t.Helper()
	r, err := diff.Compare(before, after, diff.Options{Limit: 0.1})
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
		k := compared(t, timed(c.launches, c.before, c.scatter).File(t), timed(c.launches, c.after, c.scatter).File(t)).Kernels[0]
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
	if k := compared(t, run(10), run(13)).Kernels[0]; !k.Regression {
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
		if forth, back := compared(t, first, c.other), compared(t, c.other, first); forth.Verdict != c.want || back.Verdict != c.want {
			t.Errorf("%s: %s and %s, want %s", name, forth.Verdict, back.Verdict, c.want)
		}
	}
}

// computing returns a run in which a kernel for each of the types writes one buffer, which is then read.
func computing(t *testing.T, value float32, types ...string) *trace.File {
	b := tracetest.New(trace.Header{})
	queue, buffer := b.Queue(0), b.Buffer(8)
	for _, name := range types {
		source := []byte("kernel void k(global " + name + " *out) { *out = 1; }")
		b.Write(&trace.Memory{Role: trace.Element, Call: b.NextCall(), Shape: trace.Linear(uint64(len(source))), Blob: b.Store(source)})
		b.Program = b.Create(api.ClCreateProgramWithSource, tracetest.Args{"context": b.Context})
		kernel := b.Kernel("k")
		b.Call(api.ClSetKernelArg, tracetest.Args{"kernel": kernel, "size": 8, "value": buffer})
		b.Launch(queue, kernel)
	}
	result, _ := binary.Append(nil, binary.LittleEndian, []float32{1, value})
	c := b.Call(api.ClEnqueueReadBuffer, tracetest.Args{"queue": queue, "mem": buffer, "size": 8, "ptr": 0x1000})
	b.Write(&trace.Memory{Role: trace.Output, Call: c.Index, Address: 0x1000, Shape: trace.Linear(8), Blob: b.Store(result)})
	return b.File(t)
}

func TestTolerance(t *testing.T) {
	for name, c := range map[string]struct {
		types     []string
		value     float32
		tolerance compare.Tolerance
		want      diff.Verdict
	}{
		"rounding":    {[]string{"float"}, 1.000001, compare.Tolerance{}, diff.Match},
		"exact":       {[]string{"float"}, 1.000001, compare.Tolerance{Exact: true}, diff.Mismatch},
		"error":       {[]string{"float2"}, 1.001, compare.Tolerance{}, diff.Mismatch},
		"integers":    {[]string{"int"}, 1.000001, compare.Tolerance{Assume: "float"}, diff.Mismatch},
		"two types":   {[]string{"int", "float"}, 1.000001, compare.Tolerance{}, diff.Mismatch},
		"a typedef":   {[]string{"real"}, 1.000001, compare.Tolerance{}, diff.Mismatch},
		"and assumed": {[]string{"real"}, 1.000001, compare.Tolerance{Assume: "float"}, diff.Match},
	} {
		r, err := diff.Compare(computing(t, 1, c.types...), computing(t, c.value, c.types...), diff.Options{Tolerance: c.tolerance})
		if err != nil || r.Verdict != c.want || (r.Tolerated == 1) != (c.want == diff.Match) || r.First != nil && r.First.Offset != 4 {
			t.Errorf("%s: %+v, %v", name, r, err)
		}
	}
}

func TestLeftovers(t *testing.T) {
	// run reads a buffer after a launch with some work-items, and fills it beforehand if told to.
	run := func(origin string, items int, fill bool, words ...uint64) *trace.File {
		b, result := tracetest.New(trace.Header{Origin: origin}), tracetest.Words(words...)
		queue, kernel, buffer := b.Queue(0), b.Kernel("k"), b.Buffer(uint64(len(result)))
		if fill {
			b.Call(api.ClEnqueueFillBuffer, tracetest.Args{"queue": queue, "mem": buffer, "size": len(result)})
		}
		b.Call(api.ClSetKernelArg, tracetest.Args{"kernel": kernel, "size": 8, "value": buffer})
		b.Launch(queue, kernel, tracetest.Args{"global_size": items})
		c := b.Call(api.ClEnqueueReadBuffer, tracetest.Args{"queue": queue, "mem": buffer, "size": len(result), "ptr": 0x1000})
		b.Write(&trace.Memory{Role: trace.Output, Call: c.Index, Address: 0x1000, Shape: trace.Linear(uint64(len(result))), Blob: b.Store(result)})
		return b.File(t)
	}
	const here, there, noise, replay = 0x55d0_1234_5670, 0x7f3a_0000_1000, 0x1234_5678_9abc_def0, trace.ReplayOrigin
	for name, c := range map[string]struct {
		origin string
		items  int
		fill   bool
		words  []uint64
		want   diff.Verdict
	}{
		"other addresses":               {"", 2, false, []uint64{1, 2, there, noise, 0}, diff.Unchecked},
		"another heap":                  {"", 1, false, []uint64{1, 2, noise, there, 7}, diff.Unchecked},
		"another heap, and other calls": {"", 2, false, []uint64{1, 2, noise, there, 7}, diff.Mismatch},
		"a wrong value":                 {"", 1, false, []uint64{1, 3, here, noise, here}, diff.Mismatch},
		"a wrong value beside them":     {"", 2, false, []uint64{1, 3, there, noise, there}, diff.Mismatch},
		"nothing written":               {"", 1, false, []uint64{there, 0, there, 0, there}, diff.Mismatch},
		"filled memory":                 {"", 1, true, []uint64{1, 2, there, noise, 0}, diff.Mismatch},
		"a replay's zeros":              {replay, 1, false, []uint64{1, 2, 0, 0, 0}, diff.Unchecked},
		"a replay's single zero":        {replay, 1, false, []uint64{1, 0, here, noise, here}, diff.Mismatch},
		"a replay that wrote nothing":   {replay, 1, false, []uint64{0, 0, 0, 0, 0}, diff.Mismatch},
	} {
		first, other := run("", 1, c.fill, 1, 2, here, noise, here), run(c.origin, c.items, c.fill, c.words...)
		if forth, back := compared(t, first, other), compared(t, other, first); forth.Verdict != c.want || back.Verdict != c.want {
			t.Errorf("%s: %s and %s, want %s", name, forth.Verdict, back.Verdict, c.want)
		}
	}
}

func TestDamagedContents(t *testing.T) {
	const result = "what the program read"
	whole := reading(trace.Header{}, result).Bytes(t)
	damaged := bytes.Replace(whole, []byte(result), bytes.ToUpper([]byte(result)), 1)
	r := compared(t, tracetest.Open(t, whole), tracetest.Open(t, damaged))
	if r.Verdict != diff.Unchecked || r.Complete || r.CheckedBytes > 0 || len(r.Kernels) != 1 || len(r.Notes) != 1 {
		t.Errorf("%+v", r)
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
	if d := compared(t, run(1, 64), run(5, 64)).Call; d != nil {
		t.Errorf("queries and names make a difference in the %s", d.What)
	}
	if d := compared(t, run(1, 64), run(5, 32)).Call; d == nil || d.What != "local_size" || d.Calls[1].Index != d.Calls[0].Index+4 {
		t.Errorf("the difference is %+v", d)
	}
}

func TestHostileTraces(t *testing.T) {
	for seed := range uint64(10) {
		a, b := tracetest.Noise(t, seed), tracetest.Noise(t, seed+1)
		if r := compared(t, a, tracetest.Noise(t, seed)); r.Verdict == diff.Mismatch || r.Call != nil {
			t.Errorf("trace %d differs from itself: %+v", seed, r)
		}
		if compared(t, a, b).Call == nil {
			t.Errorf("trace %d has the calls of the next", seed)
		}
	}
}

func BenchmarkCompare(b *testing.B) {
	tracetest.Benchmark(b, func(f *trace.File) { compared(b, f, f) })
}
