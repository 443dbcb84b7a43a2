package replay_test

import (
	"path/filepath"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/replay/outcome"
)

// faulty returns PoCL with a macro that the replay cannot know of, which is how a driver's fault looks.
func faulty(env cltest.Env, macro string) cltest.Env {
	return env.With("POCL_EXTRA_BUILD_FLAGS=-D" + macro)
}

// flaky returns PoCL with a fault that strikes once, in the first launch of the first run.
func flaky(t *testing.T) cltest.Env {
	return quirky(t, "flaky").With("QUIRK_FILE=" + filepath.Join(t.TempDir(), "struck"))
}

func TestKernelThatWritesNothing(t *testing.T) {
	env := cltest.PoCL(t)
	for _, name := range []string{"unwritten/ramp", "shared/host_writes_between_launches"} {
		t.Run(name, func(t *testing.T) {
			path := record(t, env, name)
			wantCause(t, replay(t, env, outcome.Mismatched, path, "--build-options=-DIDLE"), outcome.Unwritten)
			wantCause(t, replay(t, faulty(env, "IDLE"), outcome.Mismatched, path), outcome.Unwritten)
		})
	}
}

func TestDriverThatWritesTooLittle(t *testing.T) {
	home := cltest.PoCL(t)
	for _, c := range []struct {
		name, macro string
		home, away  outcome.Verdict
	}{
		{"ramp", "HALF", outcome.Unchecked, outcome.Mismatched},
		{"noise", "EVEN", outcome.Unchecked, outcome.Mismatched},
		{"waves", "HALF", outcome.Unchecked, outcome.Mismatched},
		{"image", "HALF", outcome.Unchecked, outcome.Mismatched},
		{"second_hand", "HALF", outcome.Unchecked, outcome.Mismatched},
		{"two_outputs", "IDLE", outcome.Unchecked, outcome.Mismatched},
		{"noise", "ALL_BUT_ONE", outcome.Unchecked, ""},
		{"step_up", "HALF", outcome.Unchecked, ""},
		{"shared", "HALF", outcome.Unchecked, ""},
	} {
		t.Run(c.name+"/"+c.macro, func(t *testing.T) {
			path := record(t, home, "unwritten/"+c.name)
			replay(t, faulty(home, c.macro), c.home, path)
			if c.away != "" {
				wantCause(t, replay(t, faulty(cltest.PoCL7(t), c.macro), c.away, path), outcome.Unwritten)
			}
		})
	}
}

func TestAlteredKernelThatWritesTooLittle(t *testing.T) {
	env := cltest.PoCL(t)
	r := replay(t, env, outcome.Mismatched, record(t, env, "unwritten/noise"), "--build-options=-DALL_BUT_ONE")
	wantCause(t, r, outcome.Unwritten)
}

func TestDriverThatSkipsWorkOnce(t *testing.T) {
	path := record(t, cltest.PoCL(t), "unwritten/guard_threads")
	wantCause(t, replay(t, flaky(t), outcome.Mismatched, path), outcome.Unwritten)
}

func TestFurtherRunsEraseNoFault(t *testing.T) {
	env := cltest.PoCL(t)
	replay(t, flaky(t), outcome.Mismatched, record(t, env, "races/halves"))
	replay(t, flaky(t), outcome.Mismatched, record(t, env, "results/integers_then_two_types", "even"), "--build-options=-DERROR=1e-6f")
	wantCause(t, replay(t, quirky(t, "drowsy"), outcome.Mismatched, record(t, env, "unwritten/ramp"), "--repeat=3"), outcome.Nondeterministic)
}

func TestOneDriverIsNoSecondOpinion(t *testing.T) {
	path := record(t, cltest.PoCL(t), "unwritten/ramp")
	replay(t, quirky(t, "idle").With("POCL_DEVICES=pthread basic"), outcome.Mismatched, path, "--device=basic")
}

