package replay_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

type runtime = func(testing.TB) cltest.Env

// faithful checks that a trace replays to a match, and that changed kernels do not.
func faithful(t *testing.T, env cltest.Env, path string) *outcome.Result {
	t.Helper()
	replay(t, env, outcome.Mismatched, path, "--build-options=-DSKEW=1", "--once")
	return replay(t, env, outcome.Match, path)
}

// TestScenarios replays each behaviour where it was recorded, on another driver, and from the trace of a replay.
func TestScenarios(t *testing.T) {
	pocl, pocl7, intel, rusticl := cltest.PoCL, cltest.PoCL7, cltest.Intel, cltest.Rusticl
	for _, s := range []struct {
		name       string
		home, away runtime
		adaptation string // that it needs away
	}{
		{"memory/write_through_map", pocl, rusticl, ""},
		{"memory/reads_feed_write", pocl, intel, ""},
		{"memory/source_filled_late", pocl, rusticl, ""},
		{"memory/reads_share_destination", pocl, rusticl, ""},
		{"memory/pinned_staging", pocl, intel, ""},
		{"memory/map_feeds_write", pocl, intel, ""},
		{"memory/unmap_held_back", intel, pocl7, ""},
		{"memory/large_uploads", pocl, intel, ""},
		{"memory/large_blocking_uploads", pocl, nil, ""},
		{"memory/images_on_buffers", intel, nil, ""},
		{"memory/rectangles_and_fills", pocl, intel, "hints to migrate"},
		{"memory/images_of_every_type", pocl, intel, ""},
		{"memory/sampled_image", pocl, intel, ""},
		{"memory/hidden_from_host", pocl, rusticl, ""},
		{"order/blocked_until_other_thread", pocl, rusticl, ""},
		{"order/many_threads", pocl, intel, ""},
		{"order/out_of_order_queue", pocl, rusticl, "queues lack CL_QUEUE_OUT_OF_ORDER"},
		{"order/learnt_without_waiting", pocl, intel, ""},
		{"order/driven_by_callbacks", intel, pocl, ""},
		{"order/second_device", twoDevices, pocl, "2 devices runs on one"},
		{"order/sub_device", pocl7, rusticl, "sub-devices are replaced"},
		{"order/long_series", pocl, intel, ""},
		{"order/long_series_with_events", pocl, intel, ""},
		{"order/refused_calls", pocl, intel, ""},
		{"order/released_and_brought_back", pocl, rusticl, ""},
		{"order/failed_user_event", intel, pocl7, ""},
		{"programs/compiled_and_linked", pocl, intel, ""},
		{"programs/binary_of_own_making", pocl, rusticl, "replaced by the source"},
		{"programs/header_on_disk", pocl, intel, "included files"},
		{"programs/rebuilt_after_failure", pocl, intel, ""},
		{"programs/cloned_kernel", pocl, cltest.Oclgrind, ""},
		{"programs/command_buffer", pocl, intel, "unrolled"},
		{"programs/command_buffer", pocl7, pocl, "unrolled"},
		{"programs/pipe_and_device_queue", intel, nil, ""},
		{"shared/coarse_with_pointers", pocl, intel, ""},
		{"shared/buffer_on_svm", pocl, intel, ""},
		{"shared/host_writes_between_launches", pocl, intel, ""},
		{"shared/host_writes_before_gate_opens", pocl, intel, ""},
		{"shared/freed_behind_gate", pocl7, intel, ""},
		{"shared/host_writes_beside_kernel", pocl, nil, ""},
		{"shared/host_writes_between_bytes", pocl, nil, ""},
		{"shared/half_overwritten_pointers", pocl, nil, ""},
		{"shared/refused_ranges", pocl7, nil, ""},
		{"shared/usm_inside_arguments", pocl7, pocl, "USM is carried on SVM"},
	} {
		t.Run(s.name, func(t *testing.T) {
			home := s.home(t)
			path, again := record(t, home, s.name), filepath.Join(t.TempDir(), "again.cltape")
			first := faithful(t, home, path)
			if s.away == nil {
				return
			}
			away := replay(t, s.away(t), outcome.Match, path, "-o", again)
			wantText(t, away.Adaptations, s.adaptation)
			if second := replay(t, home, outcome.Match, again); second.Launches < first.Launches {
				t.Errorf("the trace of the replay has %d launches of %d", second.Launches, first.Launches)
			}
		})
	}
}

