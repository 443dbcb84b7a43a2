package check_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace/check"
)

func TestRules(t *testing.T) {
	program := cltest.Compile(t, "testdata/rules.c")
	for _, want := range []struct {
		scenario string
		rule     check.Rule
		level    check.Level
		count    int64
		text     string // in the message or the log
		costs    bool
	}{
		{"failed_call", check.FailedCall, check.Error, 1, "clEnqueueReadBuffer failed with CL_INVALID_VALUE", false},
		{"failed_query", check.FailedCall, check.Advice, 1, "clGetDeviceInfo", false},
		{"failed_build", check.FailedBuild, check.Error, 1, "undeclared_name", true},
		{"failed_command", check.FailedCommand, check.Warning, 1, "of copy", false},
		{"unfinished_call", check.UnfinishedCall, check.Warning, 1, "clBuildProgram never returned", false},
		{"leaked_buffer", check.Leak, check.Warning, 3, "clCreateBuffer made it", false},
		{"leaked_event", check.Leak, check.Warning, 1, "clEnqueueNDRangeKernel of copy made it", false},
		{"leaked_svm", check.Leak, check.Warning, 1, "clSVMAlloc made it", false},
		{"released_buffer", check.UseAfterRelease, check.Error, 1, "clEnqueueReadBuffer was given mem#", false},
		{"released_argument", check.UseAfterRelease, check.Error, 1, "as argument 1", false},
		{"released_program", check.UseAfterRelease, check.Warning, 1, "was given program#", false},
		{"race_event", check.Race, check.Error, 1, "of copy reads mem#", false},
		{"race_host_wait", check.Race, check.Error, 1, "clEnqueueReadBuffer reads", false},
		{"race_poll", check.Race, check.Error, 1, "clEnqueueReadBuffer reads", false},
		{"race_barrier", check.Race, check.Error, 1, "clEnqueueReadBuffer reads", false},
		{"race_marker", check.Race, check.Error, 1, "clEnqueueReadBuffer reads", false},
		{"race_user_event", check.Race, check.Error, 1, "of copy writes", false},
		{"race_shared_input", check.Race, check.Warning, 1, "of copy reads", false},
		{"race_sub_buffer", check.Race, check.Error, 1, "clEnqueueReadBuffer reads", false},
		{"race_columns", check.Race, check.Error, 1, "clEnqueueWriteBufferRect writes", false},
		{"race_unmap", check.Race, check.Error, 1, "clEnqueueUnmapMemObject", false},
		{"race_svm", check.Race, check.Error, 1, "the allocation at", false},
		{"upload_in_place", check.RepeatedUpload, check.Advice, 2, "has held since", true},
		{"upload_elsewhere", check.RepeatedUpload, check.Advice, 3, "the same bytes as", true},
		{"rebuild", check.Rebuild, check.Advice, 1, "the same source", true},
		{"starving_wait", check.StarvingWait, check.Advice, 9, "clFinish leaves", true},
	} {
		t.Run(want.scenario, func(t *testing.T) {
			findings := func(twin string) []*check.Finding {
				path, _ := cltest.PoCL(t).Record(t, "--", program, want.scenario, twin)
				return check.Run(cltest.Open(t, path)).Findings
			}
			for _, f := range findings("right") {
				t.Errorf("the correct twin has the finding %+v", f)
			}
			found := findings("wrong")
			for _, f := range found {
				if f.Rule != want.rule || f.Level != want.level || f.Count != want.count || f.Cost > 0 != want.costs || !strings.Contains(f.Message+f.Log, want.text) {
					t.Errorf("found %+v, want %+v", f, want)
				}
			}
			if len(found) != 1 {
				t.Errorf("%d findings, want 1", len(found))
			}
		})
	}
}

func TestCommand(t *testing.T) {
	pocl, program := cltest.PoCL(t), cltest.Compile(t, "testdata/rules.c")
	path, _ := pocl.Record(t, "--stacks", "--", program, "leaked_buffer", "wrong")
	pocl.Cltape(t, "check", path).Want(t, 0, "warning: call ", "[leak]", "clCreateBuffer(context=", "3 times, 48.0 KiB", "at new_buffer ", "rules.c:")

	path, _ = pocl.Record(t, "--", program, "failed_build", "wrong")
	pocl.Cltape(t, "check", path).Want(t, 1, "  | ", "undeclared_name", "1 error")
	var result struct {
		Findings []struct {
			Rule, Level, Message string
			Call                 int64
		}
	}
	pocl.Cltape(t, "check", "--json", path).Want(t, 1).JSON(t, &result)
	builds := cltest.Calls(t, cltest.Open(t, path), "clBuildProgram")
	if f := result.Findings[0]; f.Rule != "failed-build" || f.Level != "error" || f.Call != builds[1].Index || f.Message == "" {
		t.Errorf("the finding is %+v", f)
	}
}

func TestExamplesAreClean(t *testing.T) {
	sources, _ := filepath.Glob(filepath.Join(cltest.Root(), "examples/*.c"))
	if len(sources) == 0 {
		t.Fatal("there are no examples")
	}
	for _, source := range sources {
		path, _ := cltest.PoCL(t).Record(t, "--", cltest.Compile(t, source))
		for _, f := range check.Run(cltest.Open(t, path)).Findings {
			if f.Level != check.Advice {
				t.Errorf("%s has the finding %+v", filepath.Base(source), f)
			}
		}
	}
}
