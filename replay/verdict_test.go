package replay_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/replay/outcome"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func wantCause(t *testing.T, r *outcome.Result, cause outcome.Cause) {
	t.Helper()
	if r.Mismatches[0].Cause != cause {
		t.Errorf("want the cause %q, got %+v", cause, r.Mismatches[0])
	}
}

func TestOneFlippedBit(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "results/integers")
	r := replay(t, env, outcome.Mismatched, path, "--build-options=-DFLIP")
	want := []outcome.Mismatch{{Function: "clEnqueueReadBuffer", Cause: outcome.Differs, Launch: 1, Kernel: "integers",
		Type: "int", Index: 77, Offset: 308, Expected: "-77", Actual: "-78", Differing: 1, Compared: 256, MaxError: 1}}
	if diff := cmp.Diff(want, r.Mismatches, cmpopts.IgnoreFields(outcome.Mismatch{}, "Call", "Buffer")); diff != "" {
		t.Error(diff)
	}
	env.Cltape(t, "replay", path, "--build-options=-DFLIP", "--once").Want(t, 1, "first at index 77 (int): got -78, recorded -77",
		"last written by launch 1 (kernel integers)", "Verdict: mismatch")
}

// The types are typedefs, one of a struct, and one result is read through a copy.
func TestFloatTolerance(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "results/floats")
	const small, large = "--build-options=-DERROR=1e-6f", "--build-options=-DERROR=1e-3f"
	if r := replay(t, env, outcome.Match, path, small); r.Tolerated != 512 {
		t.Errorf("%d values were tolerated, want 512", r.Tolerated)
	}
	replay(t, env, outcome.Mismatched, path, small, "--exact", "--once")
	replay(t, env, outcome.Mismatched, path, large, "--once")
	replay(t, env, outcome.Match, path, large, "--tolerance=2e-3")
	m := replay(t, env, outcome.Mismatched, path, "--build-options=-DMAKE_NAN", "--tolerance=1e9", "--once").Mismatches[0]
	if m.Type != "float" || m.Index != 5 || m.Actual != "NaN" || m.Kernel != "floats" {
		t.Errorf("a NaN is reported as %+v", m)
	}
}

func TestIntegersDoNotPassForFloats(t *testing.T) {
	env := cltest.PoCL(t)
	for _, kernel := range []string{"second_half", "even"} {
		path := record(t, env, "results/two_types", kernel)
		m := replay(t, env, outcome.Mismatched, path, "--build-options=-DFLIP").Mismatches[0]
		if m.Type != "int" || m.Index != 7 || m.Kernel != "large" {
			t.Errorf("beside the floats of %s, the flipped bit is reported as %+v", kernel, m)
		}
		replay(t, env, outcome.Unchecked, path, "--build-options=-DFLIP", "--once")
		replay(t, env, outcome.Match, path, "--build-options=-DERROR=1e-6f")
	}
	replay(t, env, outcome.Unchecked, record(t, env, "results/two_types_at_once"), "--build-options=-DERROR=1e-6f")
}

func TestMixedStructsAreCountedWhole(t *testing.T) {
	env := cltest.PoCL(t)
	env.Cltape(t, "replay", record(t, env, "results/floats"), "--build-options=-DFLIP", "--once").
		Want(t, 1, "first at index 9 (Item, the uint at byte 0): got 265, recorded 9")
	r := env.Cltape(t, "replay", record(t, env, "results/linked"), "--build-options=-DSKEW=1", "--once").
		Want(t, 1, "first at index 5 (Node, the ushort at byte 8): got 301, recorded 300")
	if r.Stderr != "" {
		t.Errorf("asking the compiler for the layout printed:\n%s", r.Stderr)
	}
}

func TestNothingToCheck(t *testing.T) {
	env := cltest.PoCL(t)
	replay(t, env, outcome.Unchecked, record(t, env, "results/nothing_read"))
}

func TestCutTraceIsNoMatch(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "results/integers")
	if err := os.Truncate(path, cltest.Open(t, path).Size-10); err != nil {
		t.Fatal(err)
	}
	env.Cltape(t, "info", path).Want(t, 0, "approximate", "never a match")
	r := replay(t, env, outcome.Unchecked, path)
	if wantText(t, r.Remarks, "ends before"); r.CheckedBytes == 0 {
		t.Error("what the trace holds was not checked")
	}
}