func TestOneRowIsNoMatch(t *testing.T) {
	replay(t, quirky(t, "one_row"), outcome.Unchecked, record(t, cltest.PoCL(t), "unwritten/grid"))
}

// A wait of the replay's own would hide a driver's faults in the order of commands.
func TestGlanceAddsNoCall(t *testing.T) {
	env, again := cltest.PoCL(t), filepath.Join(t.TempDir(), "again.cltape")
	replay(t, env, outcome.Match, record(t, env, "unwritten/cleared_sum"), "-o", again)
	f := cltest.Open(t, again)
	if waits, reads := cltest.Calls(t, f, "clFinish"), cltest.Calls(t, f, "clEnqueueReadBuffer"); len(waits) != 0 || len(reads) != 1 {
		t.Errorf("the replay made %d waits and %d reads, and the program one read", len(waits), len(reads))
	}
}

func TestRecordedDeviceSettlesWhatIsWritten(t *testing.T) {
	home := cltest.Intel(t)
	both := cltest.Together(t, cltest.PoCL7(t), home)
	for name, macro := range map[string]string{"noise": "ALL_BUT_ONE", "zeros": "IDLE"} {
		r := replay(t, faulty(both, macro), outcome.Mismatched, record(t, home, "unwritten/"+name), "--device=portable")
		wantCause(t, r, outcome.Unwritten)
	}
	replay(t, both, outcome.Match, record(t, home, "unwritten/oversize"), "--device=portable")
}

func TestZerosInNewMemoryNeedProof(t *testing.T) {
	env := cltest.PoCL(t)
	for _, name := range []string{"zeros", "cleared_sum", "cleared_late"} {
		t.Run(name, func(t *testing.T) {
			path := record(t, env, "unwritten/"+name)
			replay(t, env, outcome.Match, path)
			wantText(t, replay(t, faulty(env, "IDLE"), outcome.Unchecked, path).Remarks, "kernel zeros")
			wantCause(t, replay(t, env, outcome.Mismatched, path, "--build-options=-DIDLE"), outcome.Unwritten)
		})
	}
}

func TestSecondQueueCastsNoDoubt(t *testing.T) {
	env := cltest.PoCL(t)
	replay(t, env, outcome.Match, record(t, env, "unwritten/zeros_taken_for_granted"))
}

func TestTraceOfAReplayHasNoGarbage(t *testing.T) {
	env := cltest.PoCL(t)
	again := func(name string) string {
		path := filepath.Join(t.TempDir(), "again.cltape")
		replay(t, env, outcome.Match, record(t, env, "unwritten/"+name), "-o", path)
		return path
	}
	replay(t, faulty(env, "ALL_BUT_ONE"), outcome.Mismatched, again("noise"))
	replay(t, faulty(env, "IDLE"), outcome.Unchecked, again("zeros"))
}

func TestGarbageIsCountedAndNotBlamed(t *testing.T) {
	// This makes the C library's fresh memory nonzero.
	home, away := cltest.PoCL(t).With("MALLOC_PERTURB_=51"), cltest.PoCL7(t)
	for name, verdict := range map[string]outcome.Verdict{
		"oversize": outcome.Match, "guard_threads": outcome.Match, "padded_structs": outcome.Match, "heap_junk": outcome.Match,
		"compacted": outcome.Match, "limit_in_buffer": outcome.Match, "padded_in_place": outcome.Match, "earlier_result": outcome.Match,
		"never_written": outcome.Unchecked, "from_garbage": outcome.Unchecked, "second_hand_garbage": outcome.Unchecked,
		"borders": outcome.Unchecked, "named_limit": outcome.Unchecked,
	} {
		t.Run(name, func(t *testing.T) {
			path := record(t, home, "unwritten/"+name)
			if r := replay(t, home, verdict, path); r.UncheckedBytes < 200 {
				t.Errorf("only %d bytes are unchecked", r.UncheckedBytes)
			}
			if name != "from_garbage" {
				away.Cltape(t, "replay", path).Want(t, 0)
			}
		})
	}
}
