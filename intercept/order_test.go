package intercept_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept"
	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// checkThreads follows each buffer of order.c's threads from its creation to the result read from it.
func checkThreads(t *testing.T, f *trace.File) {
	const rounds = 17 * 300
	sizes := map[trace.Object]uint64{} // of live buffers
	expected := map[int64]uint64{}     // by read
	clocks := map[uint32]int64{}
	outputs := 0
	for record := range f.Reader().All() {
		switch r := record.(type) {
		case *trace.Memory:
			if data, _ := f.LoadBlob(r.Blob); r.Role == trace.Output && trace.Number(data) == expected[r.Call] {
				outputs++
			}
		case *trace.Call:
			if r.Func.ID == api.ClReleaseMemObject && r.Phase != trace.Resumed {
				delete(sizes, r.Args[0].Object())
			}
			if !r.Returned() {
				continue
			}
			if r.Start < clocks[r.Thread]-1000 {
				t.Fatalf("call %d begins %d ns before its thread's last one ended", r.Index, clocks[r.Thread]-r.Start)
			}
			clocks[r.Thread] = r.End
			if r.Func.ID == api.ClCreateBuffer {
				sizes[trace.Object(r.Result)] = r.Arg("size").Word
			} else if r.Func.ID == api.ClEnqueueReadBuffer {
				expected[r.Index] = sizes[r.Arg("mem").Object()]
			}
		}
	}
	if s := f.Summary(); outputs != rounds || len(sizes) != 0 || s.Threads != 17 || s.Launches != rounds || s.Timed != 2*rounds || s.Replayable != trace.Faithful {
		t.Errorf("%d of %d reads are of the right buffer, %d buffers are left, and the summary is %+v", outputs, rounds, len(sizes), s)
	}
}

func TestThreadsThatReuseAddresses(t *testing.T) {
	checkThreads(t, recordScenario(t, cltest.PoCL7(t), "order.c", "threads"))
}

func TestShimUnderSanitizers(t *testing.T) {
	for _, sanitizer := range []string{"address", "thread"} {
		t.Run(sanitizer, func(t *testing.T) {
			t.Parallel()
			env, dir := cltest.PoCL7(t), t.TempDir()
			flags := []string{"-fsanitize=" + sanitizer, "-O1", "-g"}
			library, path := filepath.Join(dir, "libcltape.so"), filepath.Join(dir, "test.cltape")
			if err := intercept.Compile(library, flags...); err != nil {
				t.Fatal(err)
			}
			recorder, err := intercept.NewRecorder(intercept.Options{Output: path, Timing: "all"}, func(err error) { t.Error(err) })
			if err != nil {
				t.Fatal(err)
			}
			// ThreadSanitizer cannot cope with the address randomisation of recent kernels.
			cmd := env.Command(t, "setarch", "-R", "sh", "-c", `LD_PRELOAD="$1" OPENCL_LAYERS= exec "$0" threads`, cltest.Compile(t, "testdata/order.c", flags...),
				strings.TrimSpace(env.Run(t, "cc", "-print-file-name=lib"+sanitizer[:1]+"san.so").Stdout)+":"+library)
			recorder.Attach(cmd)
			cmd.Env = append(cmd.Env, "ASAN_OPTIONS=detect_leaks=0:use_sigaltstack=0", "TSAN_OPTIONS=ignore_noninstrumented_modules=1:detect_deadlocks=0")
			cltest.Finish(t, cmd).Want(t, 0)
			recorder.Wait(context.Background())
			checkThreads(t, cltest.Open(t, path))
		})
	}
}

func TestRingsPassFromThreadToThread(t *testing.T) {
	f := recordScenario(t, cltest.PoCL(t), "order.c", "short_threads")
	if calls := cltest.Calls(t, f, "clFlush"); len(calls) != 5000 || calls[0].Thread == calls[1].Thread {
		t.Errorf("%d calls, want 5,000 from different threads", len(calls))
	}
}

// countArguments checks that each kernel's argument counts up from 0, and returns the number of calls.
func countArguments(t *testing.T, f *trace.File) (calls int) {
	next := map[trace.Object]uint64{}
	for record := range f.Reader().All() {
		if c, ok := record.(*trace.Call); ok && c.Phase != trace.Resumed && c.Func.ID == api.ClSetKernelArg {
			kernel := c.Args[0].Object()
			if got := c.Arg("value").At(0); got != next[kernel] {
				t.Fatalf("kernel %d gets %d where %d is due", kernel, got, next[kernel])
			}
			next[kernel]++
			calls++
		}
	}
	return calls
}

func TestFullRingLosesNothing(t *testing.T) {
	f := recordScenario(t, cltest.PoCL(t), "order.c", "large_records")
	if calls, waited := countArguments(t, f), cltest.Calls(t, f, "clWaitForEvents")[0].Arg("wait_list").Len(); calls != 600_000 || waited != 300_000 {
		t.Errorf("%d arguments and a wait for %d events", calls, waited)
	}
}

func TestEachKernelsArgumentsStayInOrder(t *testing.T) {
	if calls := countArguments(t, recordScenario(t, cltest.PoCL(t), "order.c", "crowd")); calls != 4*(150_000+2343) {
		t.Errorf("%d calls", calls)
	}
}

func TestArgumentsOfEverySize(t *testing.T) {
	var got []string
	for _, c := range cltest.Calls(t, recordScenario(t, cltest.PoCL(t), "order.c", "argument_sizes"), "clSetKernelArg") {
		value := c.Arg("value")
		if n := len(value.Data); n > 0 && value.Data[n-1] != byte(n-1) {
			t.Errorf("call %d has the bytes %v", c.Index, value.Data)
		}
		got = append(got, fmt.Sprint(c.Arg("index").Word, c.Arg("size").Word, len(value.Data), value.Pointer == trace.Null, c.Status == 0))
	}
	want := []string{"0 1 1 false true", "100 1 1 false false", "1 255 255 false true", "101 255 255 false false",
		"2 256 256 false true", "102 256 256 false false", "3 1024 0 true true", "103 1024 0 true false",
		"65536 1 1 false false", "0 0 0 false false"}
	if !slices.Equal(got, want) {
		t.Errorf("index, size, bytes, null and success are\n%q, want\n%q", got, want)
	}
}

func TestCallUnderWayAtTheEndIsShown(t *testing.T) {
	f := recordScenario(t, cltest.PoCL(t), "order.c", "blocked_for_ever")
	if calls := cltest.Calls(t, f, "clFinish"); len(calls) != 1 || calls[0].Phase != trace.Unfinished || !f.Summary().Abrupt {
		t.Errorf("the calls of clFinish are %+v", calls)
	}
}