func TestNondeterminismIsToldApart(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "results/unsteady")
	wantCause(t, replay(t, env, outcome.Mismatched, path), outcome.Nondeterministic)
	wantCause(t, replay(t, env, outcome.Mismatched, path, "--against=cpu"), outcome.Nondeterministic)
}

func TestRaceInProgramIsPointedOut(t *testing.T) {
	env := cltest.PoCL(t)
	r := replay(t, env, outcome.Mismatched, record(t, env, "order/unordered_launches"), "--build-options=-DSKEW=1")
	wantText(t, r.Remarks, "nothing orders the two")
}

func TestUnorderedCommandsRunAsRecorded(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "races/overtaken")
	replay(t, env, outcome.Mismatched, path, "--once")
	wantText(t, replay(t, env, outcome.Match, path).Adaptations, "in the recorded order")
	replay(t, faulty(env, "SKEW=1"), outcome.Mismatched, path)
}

func TestRaceThroughAtomicsIsRefused(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "races/tickets")
	env.Cltape(t, "replay", path).Want(t, 2, "Verdict: unchecked", "cannot be reproduced", "kernel draw", "atomic_inc")
	// The race neither hides a fault that it does not reach, nor excuses other kernels than the recorded ones.
	if r := replay(t, faulty(env, "SKEW=1"), outcome.Mismatched, path); r.MismatchCount != 1 || r.Mismatches[0].Kernel != "tally" {
		t.Errorf("the mismatches are %+v", r.Mismatches)
	}
	wantCause(t, replay(t, env, outcome.Mismatched, path, "--build-options=-w"), outcome.Nondeterministic)
}

func TestMissingDoublesAreRefusedUpFront(t *testing.T) {
	home, away := cltest.PoCL(t), cltest.Rusticl(t)
	r := away.Cltape(t, "replay", record(t, home, "results/doubles", "1")).Want(t, 2, "cannot be replayed", "double precision")
	if strings.Contains(r.Stdout, "the kernel says") {
		t.Error("a kernel ran before the refusal")
	}
	replay(t, away, outcome.Match, record(t, home, "results/doubles", "defined cl_khr_fp64"))
}

func TestWorkGroupTooLarge(t *testing.T) {
	home, away := cltest.PoCL(t), cltest.Rusticl(t)
	r := replay(t, away, outcome.Match, record(t, home, "results/large_groups", "accumulate"))
	wantText(t, r.Adaptations, "work-groups of 1024 instead of 4096")
	wantCause(t, replay(t, away, outcome.Mismatched, record(t, home, "results/large_groups", "group_sizes")), outcome.WorkGroupSize)
}

func TestFirstDivergence(t *testing.T) {
	home, away := cltest.PoCL(t), cltest.Intel(t)
	path, stored := record(t, home, "results/chain"), filepath.Join(t.TempDir(), "checkpoints.cltape")
	replay(t, home, outcome.Match, path, "--checkpoints", "-o", stored)
	both := cltest.Together(t, home, away)
	replay(t, both, outcome.Match, path, "--against=portable")
	for way, r := range map[string]*outcome.Result{
		"checkpoints": replay(t, away, outcome.Mismatched, stored),
		"against":     replay(t, both, outcome.Mismatched, path, "--against=cpu"),
	} {
		want := &outcome.Divergence{Launch: 613, Kernel: "faulty", Cause: outcome.Differs, Isolated: true}
		if diff := cmp.Diff(want, r.FirstDivergence); diff != "" || r.MismatchCount != 1 || r.Tolerated == 0 {
			t.Errorf("%s: %d mismatches, %d values tolerated\n%s", way, r.MismatchCount, r.Tolerated, diff)
		}
	}
}

func TestAlteredKernelsAgainstTheirOwnDevice(t *testing.T) {
	env := cltest.PoCL(t)
	r := replay(t, env, outcome.Mismatched, record(t, env, "results/integers"), "--against=cpu", "--build-options=-DFLIP", "--once")
	want := &outcome.Divergence{Launch: 1, Kernel: "integers", Cause: outcome.Differs, Isolated: true}
	if diff := cmp.Diff(want, r.FirstDivergence); diff != "" {
		t.Error(diff)
	}
}