func TestKilledProgramReplaysUpToThere(t *testing.T) {
	env, path := cltest.PoCL(t), filepath.Join(t.TempDir(), "killed.cltape")
	env.Cltape(t, append([]string{"record", "-o", path, "--"}, scenario(t, "order/killed_while_waiting")...)...).Want(t, 137)
	faithful(t, env, path)
}

func TestTrackedPagesHideNoFault(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "shared/few_pages_of_many")
	replay(t, env, outcome.Match, path)
	for _, fault := range []string{"-DSTRAY=10", "-DLAZY=10"} {
		if r := replay(t, env, outcome.Mismatched, path, "--build-options="+fault); r.MismatchCount != 1 || r.Mismatches[0].Launch != 10 {
			t.Errorf("%s gives the mismatches %+v", fault, r.Mismatches)
		}
	}
}

func TestSpecializedIL(t *testing.T) {
	if _, err := exec.LookPath("spirv-as"); err != nil {
		cltest.Missing(t, "the package spirv-tools")
	}
	env, il := cltest.Intel(t), filepath.Join(t.TempDir(), "add.spv")
	env.Run(t, "spirv-as", "--target-env", "spv1.2", "-o", il, "testdata/add_constant.spvasm").Want(t, 0)
	path := record(t, env, "programs/specialized_il", il)
	faithful(t, env, path)
	// This driver has no argument info for SPIR-V, so the type of the first result comes from the module.
	zeroed := rewrite(t, cltest.Open(t, path), callsOf(api.ClSetProgramSpecializationConstant, func(c *trace.Call) { clear(c.Arg("spec_value").Data) }))
	if m := replay(t, env, outcome.Mismatched, zeroed, "--once").Mismatches[0]; m.Type != "uint" || m.Actual != "1" || m.Expected != "43" {
		t.Errorf("the mismatch is %+v", m)
	}
	cltest.PoCL(t).Cltape(t, "replay", path).Want(t, 2, "SPIR-V")
}

func TestBinaryWithoutSourceStaysWithItsVendor(t *testing.T) {
	env, cache := cltest.PoCL(t), filepath.Join(t.TempDir(), "cache")
	env.Run(t, scenario(t, "programs/binary_cache", cache)...).Want(t, 0)
	path := record(t, env, "programs/binary_cache", cache)
	replay(t, env, outcome.Match, path)
	cltest.Rusticl(t).Cltape(t, "replay", path).Want(t, 2, "--portable")
}

func TestRefusalGivesEveryReason(t *testing.T) {
	path := record(t, cltest.Intel(t), "programs/pipe_and_device_queue")
	cltest.PoCL(t).Cltape(t, "replay", path).Want(t, 2, "cannot be replayed", "pipes", "device queues")
	env := cltest.PoCL(t)
	cltest.Rusticl(t).Cltape(t, "replay", record(t, env, "shared/buffer_on_svm")).Want(t, 2, "SVM")
	env.Cltape(t, "replay", record(t, env, "results/native_kernel")).Want(t, 2, "native kernels")
	path, _ = env.Record(t, append([]string{"--no-data", "--"}, scenario(t, "results/integers")...)...)
	env.Cltape(t, "replay", path).Want(t, 2, "--no-data")
}

func TestFineGrainedMemoryOnCoarseGrained(t *testing.T) {
	home, away := cltest.PoCL7(t), quirky(t, "coarse")
	for _, name := range []string{"host_writes_between_launches", "host_writes_before_gate_opens", "usm_inside_arguments"} {
		t.Run(name, func(t *testing.T) {
			wantText(t, faithful(t, away, record(t, home, "shared/"+name)).Adaptations, "carried on coarse-grained")
		})
	}
}

func TestStatusThatDiffersEitherWay(t *testing.T) {
	plain, refusing := cltest.PoCL(t), quirky(t, "refuse")
	refused := record(t, refusing, "order/launch_may_fail")
	replay(t, refusing, outcome.Match, refused)
	for _, r := range []*outcome.Result{replay(t, plain, outcome.Mismatched, refused),
		replay(t, refusing, outcome.Mismatched, record(t, plain, "order/launch_may_fail"))} {
		if m := r.Mismatches[0]; m.Cause != outcome.Status || m.Kernel != "mix_in" || m.Expected == m.Actual {
			t.Errorf("the mismatch is %+v", m)
		}
	}
}
