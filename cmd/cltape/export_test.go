package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace/stats"
	"github.com/google/pprof/profile"
)

// exported returns the path and the content of an export, whose format the name's extension chooses.
func exported(t *testing.T, name string, traces ...string) (string, []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	cltest.Env(nil).Cltape(t, append([]string{"export", "-o", path}, traces...)...).Want(t, 0)
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, content
}

// wantExportsToAgree checks the totals of the pprof and Chrome exports against a report, and that slices nest.
func wantExportsToAgree(t *testing.T, r stats.Report, traces ...string) {
	t.Helper()
	want, host := kernelTotals(r), int64(0)
	for _, transfer := range r.Transfers {
		want[transfer.Name] = transfer.Total
	}
	for _, call := range r.Calls {
		host += call.Total
	}

	_, content := exported(t, "out.pprof", traces...)
	p, err := profile.ParseData(content)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]int64{}
	for _, s := range p.Sample {
		if host -= s.Value[1]; s.Value[0] != 0 {
			got[s.Location[0].Line[0].Function.Name] += s.Value[0]
		}
	}
	if !maps.Equal(got, want) || host != 0 {
		t.Errorf("pprof has %v, the report %v; their host times differ by %d", got, want, host)
	}

	clear(got)
	_, content = exported(t, "out.json", traces...)
	for _, slices := range chromeTracks(t, content) {
		var open []int64
		for _, s := range slices {
			for len(open) > 0 && open[len(open)-1] <= s.start {
				open = open[:len(open)-1]
			}
			if len(open) > 0 && s.end > open[len(open)-1] {
				t.Fatalf("%+v straddles the end of a slice at %d", s, open[len(open)-1])
			}
			if open = append(open, s.end); s.category != "api" && s.category != "stage" {
				got[s.name] += s.end - s.start
			}
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the timeline has %v, the report %v", got, want)
	}
}

type chromeSlice struct {
	name, category string
	start, end     int64
}

// chromeTracks returns the slices of each track, parents before their children.
func chromeTracks(t *testing.T, content []byte) map[int][]chromeSlice {
	var file struct {
		TraceEvents []struct {
			Ph, Name, Cat string
			Tid           int
			Ts, Dur       float64
		}
	}
	if err := json.Unmarshal(content, &file); err != nil {
		t.Fatal(err)
	}
	tracks := map[int][]chromeSlice{}
	for _, e := range file.TraceEvents {
		if start := int64(math.Round(e.Ts * 1000)); e.Ph == "X" {
			tracks[e.Tid] = append(tracks[e.Tid], chromeSlice{e.Name, e.Cat, start, start + int64(math.Round(e.Dur*1000))})
		}
	}
	for _, track := range tracks {
		slices.SortFunc(track, func(a, b chromeSlice) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	}
	return tracks
}

func TestPprofAttributesDeviceTime(t *testing.T) {
	env := cltest.PoCL(t)
	source, _ := filepath.Abs("testdata/solver.cpp")
	path, _ := env.Record(t, "--stacks", "--", cltest.Compile(t, source, "-O2"))
	totals := kernelTotals(reportOf(t, path))
	recorded, _ := exported(t, "recorded.pprof", path)

	// wantFigures runs pprof, and compares the number that each pattern captures.
	wantFigures := func(args []string, figures map[string]int64) {
		t.Helper()
		out := env.Run(t, append([]string{"go", "tool", "pprof", "-unit=ns", "-nodefraction=0"}, args...)...).Want(t, 0).Stdout
		for pattern, want := range figures {
			if found := regexp.MustCompile("(?m)" + pattern + "$").FindStringSubmatch(out); found == nil || found[1] != strconv.FormatInt(want, 10) {
				t.Errorf("%s is not %d in:\n%s", pattern, want, out)
			}
		}
	}
	const cumulative = ` (\d+)ns +\S+% +`
	wantFigures([]string{"-top", "-cum", recorded}, map[string]int64{
		cumulative + "main":                      totals["relax"] + totals["norm"],
		cumulative + "app::Solver::step":         totals["relax"],
		cumulative + `app::smooth<3> \(inline\)`: totals["relax"],
		cumulative + "app::Solver::check":        totals["norm"],
	})
	wantFigures([]string{"-list", "app::", recorded}, map[string]int64{
		` (\d+)ns .*// in smooth`: totals["relax"], ` (\d+)ns .*// calls smooth`: totals["relax"], ` (\d+)ns .*// in check`: totals["norm"],
	})
	if r := reportOf(t, path, "--by", "caller", "--kernel", "norm"); r.Kernels[0].Caller != "app::Solver::check solver.cpp:21" {
		t.Errorf("%+v", r.Kernels)
	}

	again := filepath.Join(t.TempDir(), "replay.cltape")
	env.Cltape(t, "replay", path, "-o", again).Want(t, 0)
	replayed, _ := exported(t, "replayed.pprof", again)
	wantFigures([]string{"-top", "-diff_base", recorded, replayed}, map[string]int64{
		`^ *(-?\d+)ns .* relax`: kernelTotals(reportOf(t, again))["relax"] - totals["relax"],
	})
}
