package replay_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/replay/outcome"
)

// extract runs `cltape extract`, whose own replay of the result must give the verdict.
func extract(t *testing.T, env cltest.Env, want outcome.Verdict, args ...string) *outcome.Extract {
	t.Helper()
	var r outcome.Extract
	ran := env.Cltape(t, append([]string{"extract", "--json", "-o", filepath.Join(t.TempDir(), "cut é")}, args...)...).Want(t, 0)
	if ran.JSON(t, &r); r.Verdict != want {
		t.Fatalf("extract %q: want %s\n%s", args, want, ran.Stdout)
	}
	return &r
}

// reproducer extracts a C program, builds it somewhere else, and returns its path.
func reproducer(t *testing.T, env cltest.Env, args ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "moved")
	if err := os.Rename(extract(t, env, outcome.Match, append(args, "--format", "c")...).Output, dir); err != nil {
		t.Fatal(err)
	}
	env.Run(t, "make", "-C", dir, "CFLAGS=-Wall -Wextra -Werror").Want(t, 0)
	return filepath.Join(dir, "reproducer")
}

// edit replaces some text in the one file that a pattern matches.
func edit(t *testing.T, pattern, old, new string) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) != 1 {
		t.Fatalf("%s matches %q", pattern, paths)
	}
	text := readFile(t, paths[0])
	if !bytes.Contains(text, []byte(old)) {
		t.Fatalf("%s lacks %q", paths[0], old)
	}
	if err := os.WriteFile(paths[0], bytes.Replace(text, []byte(old), []byte(new), 1), 0o600); err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func sourcesOf(t *testing.T, path string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "src")
	cltest.Env(nil).Cltape(t, "sources", path, "-o", dir).Want(t, 0)
	return dir
}

func example(t *testing.T, env cltest.Env, name string, args ...string) string {
	t.Helper()
	path, _ := env.Record(t, append([]string{"--", cltest.Compile(t, "../examples/"+name+".c")}, args...)...)
	return path
}

// All of a scenario's launches go into one extract, which so must carry what happened between them.
func TestExtractScenarios(t *testing.T) {
	pocl, pocl7 := cltest.PoCL, cltest.PoCL7
	for _, s := range []struct {
		name string
		home runtime
		inC  bool // it has something that no other gives the C program
	}{
		{"memory/write_through_map", pocl, false},
		{"memory/reads_feed_write", pocl, false},
		{"memory/rectangles_and_fills", pocl, true},
		{"memory/sampled_image", pocl, true},
		{"memory/hidden_from_host", pocl, false},
		{"order/blocked_until_other_thread", pocl, false},
		{"order/out_of_order_queue", pocl, false},
		{"order/second_device", twoDevices, false},
		{"programs/compiled_and_linked", pocl, true},
		{"programs/binary_of_own_making", pocl, false},
		{"programs/header_on_disk", pocl, true},
		{"shared/coarse_with_pointers", pocl, true},
		{"shared/buffer_on_svm", pocl, true},
		{"shared/host_writes_between_launches", pocl, false},
		{"shared/host_writes_before_gate_opens", pocl, false},
		{"shared/usm_inside_arguments", pocl7, true},
		{"shared/usm_inside_arguments", cltest.Intel, true},
	} {
		t.Run(s.name, func(t *testing.T) {
			env := s.home(t)
			path := record(t, env, s.name)
			cut := extract(t, env, outcome.Match, path, "--launch", "0:").Output
			replay(t, env, outcome.Mismatched, cut, "--build-options=-DSKEW=1", "--once")
			if !s.inC {
				return
			}
			program := reproducer(t, env, path, "--launch", "0:")
			pocl(t).Run(t, program).Want(t, 0, "PASSED", " ms")
			env.Run(t, program, "-b", "-DSKEW=1").Want(t, 1, "FAILED")
		})
	}
}

func TestExtractFirstMiddleAndLast(t *testing.T) {
	env := cltest.PoCL(t)
	path := example(t, env, "matmul")
	for _, launch := range []string{"0", "4", "9"} {
		t.Run(launch, func(t *testing.T) {
			cut, program := extract(t, env, outcome.Match, path, "--launch", launch).Output, reproducer(t, env, path, "--launch", launch)
			replay(t, env, outcome.Match, cut)
			env.Run(t, program).Want(t, 0, "PASSED", "Launch "+launch)
			// The later launches found their results in place, so this must not pass by writing nothing.
			dir := sourcesOf(t, cut)
			for _, pattern := range []string{dir + "/*.cl", filepath.Dir(program) + "/kernels/*.cl"} {
				edit(t, pattern, "  c[y * n + x] = sum;", "")
				edit(t, pattern, "  c[y * n + x] = sum;", "")
			}
			replay(t, env, outcome.Mismatched, cut, "--source-dir", dir)
			env.Run(t, program).Want(t, 1, "FAILED")
		})
	}
}