func TestStepsFollowPointersAndGates(t *testing.T) {
	env := cltest.PoCL7(t)
	for _, name := range []string{"shared/coarse_with_pointers", "shared/usm_inside_arguments", "memory/hidden_from_host", "memory/sampled_image", "memory/reads_feed_write"} {
		t.Run(name, func(t *testing.T) {
			path, stored := record(t, env, name), filepath.Join(t.TempDir(), "checkpoints.cltape")
			replay(t, env, outcome.Match, path, "--against=cpu")
			replay(t, env, outcome.Match, path, "--checkpoints", "-o", stored)
			replay(t, env, outcome.Match, stored)
			if d := replay(t, env, outcome.Mismatched, stored, "--build-options=-DSKEW=1", "--once").FirstDivergence; d == nil || d.Launch != 0 {
				t.Errorf("the first divergence is %+v, want launch 0", d)
			}
		})
	}
}

func TestDriverFailuresAreNamed(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "results/integers")
	env.Cltape(t, "replay", path, "--build-options=-DCRASH").Want(t, 2, "crashed", "launch 1 (kernel integers)")
	env.Cltape(t, "replay", path, "--build-options=-Dintegers=1").Want(t, 2, "clBuildProgram", "does not build", "error")
	// On a busy machine the limit may strike while the first kernel is compiled, so either may be named.
	env.Cltape(t, "replay", path, "--build-options=-DSPIN", "--timeout=3s").Want(t, 2, "hung for 3s", "while running launch", "--timeout")
}

func TestInterruptedReplayLeavesNoTrace(t *testing.T) {
	env, out := cltest.PoCL(t), filepath.Join(t.TempDir(), "again.cltape")
	cmd := env.Command(t, cltest.Binary(t), "replay", record(t, env, "results/integers"), "--build-options=-DSPIN", "-o", out)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	deadline := time.Now().Add(time.Minute)
	for _, err := os.Stat(out); err != nil && time.Now().Before(deadline); _, err = os.Stat(out) {
		time.Sleep(10 * time.Millisecond)
	}
	cmd.Process.Signal(os.Interrupt)
	failure := cmd.Wait()
	if _, err := os.Stat(out); failure == nil || err == nil {
		t.Errorf("the replay ended with %v, and left its trace: %t", failure, err == nil)
	}
}

func TestKernelsPrintOnce(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "results/printing")
	const line = "the kernel says 41\n"
	if r := env.Cltape(t, "replay", path, "--repeat=2").Want(t, 0, "Spread"); strings.Count(r.Stdout, line) != 1 {
		t.Errorf("want the line once in:\n%s", r.Stdout)
	}
	var result outcome.Result
	r := env.Cltape(t, "replay", path, "--repeat=3", "--json").Want(t, 0)
	if r.JSON(t, &result); strings.Count(r.Stderr, line) != 1 {
		t.Errorf("want the line once in:\n%s", r.Stderr)
	}
	if k := result.Kernels[0]; k.Name != "say" || k.Launches != 1 || k.Recorded.Total == 0 || k.Replayed.Timed != 3 || k.Replayed.Median == 0 {
		t.Errorf("the times are %+v", k)
	}
}

func TestBadRequests(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "results/nothing_read")
	env.Cltape(t, "replay", path, "--device=gpu").Want(t, 2, `no device matches "gpu"`, "0:0")
	env.Cltape(t, "replay", path, "-o", path).Want(t, 2, "is the input")
	env.Cltape(t, "replay", path, "--checkpoints").Want(t, 2, "-o")
	none := cltest.Vendors(t)
	none.Cltape(t, "replay", path).Want(t, 2, "no OpenCL device", "install")
	none.Cltape(t, "devices").Want(t, 2, "no OpenCL device")
	twoDevices(t).Cltape(t, "devices").Want(t, 0, "0:0", "0:1", "Portable Computing Language")
}

// Launches in a long series are put off, and made in bursts.
func TestFailureInLongSeriesIsPlaced(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "results/chain")
	if k := replay(t, env, outcome.Match, path, "--exact", "--timing=all").Kernels[0]; k.Replayed.Timed != k.Launches {
		t.Errorf("%d of %d launches were timed", k.Replayed.Timed, k.Launches)
	}
	r := replay(t, quirky(t, "tire"), outcome.Mismatched, path)
	if m := r.Mismatches[0]; r.MismatchCount != 1 || m.Launch != 499 || m.Kernel != "drift" || m.Actual != "CL_INVALID_OPERATION" {
		t.Errorf("the mismatches are %+v", r.Mismatches)
	}
}

// The trace cannot show that the kernel's value was right before the host changed it.
func TestHostChangesResultWhileOtherWorkWaits(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "shared/double_buffered")
	wantText(t, replay(t, env, outcome.Unchecked, path).Remarks, "a kernel had written them")
	replay(t, env, outcome.Mismatched, path, "--build-options=-DSKEW=1")
}
