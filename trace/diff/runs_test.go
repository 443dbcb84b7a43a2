package diff_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace/diff"
)

func TestRuns(t *testing.T) {
	pocl, program := cltest.PoCL(t), cltest.Compile(t, "testdata/runs.c")
	for _, want := range []struct {
		scenario, kernel string
		offset, checked  uint64
	}{
		{"polls", "add", 40, 4096},
		{"threads", "add", 40, 4 * 4096},
		{"leftovers", "", 0, 2048},
		{"coarse_pointers", "follow", 40, 4096},
		{"shared_pointers", "follow", 40, 256},
	} {
		t.Run(want.scenario, func(t *testing.T) {
			first, _ := pocl.Record(t, "--", program, want.scenario, "1", "0")
			against := func(args ...string) *diff.Report {
				path, _ := pocl.Record(t, append([]string{"--", program, want.scenario}, args...)...)
				return compared(t, cltest.Open(t, first), cltest.Open(t, path))
			}
			r := against("1", "2")
			if r.Verdict != diff.Match || r.CheckedBytes != want.checked {
				t.Errorf("two runs give %+v, first %+v", r, r.First)
			}
			if r.Call != nil && want.scenario != "leftovers" {
				t.Errorf("two runs differ in the %s of %+v", r.Call.What, r.Call.Calls[0])
			}
			if r = against("2", "2"); r.Verdict != diff.Mismatch || r.First.Offset != want.offset {
				t.Fatalf("another result gives %+v, first %+v", r, r.First)
			}
			if want.kernel != "" && (r.First.Sources[1].After.Kernel != want.kernel || r.Call.What != "argument 1") {
				t.Errorf("the difference is after %+v, in the %s", r.First.Sources[1].After, r.Call.What)
			}
		})
	}
}

func TestReplays(t *testing.T) {
	pocl, program := cltest.PoCL(t), cltest.Compile(t, "testdata/runs.c")
	recorded, _ := pocl.Record(t, "--", program, "polls", "1")
	for _, flag := range []string{"--checkpoints=false", "--checkpoints"} {
		same, skewed := filepath.Join(t.TempDir(), "same.cltape"), filepath.Join(t.TempDir(), "skewed.cltape")
		pocl.Cltape(t, "replay", recorded, flag, "-o", same).Want(t, 0)
		pocl.Cltape(t, "replay", recorded, flag, "-o", skewed, "--build-options=-DSKEW=1").Want(t, 1)
		pocl.Cltape(t, "diff", recorded, same).Want(t, 0, "Launches: no difference", "Results: match (4.00 KiB compared)")
		pocl.Cltape(t, "diff", skewed, recorded).Want(t, 1, "clEnqueueReadBuffer, after launch 1 of add", "from offset 40", "(int 32,", "(int 31,")
	}
}

func TestHalfWrittenBufferAgainstItsReplay(t *testing.T) {
	// This makes the C library fill what it allocates, so that the leftovers are the same everywhere.
	pocl := cltest.PoCL(t).With("MALLOC_PERTURB_=85")
	recorded, _ := pocl.Record(t, "--", cltest.Compile(t, "testdata/runs.c"), "half_written", "1")
	same, skewed := filepath.Join(t.TempDir(), "same.cltape"), filepath.Join(t.TempDir(), "skewed.cltape")
	pocl.Cltape(t, "replay", recorded, "-o", same).Want(t, 0)
	pocl.Cltape(t, "replay", recorded, "-o", skewed, "--build-options=-DSKEW=1").Want(t, 1)
	pocl.Cltape(t, "diff", recorded, same).Want(t, 0, "Results: unchecked (2.00 KiB compared, 2.00 KiB could", "from offset 2048", "leftovers")
	pocl.Cltape(t, "diff", recorded, skewed).Want(t, 1, "from offset 0")
}

func TestExitStatus(t *testing.T) {
	save := func(data []byte) string {
		path := filepath.Join(t.TempDir(), "a b.cltape")
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	whole := timed(20, 1e6, 0).Bytes(t)
	fast, slow, cut, idle := save(whole), save(timed(20, 1.5e6, 0).Bytes(t)), save(whole[:len(whole)-10]), save(timed(0, 0, 0).Bytes(t))
	var env cltest.Env
	env.Cltape(t, "diff", fast, slow).Want(t, 0, "+50.0%", "slower", "Results: unchecked")
	env.Cltape(t, "diff", fast, slow, "--fail-over", "10%").Want(t, 1, "REGRESSION")
	env.Cltape(t, "diff", fast, slow, "--fail-over", "60").Want(t, 0)
	env.Cltape(t, "diff", slow, fast, "--fail-over", "0", "--json").Want(t, 0, `"trend": "faster"`)
	env.Cltape(t, "diff", fast, slow, "--fail-over", "NaN").Want(t, 2, "percentage")
	env.Cltape(t, "diff", fast, idle, "--fail-over", "5").Want(t, 2, "nothing to judge")
	env.Cltape(t, "diff", fast, cut).Want(t, 2, "incomplete")
}
