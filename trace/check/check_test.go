package check_test

import (
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/check"
	"github.com/cltape/cltape/trace/tracetest"
)

// occurrences sums the counts of the findings of one rule that a function's calls have.
func occurrences(r *check.Result, rule check.Rule, function string) (n int64) {
	for _, f := range r.Findings {
		if f.Rule == rule && f.Function == function {
			n += f.Count
		}
	}
	return n
}

func TestMoreEventsThanAreFollowed(t *testing.T) {
	for _, leaked := range []int{0, 7, 100_000} {
		b := tracetest.New(trace.Header{})
		queue, events := b.Queue(0), make([]trace.Object, 100_000)
		for i := range events {
			events[i] = b.NewObject()
			b.Call(api.ClEnqueueMarker, tracetest.Args{"queue": queue, "event": events[i]})
		}
		for _, event := range events[leaked:] {
			b.Call(api.ClReleaseEvent, tracetest.Args{"event": event})
		}
		r := check.Run(b.File(t))
		if n := occurrences(r, check.Leak, "clEnqueueMarker"); n != int64(leaked) || r.Count(check.Error) > 0 {
			t.Errorf("%d leaks and %d errors, want %d and none", n, r.Count(check.Error), leaked)
		}
	}
}

func TestMoreCommandsThanChains(t *testing.T) {
	for _, ordered := range []bool{true, false} {
		b := tracetest.New(trace.Header{})
		queue, buffer := b.Queue(api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), b.Buffer(1000)
		var events []trace.Object
		for i := range 1000 {
			events = append(events, b.NewObject())
			b.Call(api.ClEnqueueFillBuffer, tracetest.Args{"queue": queue, "mem": buffer, "offset": i, "size": 1, "event": events[i]})
		}
		want := int64(0)
		if !ordered {
			events, want = events[:999], 1
		}
		b.Call(api.ClEnqueueReadBuffer, tracetest.Args{"queue": queue, "mem": buffer, "size": 1000, "wait_list": events})
		if r := check.Run(b.File(t)); occurrences(r, check.Race, "clEnqueueReadBuffer") != want || r.Count(check.Error) != want {
			t.Errorf("%d errors, want %d", r.Count(check.Error), want)
		}
	}
}

func TestEventInItsCallback(t *testing.T) {
	for want, callback := range []bool{true, false} {
		b := tracetest.New(trace.Header{})
		event := tracetest.Args{"event": b.NewObject()}
		b.Launch(b.Queue(0), b.Kernel("k"), event)
		b.Call(api.ClSetEventCallback, event)
		if b.Call(api.ClReleaseEvent, event); callback {
			b.Call(api.EventCallback, event)
		}
		b.Call(api.ClGetEventProfilingInfo, event)
		if n := occurrences(check.Run(b.File(t)), check.UseAfterRelease, "clGetEventProfilingInfo"); n != int64(want) {
			t.Errorf("%d uses after release, want %d", n, want)
		}
	}
}

func TestFindingsAreBounded(t *testing.T) {
	b := tracetest.New(trace.Header{})
	for b.Stack = 1; b.Stack <= 5000; b.Stack++ {
		c := b.Prepare(api.ClFlush, nil)
		c.Status = api.CL_INVALID_COMMAND_QUEUE
		b.Emit(c)
	}
	if r := check.Run(b.File(t)); r.Count(check.Error) != 101 || occurrences(r, check.FailedCall, "clFlush") != 5000 {
		t.Errorf("%d findings for %d failures", r.Count(check.Error), occurrences(r, check.FailedCall, "clFlush"))
	}
}

func TestCutTraceHasNoLeaks(t *testing.T) {
	data := tracetest.New(trace.Header{}).Bytes(t)
	if r := check.Run(tracetest.Open(t, data)); !r.Complete || r.Count(check.Warning) != 2 {
		t.Errorf("the whole trace gives %+v", r)
	}
	if r := check.Run(tracetest.Open(t, data[:len(data)-10])); r.Complete || r.Damage == "" || len(r.Findings) > 0 || len(r.Skipped) != 1 {
		t.Errorf("the cut trace gives %+v", r)
	}
}

func TestHostileTraces(t *testing.T) {
	for seed := range uint64(30) {
		if r := check.Run(tracetest.Noise(t, seed)); !r.Complete || r.Count(check.Error) == 0 {
			t.Errorf("trace %d gives %+v", seed, r)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	tracetest.Benchmark(b, func(f *trace.File) { check.Run(f) })
}

func TestBinaryThatPortableRefused(t *testing.T) {
	for want, portable := range []bool{true, false} {
		b := tracetest.New(trace.Header{Portable: portable})
		c := b.Prepare(api.ClCreateProgramWithBinary, tracetest.Args{"context": b.Context})
		c.Status = api.CL_INVALID_BINARY
		b.Emit(c)
		if n := occurrences(check.Run(b.File(t)), check.FailedCall, c.Func.Name); n != int64(want) {
			t.Errorf("%d failures with Portable %v", n, portable)
		}
	}
}

func TestEmptyLaunchTouchesNothing(t *testing.T) {
	for rows := range uint64(2) {
		b := tracetest.New(trace.Header{})
		queue, kernel, buffer := b.Queue(api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), b.Kernel("k"), b.Buffer(64)
		b.Call(api.ClEnqueueFillBuffer, tracetest.Args{"queue": queue, "mem": buffer, "size": 64})
		b.Call(api.ClSetKernelArg, tracetest.Args{"kernel": kernel, "size": 8, "value": buffer})
		launch := b.Launch(queue, kernel, tracetest.Args{"work_dim": 2, "global_size": []uint64{8, rows}})
		if n := occurrences(check.Run(b.File(t)), check.Race, launch.Func.Name); n != int64(rows) {
			t.Errorf("%d races with %d rows", n, rows)
		}
	}
}
