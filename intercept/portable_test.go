package intercept_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
)

const lacksSource = "whose source the trace lacks"

// wantSource fails unless a recording has built from source, and has no program without.
func wantSource(t *testing.T, path string, r cltest.Result) {
	t.Helper()
	if cltest.Calls(t, cltest.Open(t, path), "clCreateProgramWithSource") == nil || strings.Contains(r.Stderr, lacksSource) {
		t.Errorf("%q got no source\n%s%s", r.Command, r.Stdout, r.Stderr)
	}
}

func TestPortable(t *testing.T) {
	pocl, program := cltest.PoCL(t), cltest.Compile(t, "testdata/builds.c")
	for scenario, output := range map[string]string{"forgiving_cache": "refused\nbuilt\nloaded\n", "versioned_cache": "built\n"} {
		t.Run(scenario, func(t *testing.T) {
			cache := t.TempDir() + "/cache"
			pocl.Run(t, program, scenario, cache).Want(t, 0, "built")
			_, plain := pocl.Record(t, program, scenario, cache)
			plain.Want(t, 0, lacksSource, "record with --portable")
			for range 2 {
				path, r := pocl.Record(t, "--portable", "--", program, scenario, cache)
				if wantSource(t, path, r); r.Stdout != output+"answer 42\n" {
					t.Errorf("it printed %q", r.Stdout)
				}
			}
			if after := pocl.Run(t, program, scenario, cache); after.Stdout != "loaded\nanswer 42\n" {
				t.Errorf("afterwards it printed %q", after.Stdout)
			}
		})
	}
	t.Run("only_a_binary", func(t *testing.T) {
		file := t.TempDir() + "/binary"
		pocl.Run(t, program, "forgiving_cache", file).Want(t, 0)
		before, _ := os.ReadFile(file)
		_, r := pocl.Record(t, "--portable", "--", program, "only_a_binary", file)
		r.Want(t, 0, lacksSource, "would not do without it")
		if after, _ := os.ReadFile(file); r.Stdout != "loaded\nanswer 42\n" || !bytes.Equal(before, after) {
			t.Errorf("the trial of a refusal had an effect; the program printed %q", r.Stdout)
		}
	})
}

func TestPyOpenCL(t *testing.T) {
	const python, script = "/usr/bin/python3", "testdata/cached.py"
	if cltest.Env(nil).Run(t, "env", python, "-c", "import pyopencl").Status != 0 {
		cltest.Missing(t, "the package python3-pyopencl")
	}
	// Only PyOpenCL's cache is new: the shim's and PoCL's would take long to fill.
	cache := t.TempDir()
	env := cltest.PoCL(t)
	command := []string{"env", "XDG_CACHE_HOME=" + cache, "POCL_CACHE_DIR=" + filepath.Join(cltest.Root(), "build/test/pocl"), python, script}
	entries := func() []string {
		found, _ := filepath.Glob(cache + "/pyopencl/*/*/binary")
		return found
	}
	withSource := func(flags ...string) {
		t.Helper()
		path, r := env.Record(t, slices.Concat(flags, []string{"--"}, command)...)
		wantSource(t, path, r.Want(t, 0, "answer 25.0"))
		cltest.Rusticl(t).Cltape(t, "replay", path).Want(t, 0, "Verdict: match", "included files come from the trace")
	}
	withSource()
	filled := entries()
	withSource("--portable")
	if len(filled) != 1 || !slices.Equal(entries(), filled) {
		t.Errorf("the cache went from %q to %q", filled, entries())
	}
	path, r := env.Record(t, slices.Concat([]string{"--stacks", "--"}, command)...)
	r.Want(t, 0, "answer 25.0", lacksSource)
	if stack := stacksOf(t, path, launch)[0]; !strings.Contains(stack, "Py_BytesMain") {
		t.Errorf("the launch's stack does not reach Python's start:\n%s", stack)
	}
}
