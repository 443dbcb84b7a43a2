package stats_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/stats"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
	"github.com/google/go-cmp/cmp"
)

type args = tracetest.Args

func want[T any](t *testing.T, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestKernelsTransfersAndActivity(t *testing.T) {
	b := tracetest.New(trace.Header{})
	compute, copies, kernel, buffer := b.Queue(0), b.Queue(0), b.Kernel("_Z4stepPf"), b.Buffer(4000)
	launch := func(start, end int64) {
		b.Write(tracetest.Timing(b.Launch(compute, kernel, args{"local_size": 64}), start, end))
	}
	launch(10_000, 11_000)
	b.Write(&trace.Fact{Object: kernel, Device: b.Device, Name: api.CL_KERNEL_LOCAL_MEM_SIZE, Value: tracetest.Words[uint64](512)})
	launch(11_000, 14_000)
	launch(18_000, 20_000)
	b.Write(tracetest.Timing(b.Call(api.ClEnqueueWriteBuffer, args{"queue": copies, "mem": buffer, "size": 4000}), 13_000, 15_000))
	b.Write(tracetest.Timing(b.Call(api.ClEnqueueMarkerWithWaitList, args{"queue": copies}), 15_000, 30_000))
	b.Call(api.ClReleaseKernel, args{"kernel": kernel})

	r := stats.Collect(timeline.Align(b.File(t)), stats.Options{})
	k := r.Kernels[0]
	want(t, k.Times, stats.Times{Total: 6000, Min: 1000, Median: 2000, P99: 3000, Max: 3000, Mean: 2000, Spread: 1000})
	want(t, []any{k.Name, k.Mangled, k.Launches, k.Share, k.Local, k.LocalMemory}, []any{"step(float*)", "_Z4stepPf", int64(3), 1.0, "64", uint64(512)})
	want(t, []any{r.Transfers[0].Kind, r.Transfers[0].Bandwidth, r.Commands[0].Kind}, []any{"write", 2e9, "sync"})
	want(t, r.Devices[0].Activity, stats.Activity{Commands: 5, Timed: 5, Busy: 7000, Idle: 3000})
	want(t, r.Queues[0].Activity, stats.Activity{Commands: 3, Timed: 3, Busy: 6000, Idle: 4000})
	want(t, []any{r.Processes[0].PeakMemory, r.Builds[0].Options, r.Complete, r.Notes}, []any{uint64(4000), "-DN=1", true, []string{}})
}

func TestSplits(t *testing.T) {
	b := tracetest.New(trace.Header{})
	first, second, kernel := b.Queue(0), b.Queue(0), b.Kernel("k")
	b.Device = b.NewDevice("Test GPU", api.CL_DEVICE_TYPE_GPU)
	third := b.Queue(0)
	b.Run(first, kernel, 1000)
	b.Run(second, kernel, 200, args{"global_size": 8})
	b.Write(&trace.Stack{ID: 1, Frames: []trace.Frame{{Function: "main"}}})
	b.Stack = 1
	b.Run(third, kernel, 30, args{"local_size": 4})
	f := b.File(t)
	for words, totals := range map[string][]int64{
		"rank": {1230}, "size": {1000, 200, 30}, "Device": {1200, 30}, "queue": {1000, 200, 30}, "caller,device": {1200, 30},
	} {
		by, err := stats.ParseBy(strings.Split(words, ","))
		want(t, err, nil)
		var got []int64
		for _, k := range stats.Collect(timeline.Align(f), stats.Options{By: by}).Kernels {
			got = append(got, k.Total)
		}
		want(t, got, totals)
	}
}

func TestImbalance(t *testing.T) {
	var files []*trace.File
	for rank := range 3 {
		b := tracetest.New(trace.Header{Rank: fmt.Sprint(rank)})
		queue := b.Queue(0)
		if b.Run(queue, b.Kernel("even"), 1000); rank == 1 {
			b.Run(queue, b.Kernel("io"), 3000)
		}
		files = append(files, b.File(t))
	}
	want(t, stats.Collect(timeline.Align(files...), stats.Options{}).Imbalance, []stats.Imbalance{
		{Min: 1000, Mean: 2000, Max: 4000, Excess: 1, Slowest: "app rank 1"},
		{Name: "io", Mean: 1000, Max: 3000, Excess: 2, Slowest: "app rank 1"},
		{Name: "even", Min: 1000, Mean: 1000, Max: 1000, Slowest: "app rank 0"},
	})
}

func TestClockCheckCanFail(t *testing.T) {
	b := tracetest.New(trace.Header{})
	queue, kernel := b.Queue(0), b.Kernel("k")
	b.Cost = 0 // which leaves the fit no play
	b.Run(queue, kernel, 1000)
	c := b.Launch(queue, kernel)
	b.Finish(queue, c.End+1000)
	b.Write(tracetest.Timing(c, c.End, c.End+5000))
	want(t, *stats.Collect(timeline.Align(b.File(t)), stats.Options{Clocks: true}).Devices[0].Clock,
		stats.Clock{Segments: 1, Checked: 2, Awaited: 2, Late: 1, Worst: 4000})
}

func TestACommandBufferForEachStep(t *testing.T) {
	b := tracetest.New(trace.Header{})
	queue, kernel := b.Queue(0), b.Kernel("step")
	for range 3000 {
		buffer := args{"command_buffer": b.Create(api.ClCreateCommandBufferKHR, args{"num_queues": 1, "queues": queue})}
		b.Call(api.ClCommandNDRangeKernelKHR, args{"command_buffer": buffer["command_buffer"], "kernel": kernel})
		b.Call(api.ClEnqueueCommandBufferKHR, buffer)
		b.Call(api.ClEnqueueCommandBufferKHR, buffer)
		b.Call(api.ClReleaseCommandBufferKHR, buffer)
	}
	want(t, stats.Collect(timeline.Align(b.File(t)), stats.Options{}).Batched, []stats.BatchedKernel{{Name: "step", Runs: 6000}})
}

func BenchmarkCollect(b *testing.B) {
	tracetest.Benchmark(b, func(f *trace.File) { stats.Collect(timeline.Align(f), stats.Options{}) })
}