func TestExtractHoldsOnlyWhatItCanReach(t *testing.T) {
	env := cltest.PoCL(t)
	for _, megabytes := range []string{"1", "20"} {
		r := extract(t, env, outcome.Match, record(t, env, "extract/long_run", megabytes), "--kernel", "mix_in")
		const reached = 64 << 10
		if size := len(readFile(t, r.Output)); r.InputBytes != reached || size > 2*reached+10<<10 {
			t.Errorf("after %s MiB, the extract has %d bytes, for %d of input", megabytes, size, r.InputBytes)
		}
		for _, name := range []string{"info", "dump"} {
			if text := env.Cltape(t, name, r.Output).Want(t, 0).Stdout; strings.Contains(text, "secret") || strings.Contains(text, "long_run") {
				t.Errorf("the extract tells of the rest:\n%s", text)
			}
		}
		if files, _ := os.ReadDir(sourcesOf(t, r.Output)); len(files) != 1 {
			t.Errorf("the extract has the sources %v", files)
		}
	}
}

func TestPlantedOverrunShowsOnOclgrind(t *testing.T) {
	env := cltest.PoCL(t)
	cut := extract(t, env, outcome.Match, record(t, env, "extract/uses_groups"), "--launch", "0").Output
	dir := sourcesOf(t, cut)
	if ran := cltest.Oclgrind(t).Cltape(t, "replay", cut, "--source-dir", dir).Want(t, 0, "Verdict: match", "none of"); strings.Contains(ran.Stderr, "Invalid") {
		t.Fatal(ran.Stderr)
	}
	edit(t, dir+"/*.cl", "  a[get_global_id(0)] =", "  a[get_global_id(0) + 1] =")
	cltest.Oclgrind(t).Cltape(t, "replay", cut, "--source-dir", dir).Want(t, 1, "Invalid write of size 4", "a[get_global_id(0) + 1]")
}

func TestReproducerJudgesFloatsAsReplayDoes(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "extract/floats")
	cut, program := extract(t, env, outcome.Match, path, "--launch", "0").Output, reproducer(t, env, path, "--launch", "0")
	env.Run(t, program, "-e").Want(t, 0)
	env.Run(t, program, "-b", "-DERROR=1e-5").Want(t, 0)
	replay(t, env, outcome.Match, cut, "--build-options=-DERROR=1e-5")
	env.Run(t, program, "-b", "-DERROR=1e-5", "-e").Want(t, 1)
	env.Run(t, program, "-b", "-DERROR=1e-3").Want(t, 1, "a_0: 63 of 64", "b_1: at index 0,", "b_1: 16 of")
	replay(t, env, outcome.Mismatched, cut, "--build-options=-DERROR=1e-3", "--once")
	env.Run(t, program, "-d", "no such device").Want(t, 2, "no OpenCL device fits")
}

func TestExtractOfZerosCatchesAnIdleKernel(t *testing.T) {
	env := cltest.PoCL(t)
	one := filepath.Join(t.TempDir(), "one.cltape")
	extract(t, env, outcome.Match, record(t, env, "unwritten/zeros"), "--kernel=zeros", "-o", one)
	replay(t, env, outcome.Mismatched, one, "--build-options=-DIDLE", "--once")
}

func TestReproducerKeepsIntegersExactBesideFloats(t *testing.T) {
	env := cltest.PoCL(t)
	program := reproducer(t, env, record(t, env, "results/two_types", "even"), "--launch=0:1")
	env.Run(t, program, "-b", "-DERROR=1e-6f").Want(t, 0)
	env.Run(t, program, "-b", "-DFLIP").Want(t, 1, "at index 7")
}

func TestExtractSaysWhatItCannotKeep(t *testing.T) {
	env, intel := cltest.PoCL(t), cltest.Intel(t)
	wantText(t, extract(t, intel, outcome.Mismatched, record(t, intel, "extract/global_state"), "--launch", "1").Remarks, "program-scope")
	// The search for stale results hangs this kernel, and is given up.
	wantText(t, extract(t, env, outcome.Match, record(t, env, "extract/list_walk"), "--launch", "0").Remarks, "stay as they were")
}

func TestLaunchThatCrashesIsExtracted(t *testing.T) {
	env := cltest.PoCL(t)
	for _, name := range []string{"crashes", "crashes_when_let_go"} {
		path := filepath.Join(t.TempDir(), "crashed.cltape")
		env.Cltape(t, append([]string{"record", "-o", path, "--"}, scenario(t, "extract/"+name)...)...).Want(t, 139)
		r := extract(t, env, outcome.Unchecked, path, "--launch", "0")
		wantText(t, r.Remarks, "brings the driver down")
		for _, path := range []string{path, r.Output} {
			env.Cltape(t, "replay", path).Want(t, 2, "crashed", "kernel wild")
		}
	}
}

