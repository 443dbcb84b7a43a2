package tracetest

import (
	"math/rand/v2"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Workload adds a solver's main loop: rounds of an upload, up to 200 launches with three arguments each
// on two queues, and a wait for each queue. Three kernels take about 2, 10 and 40 µs. That comes to a
// little over four calls per launch, and is the same every time.
func (b *Builder) Workload(launches int) {
	const round = 200
	random := rand.New(rand.NewPCG(1, 2))
	queues := [...]trace.Object{b.Queue(0), b.Queue(0)}
	kernels := [...]trace.Object{b.Kernel("axpy"), b.Kernel("stencil"), b.Kernel("reduce")}
	typical := [...]int64{2000, 10000, 40000}
	buffer := b.Buffer(1 << 20)

	upload := b.Prepare(api.ClEnqueueWriteBuffer, Args{"queue": queues[0], "mem": buffer, "size": 1 << 20, "ptr": 0x10000})
	launch := b.Prepare(api.ClEnqueueNDRangeKernel, Args{"work_dim": 1, "global_size": 1 << 18, "local_size": 256})

	var free [len(queues)]int64
	var timings [len(queues)][]trace.Timing
	schedule := func(q int, c *trace.Call, duration int64) {
		start := max(free[q], c.End) + 500
		free[q] = start + duration + random.Int64N(duration/4)
		timings[q] = append(timings[q], *Timing(c, start, free[q]))
	}
	for done := 0; done < launches; done += round {
		schedule(0, b.Emit(upload), 100_000)
		for i := range min(round, launches-done) {
			q, k := i%len(queues), i%len(kernels)
			for arg := range 3 {
				b.SetArg(kernels[k], arg, buffer, uint64(buffer))
			}
			launch.Args[launch.Func.Queue].Word, launch.Args[launch.Func.Kernel].Word = uint64(queues[q]), uint64(kernels[k])
			schedule(q, b.Emit(launch), typical[k])
		}
		for q, queue := range queues {
			b.Finish(queue, free[q]+2000)
			for i := range timings[q] {
				b.Write(&timings[q][i])
			}
			timings[q] = timings[q][:0]
		}
	}
}

// Benchmark measures how many calls of a Workload a function gets through in a second.
func Benchmark(b *testing.B, read func(*trace.File)) {
	builder := New(trace.Header{})
	builder.Workload(250_000)
	f := builder.File(b)
	b.ReportAllocs()
	for b.Loop() {
		read(f)
	}
	b.ReportMetric(float64(f.Summary().Calls)*float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}
