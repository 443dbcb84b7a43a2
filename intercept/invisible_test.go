package intercept_test

import (
	"slices"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/google/go-cmp/cmp"
)

// unnoticed runs a command untraced, under record and under a bare preload, and returns the last trace.
func unnoticed(t *testing.T, env cltest.Env, command ...string) *trace.File {
	t.Helper()
	want := env.Run(t, command...).Want(t, 0).Stdout
	_, recorded := env.Record(t, append([]string{"--"}, command...)...)
	preload, path := preloaded(t, env)
	for how, got := range map[string]string{"record": recorded.Stdout, "a preload": preload.Run(t, command...).Want(t, 0).Stdout} {
		if got != want || want == "" {
			t.Errorf("the output changes under %s:\n%s", how, cmp.Diff(want, got))
		}
	}
	return cltest.Open(t, path)
}

func statuses(calls []*trace.Call) (list []int32) {
	for _, c := range calls {
		list = append(list, c.Status)
	}
	return list
}

func TestObjectsEndWithTheirLastCommand(t *testing.T) {
	program := cltest.Compile(t, "testdata/invisible.c")
	unnoticed(t, cltest.PoCL7(t), program, "context_destructor")
	unnoticed(t, cltest.Rusticl(t), program, "buffer_destructor")
}

func TestCallbackUnderItsEventsLock(t *testing.T) {
	unnoticed(t, cltest.Rusticl(t), cltest.Compile(t, "testdata/invisible.c"), "early_callbacks")
}

func TestProgramCannotTell(t *testing.T) {
	program := cltest.Compile(t, "testdata/invisible.c")
	for name, runtime := range map[string]func(testing.TB) cltest.Env{"pocl": cltest.PoCL, "pocl7": cltest.PoCL7, "intel": cltest.Intel} {
		for _, scenario := range []string{"queue_properties", "reference_counts", "process_state"} {
			t.Run(name+"/"+scenario, func(t *testing.T) { unnoticed(t, runtime(t), program, scenario) })
		}
		t.Run(name+"/callbacks", func(t *testing.T) {
			f := unnoticed(t, runtime(t), program, "callbacks")
			for function, want := range map[string]int{"clRetainEvent": 2, "clRetainProgram": 1, "clRetainContext": 1, "eventCallback": 2} {
				if got := len(cltest.Calls(t, f, function)); got != want {
					t.Errorf("%d calls of %s, want %d", got, function, want)
				}
			}
		})
	}
	t.Run("rusticl", func(t *testing.T) { unnoticed(t, cltest.Rusticl(t), program, "queue_properties") })
}

func TestInvalidArgumentsGetTheDriversError(t *testing.T) {
	f := unnoticed(t, cltest.PoCL(t), cltest.Compile(t, "testdata/invisible.c"), "invalid_arguments")
	if s := f.Summary(); s.Failed != 16 || s.BytesIn != 16 {
		t.Errorf("%d failed calls and %d bytes taken in, want 16 of each", s.Failed, s.BytesIn)
	}
	if got := statuses(cltest.Calls(t, f, "clCreateKernel")); !slices.Equal(got, []int32{0, api.CL_INVALID_PROGRAM}) {
		t.Errorf("with a null errcode_ret, clCreateKernel's statuses are %v", got)
	}
}

func TestOldDriversRefusalsPassThrough(t *testing.T) {
	driver := cltest.Compile(t, "testdata/beignet_driver.c", "-shared", "-fPIC")
	f := unnoticed(t, cltest.Vendors(t, driver), cltest.Compile(t, "testdata/invisible.c"), "old_driver")
	queries := cltest.Calls(t, f, "clGetCommandQueueInfo")[:3]
	if got := statuses(queries); !slices.Equal(got, []int32{api.CL_INVALID_VALUE, 0, api.CL_INVALID_VALUE}) {
		t.Errorf("the short, long and unknown query have the statuses %v", got)
	}
	if short, long := queries[0].Arg("param_value"), queries[1].Arg("param_value"); short.Pointer != trace.Unread || !slices.Equal(long.Words(), []uint64{0}) {
		t.Errorf("the short query holds %v and the long one %v; want only what the driver wrote, as the program saw it", short, long)
	}
	if got := statuses(cltest.Calls(t, f, "clEnqueueTask")); !slices.Equal(got, []int32{0, api.CL_INVALID_OPERATION}) || f.Summary().Launches != 1 {
		t.Errorf("the launches have the statuses %v", got)
	}
}