func TestExtractRefusals(t *testing.T) {
	env, out := cltest.PoCL(t), filepath.Join(t.TempDir(), "out")
	path := record(t, env, "extract/repeated")
	for _, c := range [][]string{
		{"numbered 0 to 1", "--launch", "2"}, {"numbered 0 to 1", "--launch", "1:5"}, {"names no launches", "--launch", "1:0"},
		{"it has triple", "--kernel", "Triple"}, {"--launch or --kernel"}, {"use trace or c", "--launch", "0", "--format", "py"},
		{"is the input", "--launch", "0", "-o", path}, {"exists", "--launch", "0", "--format", "c", "-o", filepath.Dir(path)},
	} {
		env.Cltape(t, append([]string{"extract", path, "-o", out}, c[1:]...)...).Want(t, 2, c[0])
	}
	path, _ = env.Record(t, append([]string{"--no-data", "--"}, scenario(t, "extract/repeated")...)...)
	env.Cltape(t, "extract", path, "--launch", "0", "--format", "c", "-o", out).Want(t, 2, "--no-data")
	if left, _ := os.ReadDir(filepath.Dir(out)); len(left) > 0 {
		t.Errorf("failures left %v", left)
	}
}

func TestEditedSources(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "programs/header_on_disk")
	dir := sourcesOf(t, path)
	env.Cltape(t, "sources", path, "-o", dir).Want(t, 2, "exists")
	env.Cltape(t, "replay", path, "--source-dir", t.TempDir()).Want(t, 2, "cltape sources")

	headers, _ := filepath.Glob(dir + "/*.h")
	edit(t, headers[0], "", "\ufeff// Saved by another editor.\r\n")
	wantText(t, replay(t, env, outcome.Match, path, "--source-dir", dir).Remarks, filepath.Base(headers[0])+" replaces")
	edit(t, headers[0], "\r\n", "\n#undef SKEW\n#define SKEW 1\n")
	replay(t, env, outcome.Mismatched, path, "--source-dir", dir)
	edit(t, headers[0], "#undef", "#error planted\n#undef")
	env.Cltape(t, "replay", path, "--source-dir", dir).Want(t, 2, "does not build", "planted")
}

func TestWriteBuffer(t *testing.T) {
	env, dir := cltest.PoCL(t), t.TempDir()
	path := record(t, env, "extract/repeated")
	words := func(args ...string) string {
		values := make([]uint32, 3)
		binary.Decode([]byte(env.Cltape(t, append([]string{"buffer", path, "-o", "-"}, args...)...).Want(t, 0).Stdout), binary.LittleEndian, values)
		return fmt.Sprint(values)
	}
	var out outcome.Buffer
	env.Cltape(t, "buffer", path, "--launch", "0", "--arg", "out", "--shape", "2,4", "-o", dir+"/out.npy", "--json").Want(t, 0).JSON(t, &out)
	for want, args := range map[string][]string{
		"[7 8 9]": {"--launch", "0", "--arg", "1", "--before"},
		"[3 6 9]": {"--launch", "1", "--id", strings.TrimPrefix(out.Name, "buffer "), "--before"},
		"[1 2 3]": {"--kernel", "triple", "--arg", "in"},
	} {
		if got := words(args...); got != want {
			t.Errorf("%q gives %s, want %s", args, got, want)
		}
	}
	env.Cltape(t, "buffer", record(t, env, "extract/floats"), "--launch", "0", "--arg", "a", "-o", dir+"/a.npy").Want(t, 0)
	const python = "/usr/bin/python3"
	if env.Command(t, python, "-c", "import numpy").Run() != nil {
		cltest.Missing(t, "the package python3-numpy")
	}
	env.Run(t, python, "-c", "import numpy, sys\nfor a in map(numpy.load, sys.argv[1:]): print(a.dtype, a.shape, a[1])", dir+"/out.npy", dir+"/a.npy").
		Want(t, 0, "uint32 (2, 4) [15 18 21 24]", "float32 (16, 4) [0.1 0.1 0.2 0.3]")
	env.Cltape(t, "buffer", path, "--launch", "0", "-o", dir+"/x").Want(t, 2, "0 (uint* in), 1 (uint* out)")
	env.Cltape(t, "buffer", path, "--launch", "0", "--arg", "0", "--shape", "1024,1024", "-o", dir+"/x").Want(t, 2, "too few")
}
