package intercept_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"github.com/ianlancetaylor/demangle"
)

// stacksOf returns the stack of each call of a function, as lines of "function@mark". The mark is the
// comment that ends the frame's line of source, and an inlined function is in brackets.
func stacksOf(t *testing.T, path, function string) (stacks []string) {
	t.Helper()
	known := map[uint32]string{}
	for record := range cltest.Open(t, path).Reader().All() {
		switch r := record.(type) {
		case *trace.Stack:
			for _, f := range r.Frames {
				known[r.ID] += describeFrame(f) + "\n"
			}
		case *trace.Call:
			if r.Func.Name == function && r.Phase != trace.Entered {
				stacks = append(stacks, known[r.Stack])
			}
		}
	}
	return stacks
}

func describeFrame(f trace.Frame) string {
	name := demangle.Filter(f.Function, demangle.NoParams)
	if name == "" && f.Address != 0 {
		name = f.Module + "+offset"
	} else if f.Inlined {
		name = "[" + name + "]"
	}
	if source, err := os.ReadFile(f.File); err == nil && f.Line > 0 && strings.HasSuffix(f.File, ".cpp") {
		if _, mark, found := strings.Cut(strings.Split(string(source), "\n")[f.Line-1], "// "); found {
			name += "@" + mark
		}
	}
	return name
}

func wantStacks(t *testing.T, got []string, beginnings ...string) {
	t.Helper()
	if !slices.EqualFunc(got, beginnings, strings.HasPrefix) {
		t.Errorf("got stacks\n%s\nwant them to begin\n%s", strings.Join(got, "\n"), strings.Join(beginnings, "\n"))
	}
}

const launch = "clEnqueueNDRangeKernel"

func stepFrom(iterations int) string {
	return fmt.Sprintf("[app::Solver::step]@step\napp::iterate<%d>@iterate\n", iterations)
}

func TestStacks(t *testing.T) {
	pocl := cltest.PoCL(t)
	program := cltest.Compile(t, "testdata/stacks.cpp", "-O2", "-fomit-frame-pointer")
	optimised := func(t *testing.T, path string) {
		t.Helper()
		loop := stepFrom(3) + "app::realigned@realigned\noptimised@optimised\nmain\n"
		wantStacks(t, stacksOf(t, path, launch), loop, loop, loop, stepFrom(1)+"worker@worker\n")
		wantStacks(t, stacksOf(t, path, "clFinish"), "optimised@finish\nmain\n")
	}

	t.Run("optimised", func(t *testing.T) {
		path, _ := pocl.Record(t, "--stacks", "--", program, "optimised")
		optimised(t, path)
		if builds := stacksOf(t, path, "clBuildProgram"); !strings.Contains(builds[0], "program_from") {
			t.Errorf("the build's stack is\n%s", builds[0])
		}
	})
	t.Run("as a layer", func(t *testing.T) {
		path := t.TempDir() + "/layer.cltape"
		pocl.With("OPENCL_LAYERS="+shimPath(t), "CLTAPE_STACKS=1", "CLTAPE_OUTPUT="+path).Run(t, program, "optimised").Want(t, 0)
		optimised(t, path)
	})
	t.Run("fibres and generated code", func(t *testing.T) {
		path, _ := pocl.Record(t, "--stacks", "--", program, "foreign")
		wantStacks(t, stacksOf(t, path, launch), slices.Repeat([]string{stepFrom(1) + "on_fibre@fibre\n"}, 6)...)
	})
	t.Run("unloaded libraries", func(t *testing.T) {
		first := cltest.Compile(t, "testdata/plugin.c", "-shared", "-fPIC", "-DNAME=first", "-DFRAME=8")
		other := cltest.Compile(t, "testdata/plugin.c", "-shared", "-fPIC", "-DNAME=other", "-DFRAME=16")
		path, _ := pocl.Record(t, "--stacks", "--", program, "plugins", first, other, first)
		through := func(name string) string { return stepFrom(1) + name + "\nplugins@plugins\n" }
		wantStacks(t, stacksOf(t, path, launch), through("first"), through("other"), through("first"))
	})
	t.Run("too deep", func(t *testing.T) {
		path, _ := pocl.Record(t, "--stacks", "--", program, "deep", "5000", "1")
		wantStacks(t, stacksOf(t, path, launch), "[app::Solver::step]@step\n"+strings.Repeat("descend\n", 250))
	})
	t.Run("stripped", func(t *testing.T) {
		stripped := t.TempDir() + "/stripped"
		pocl.Run(t, "objcopy", "--only-keep-debug", "--compress-debug-sections", program, stripped+".debug").Want(t, 0)
		pocl.Run(t, "objcopy", "--strip-all", "--add-gnu-debuglink", stripped+".debug", program, stripped).Want(t, 0)
		path, _ := pocl.Record(t, "--stacks", "--", stripped, "optimised")
		optimised(t, path)

		// The debug file of another build would name the wrong lines.
		os.Rename(cltest.Compile(t, "testdata/builds.c"), stripped+".debug")
		path, _ = pocl.Record(t, "--stacks", "--", stripped, "optimised")
		wantStacks(t, stacksOf(t, path, "clFinish"), strings.Repeat(stripped+"+offset\n", 2))
	})
}
