package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace/stats"
)

func reportOf(t *testing.T, args ...string) (r stats.Report) {
	t.Helper()
	cltest.Env(nil).Cltape(t, append([]string{"report", "--json"}, args...)...).Want(t, 0).JSON(t, &r)
	return r
}

func kernelTotals(r stats.Report) map[string]int64 {
	totals := map[string]int64{}
	for _, k := range r.Kernels {
		totals[k.Name] += k.Total
	}
	return totals
}

func TestReportAgreesWithTheProgramAndTheClocks(t *testing.T) {
	program := cltest.Compile(t, "testdata/profile.c")
	for name, runtime := range map[string]func(testing.TB) cltest.Env{"pocl": cltest.PoCL, "intel": cltest.Intel} {
		t.Run(name, func(t *testing.T) {
			path, result := runtime(t).Record(t, "--", program, "measured")
			own := map[string][]int64{}
			for line := range strings.Lines(result.Stdout) {
				words := strings.Fields(line)
				ns, _ := strconv.ParseInt(words[1], 10, 64)
				own[words[0]] = append(own[words[0]], ns)
			}
			r := reportOf(t, path, "--clocks")
			if len(r.Kernels) != 3 || len(r.Notes) > 0 {
				t.Fatalf("%+v", r)
			}
			for _, k := range r.Kernels {
				times, total := slices.Sorted(slices.Values(own[k.Name])), int64(0)
				for _, ns := range times {
					total += ns
				}
				want := stats.Times{Total: total, Min: times[0], Median: times[149], P99: times[296], Max: times[299], Mean: total / 300,
					Spread: times[224] - times[74]}
				if k.Times != want || k.Launches != 300 || k.MaxWorkGroup == 0 {
					t.Errorf("got %+v, want %+v", k, want)
				}
			}
			if c := r.Devices[0].Clock; c.Checked != 960 || c.Awaited < 300 || c.Early+c.Late > 0 {
				t.Errorf("clock: %+v", c)
			}
			wantExportsToAgree(t, r, path)
		})
	}
}

// Two runs on a shared CPU differ by more than sampling does, so this checks what is the same in any run.
// The sampler's own test compares totals.
func TestSampledRecording(t *testing.T) {
	const rounds = 5000
	path, _ := cltest.PoCL(t).Record(t, "--timing", "sampled", "--", cltest.Compile(t, "testdata/profile.c"), "mix", fmt.Sprint(rounds))
	r := reportOf(t, path)
	for _, k := range r.Kernels {
		if k.Name == "lengthy" && (k.Timed != k.Launches || k.Estimated) {
			t.Errorf("a long kernel was sampled: %+v", k)
		}
		if weights := k.Total / k.Mean; math.Abs(float64(weights-k.Launches)) > rounds/100 || k.Estimated != (k.Timed < k.Launches) {
			t.Errorf("the timed launches stand for %d: %+v", weights, k)
		}
	}
	if len(r.Kernels) != 3 {
		t.Errorf("%+v", r)
	}
}

func TestFourRanks(t *testing.T) {
	if _, err := exec.LookPath("mpirun.openmpi"); err != nil {
		cltest.Missing(t, "the package openmpi-bin")
	}
	dir := t.TempDir()
	env := cltest.PoCL(t).With("OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	env.Run(t, "mpirun.openmpi", "--oversubscribe", "-n", "4", cltest.Binary(t), "record", "-o", filepath.Join(dir, "run-%r.cltape"),
		"--", cltest.Compile(t, "testdata/profile.c"), "ranks").Want(t, 0)
	paths, _ := filepath.Glob(filepath.Join(dir, "run-[0-3].cltape"))

	r := reportOf(t, paths...)
	if len(r.Processes) != 4 || r.Kernels[0].Launches != 40 || r.Imbalance[0].Slowest != "profile rank 3" || r.Imbalance[0].Excess < 1 {
		t.Fatalf("%+v", r)
	}
	for i, p := range r.Processes {
		if since := cltest.Open(t, paths[i]).Header.Start.Sub(cltest.Open(t, paths[0]).Header.Start); p.Start-r.Processes[0].Start != int64(since) {
			t.Errorf("%+v began %v after rank 0", p, since)
		}
	}
	env.Cltape(t, append([]string{"report", "--by", "rank"}, paths...)...).Want(t, 0, "Imbalance", "profile rank 2  lengthy")
	wantExportsToAgree(t, r, paths...)
}

func TestReportExplainsMissingTimes(t *testing.T) {
	program := cltest.Compile(t, "testdata/profile.c")
	for note, c := range map[string]struct {
		runtime func(testing.TB) cltest.Env
		record  []string
	}{
		"launched no kernel":   {cltest.PoCL, []string{"--", program, "idle"}},
		"--timing off":         {cltest.PoCL, []string{"--timing", "off", "--", program, "mix", "2"}},
		"--timing-from":        {cltest.PoCL, []string{"--timing-from", "1h", "--", program, "mix", "2"}},
		"are not measurements": {cltest.Rusticl, []string{"--", program, "mix", "200"}},
	} {
		t.Run(note, func(t *testing.T) {
			env := c.runtime(t)
			path, _ := env.Record(t, c.record...)
			env.Cltape(t, "report", path).Want(t, 0, note)
			if r := reportOf(t, path); r.Processes[0].KernelTime != 0 {
				t.Errorf("%+v", r)
			}
		})
	}
}

func TestReportAndExportRefuseBadInput(t *testing.T) {
	env := cltest.PoCL(t)
	path, _ := env.Record(t, "--", cltest.Compile(t, "testdata/profile.c"), "mix", "2")
	out := filepath.Join(t.TempDir(), "out")
	for message, args := range map[string][]string{
		"use size, device":      {"report", path, "--by", "colour"},
		"--to must be after":    {"report", path, "--from", "2s", "--to", "1s"},
		"not a valid pattern":   {"report", path, "--kernel", "["},
		"the same recording":    {"report", path, path},
		"with -o":               {"export", path, "--format", "pprof"},
		"choose --format":       {"export", path, "-o", out},
		"is unknown; use pprof": {"export", path, "--format", "svg", "-o", out},
		"is the input":          {"export", path, "--format", "chrome", "-o", path},
	} {
		env.Cltape(t, args...).Want(t, 2, message)
	}
	env.Cltape(t, "report", path, "--kernel", "absent").Want(t, 0, "no launch was selected")

	whole, err := os.ReadFile(path)
	if err != nil || os.WriteFile(path, whole[:len(whole)-100], 0o600) != nil {
		t.Fatal("cannot cut the trace")
	}
	env.Cltape(t, "report", path, "--csv").Want(t, 0, "kernel,brief", "is incomplete")
	env.Cltape(t, "export", path, "-o", out+".json").Want(t, 0, "is incomplete")
	env.Cltape(t, "export", path, "-o", out+".json", "--json").Want(t, 0, `"format": "chrome"`, "is incomplete")
	if reportOf(t, path).Complete {
		t.Error("the report of a cut trace claims to be complete")
	}
}
