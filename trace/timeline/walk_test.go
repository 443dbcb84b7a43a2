package timeline_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

type args = tracetest.Args

// commands fits and walks a timeline, and returns its commands in the order of their calls.
func commands(t *testing.T, line *timeline.Timeline) (all []timeline.Command) {
	t.Helper()
	line.Fit()
	if err := line.Walk(timeline.Visitor{Command: func(c *timeline.Command) {
		all = append(all, *c)
		all[len(all)-1].Waits = slices.Clone(c.Waits)
	}}); err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(all, func(a, b timeline.Command) int { return int(a.Call - b.Call) })
	return all
}

func want[T any](t *testing.T, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func each[T any](all []timeline.Command, field func(*timeline.Command) T) (values []T) {
	for i := range all {
		values = append(values, field(&all[i]))
	}
	return values
}

func TestLaunchIsPairedWithItsTiming(t *testing.T) {
	b := tracetest.New(trace.Header{})
	first, second, kernel, event := b.Queue(0), b.Queue(0), b.Kernel("k"), b.NewObject()
	producer := b.Launch(first, kernel, args{"event": event})
	b.Stack = 7
	consumer := b.Launch(second, kernel, args{"work_dim": 2, "global_size": []uint64{64, 32}, "local_size": []uint64{8, 4}, "wait_list": event})
	b.Call(api.ClReleaseKernel, args{"kernel": kernel})
	b.Finish(second, 9000)
	b.Write(tracetest.Timing(consumer, 6000, 8000))
	b.Write(tracetest.Timing(producer, 5000, 6000))

	c := commands(t, timeline.New(b.File(t)))[1]
	want(t, []any{c.Name, c.Launch, c.Queue.ID, c.Queue.DeviceName, c.Global.String(), c.Local.String(), c.Stack, c.Waits},
		[]any{"k", int64(1), second, "Test GPU", "64x32", "8x4", uint32(7), []int64{producer.Index}})
	want(t, []int64{c.Start, c.End, c.Awaited, c.Weight}, []int64{6000, 8000, 9000, 1})
}

func TestEveryOutcomeIsVisitedAndExplained(t *testing.T) {
	b := tracetest.New(trace.Header{})
	queue, kernel := b.Queue(0), b.Kernel("k")
	untimed := b.Prepare(api.ClEnqueueBarrier, args{"queue": queue})
	untimed.Timed = false
	b.Emit(untimed)
	b.Run(queue, kernel, 1000)
	b.Launch(queue, kernel)
	b.Write(&trace.Timing{Call: b.Launch(queue, kernel).Index, Status: api.CL_OUT_OF_RESOURCES})
	b.Write(&trace.Timing{Call: b.Launch(queue, kernel).Index, Weight: 1, Queued: 0, Submit: 1, Start: 2, End: 3})
	refused := b.Prepare(api.ClEnqueueTask, args{"queue": queue, "kernel": kernel})
	refused.Status = api.CL_INVALID_KERNEL_ARGS
	b.Emit(refused)

	line := timeline.New(b.File(t))
	want(t, each(commands(t, line), func(c *timeline.Command) timeline.Outcome { return c.Outcome }),
		[]timeline.Outcome{timeline.Untimed, timeline.Measured, timeline.Unfinished, timeline.Failed, timeline.Nonsense})
	if caveats := timeline.Caveats([]*timeline.Timeline{line}); strings.Count(strings.Join(caveats, "\n"), "1 of 5 commands") != 4 {
		t.Errorf("caveats: %q", caveats)
	}
}

func TestWaitsThatCoverACommand(t *testing.T) {
	for _, c := range []struct {
		flags uint64
		want  []bool
	}{{0, []bool{true, true, false}}, {api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, []bool{false, true, false}}} {
		b := tracetest.New(trace.Header{})
		queue, kernel, event := b.Queue(c.flags), b.Kernel("k"), b.NewObject()
		calls := []*trace.Call{b.Launch(queue, kernel), b.Launch(queue, kernel, args{"event": event}), b.Launch(queue, kernel)}
		b.Call(api.ClWaitForEvents, args{"wait_list": event})
		for _, call := range calls {
			b.Write(tracetest.Timing(call, call.End, call.End+10))
		}
		want(t, each(commands(t, timeline.New(b.File(t))), func(c *timeline.Command) bool { return c.Awaited != 0 }), c.want)
	}
}

func TestMemoryAndBytes(t *testing.T) {
	b := tracetest.New(trace.Header{})
	queue, buffer := b.Queue(0), b.Buffer(1000)
	part := b.Create(api.ClCreateSubBuffer, args{"mem": buffer, "region": []uint64{0, 100}})
	// The depth of a 2D image is garbage that drivers ignore.
	image := b.Create(api.ClCreateImage, args{"context": b.Context, "desc": []uint64{api.CL_MEM_OBJECT_IMAGE2D, 10, 5, 99, 0, 0, 0, 0, 0}})
	b.Write(&trace.Fact{Object: image, Name: api.CL_IMAGE_ELEMENT_SIZE, Value: tracetest.Words[uint64](4)})
	svm := b.Create(api.ClSVMAlloc, args{"context": b.Context, "size": 30})

	b.Call(api.ClEnqueueReadBufferRect, args{"queue": queue, "mem": buffer, "region": []uint64{8, 4, 2}})
	b.Call(api.ClEnqueueCopyBufferToImage, args{"queue": queue, "src": buffer, "dst": image, "region": []uint64{3, 2, 1}})
	mapped := b.Create(api.ClEnqueueMapBuffer, args{"queue": queue, "mem": buffer, "size": 77})
	b.Call(api.ClEnqueueUnmapMemObject, args{"queue": queue, "mem": buffer, "ptr": mapped})
	b.Call(api.ClEnqueueMigrateMemObjects, args{"queue": queue, "mems": []trace.Object{buffer, image}})

	for _, mem := range []trace.Object{buffer, image, part} {
		b.Call(api.ClReleaseMemObject, args{"mem": mem})
	}
	b.Call(api.ClSVMFree, args{"ptr": svm})

	line, levels := timeline.New(b.File(t)), []uint64{}
	want(t, each(commands(t, line), func(c *timeline.Command) uint64 { return c.Bytes }), []uint64{64, 24, 77, 77, 1200})
	want(t, line.Walk(timeline.Visitor{Memory: func(_ int64, bytes uint64) { levels = append(levels, bytes) }}), nil)
	want(t, levels, []uint64{1000, 1200, 1230, 1030, 30, 0})
}

func TestAlignAndFilter(t *testing.T) {
	var files []*trace.File
	for _, late := range []time.Duration{time.Second, 0} {
		b := tracetest.New(trace.Header{Start: time.Unix(1e9, 0).Add(late)})
		queue := b.Queue(0)
		for i, name := range []string{"_Z5scaleIfEvPT_", "Add", "add2"} {
			kernel := b.Kernel(name)
			b.Now = int64(i+1) * 1e6
			b.Run(queue, kernel, 50)
		}
		files = append(files, b.File(t))
	}
	starts := func(f timeline.Filter) []int64 {
		line := timeline.Align(files...)[0]
		line.Filter = f
		return each(commands(t, line), func(c *timeline.Command) int64 { return (c.Start - 1e9) / 1e6 })
	}
	want(t, starts(timeline.Filter{}), []int64{1, 2, 3})
	want(t, starts(timeline.Filter{Kernels: []string{"add"}}), []int64{2})
	want(t, starts(timeline.Filter{Kernels: []string{"scale", "*2"}}), []int64{1, 3})
	want(t, starts(timeline.Filter{From: 1002 * time.Millisecond, To: 1003 * time.Millisecond}), []int64{2})
	if timeline.Distinct(files) != nil || timeline.Distinct(append(files, files[0])) == nil {
		t.Error("Distinct does not tell a repeated trace from another")
	}
}

func TestCutTraceGivesWhatItHas(t *testing.T) {
	b := tracetest.New(trace.Header{})
	b.Workload(20_000)
	data, count := b.Bytes(t), 0
	line := timeline.New(tracetest.Open(t, data[:len(data)*2/3]))
	err := line.Walk(timeline.Visitor{Command: func(*timeline.Command) { count++ }})
	if caveats := timeline.Caveats([]*timeline.Timeline{line}); !errors.Is(err, trace.ErrCut) || count == 0 || !strings.Contains(caveats[0], "incomplete") {
		t.Errorf("%d commands, error %v, caveats %q", count, err, caveats)
	}
}

func TestLanesNeverOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lanes timeline.Lanes
		ends := map[int]int64{}
		for range rapid.IntRange(1, 300).Draw(t, "spans") {
			start := rapid.Int64Range(0, 1000).Draw(t, "start")
			end := start + rapid.Int64Range(0, 2000).Draw(t, "length")
			lane := lanes.Place(start, end)
			if ends[lane] > start || lane > len(ends) {
				t.Fatalf("%d to %d is in lane %d of %v", start, end, lane, ends)
			}
			ends[lane] = end
		}
	})
}

func TestNames(t *testing.T) {
	want(t, timeline.Demangle("_Z5scaleIfEvPT_"), "void scale<float>(float*)")
	want(t, timeline.Demangle("_ZTSN3app4StepE"), "app::Step")
	want(t, timeline.Demangle("_Zebra"), "_Zebra")
	want(t, timeline.Caller([]trace.Frame{{Function: "_ZNK2cl12CommandQueue6finishEv"}, {Function: "_Z4stepi", File: "/src/a.cpp", Line: 3}}), "step a.cpp:3")
	want(t, timeline.Caller([]trace.Frame{{Module: "/lib/libblas.so", Address: 0x40}}), "libblas.so+0x40")
}
