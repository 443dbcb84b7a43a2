package intercept_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
)

func TestEveryWayInIsRecordedOnce(t *testing.T) {
	env := cltest.PoCL(t)
	plain, linked := cltest.Compile(t, "testdata/routes.c"), cltest.Compile(t, "testdata/routes.c", "-DLINKED")
	module := cltest.Compile(t, "testdata/routes.c", "-DLINKED", "-shared", "-fPIC")
	loader := strings.TrimSpace(env.Run(t, "cc", "-print-file-name=libOpenCL.so.1").Want(t, 0).Stdout)
	renamed := filepath.Join(t.TempDir(), "vendored.so")
	env.Run(t, "cp", loader, renamed).Want(t, 0)

	for name, test := range map[string]struct {
		command    []string
		needsLayer bool
	}{
		"linked":           {command: []string{linked, "linked="}},
		"by name":          {command: []string{plain, "dlsym=libOpenCL.so"}},
		"by absolute path": {command: []string{plain, "dlsym=" + loader}},
		"by another name":  {command: []string{plain, "dlsym=" + renamed}},
		"in a module":      {command: []string{plain, "module=" + module}},
		"bound deeply":     {[]string{plain, "deepbind=" + module}, true},
		"mixed":            {[]string{linked, "linked=", "dlsym=libOpenCL.so.1", "deepbind=" + module, "linked="}, true},
	} {
		t.Run(name, func(t *testing.T) {
			recorded, _ := env.Record(t, append([]string{"--"}, test.command...)...)
			paths := map[string]string{"record": recorded}
			if !test.needsLayer {
				preload, path := preloaded(t, env)
				preload.Run(t, test.command...).Want(t, 0)
				paths["a preload"] = path
			}
			paths["a layer"] = filepath.Join(t.TempDir(), "layer.cltape")
			env.With("OPENCL_LAYERS="+shimPath(t), "CLTAPE_OUTPUT="+paths["a layer"]).Run(t, test.command...).Want(t, 0)
			for how, path := range paths {
				if got, want := len(cltest.Calls(t, cltest.Open(t, path), "")), len(test.command)-1; got != want {
					t.Errorf("under %s: %d calls, want %d", how, got, want)
				}
			}
		})
	}
}

func TestOtherLayersStayInEffect(t *testing.T) {
	env, program := cltest.PoCL(t), cltest.Compile(t, "testdata/routes.c", "-DLINKED")
	layer := cltest.Compile(t, "testdata/layer.c", "-shared", "-fPIC")
	for _, layers := range []string{layer, shimPath(t) + ":" + layer, layer + ":" + shimPath(t)} {
		preload, _ := preloaded(t, env.With("OPENCL_LAYERS="+layers))
		_, recorded := env.With("OPENCL_LAYERS="+layers).Record(t, "--", program, "linked=", "linked=")
		for _, result := range []cltest.Result{recorded, preload.Run(t, program, "linked=", "linked=").Want(t, 0)} {
			if got := strings.Count(result.Stdout, "layer"); got != 2 {
				t.Errorf("%q with the layers %s: the other layer saw %d calls, want 2", result.Command, layers, got)
			}
		}
	}
}

func TestEachProcessGetsATrace(t *testing.T) {
	env, program := cltest.PoCL(t), cltest.Compile(t, "testdata/order.c")
	for name, test := range map[string]struct {
		command     []string
		first, last string // the last function in each trace
	}{
		"fork":   {[]string{program, "forks"}, "clFinish", "clRetainContext"},
		"exec":   {[]string{program, "execs"}, "clCreateCommandQueue", "clFlush"},
		"script": {[]string{"sh", "-c", "ls >/dev/null; $0 at_exit; cd /; $0 at_exit", program}, "clFlush", "clFlush"},
	} {
		t.Run(name, func(t *testing.T) {
			recorded, _ := env.Record(t, append([]string{"--"}, test.command...)...)
			preload, path := preloaded(t, env)
			preload.Run(t, test.command...).Want(t, 0)
			for _, path := range []string{recorded, path} {
				others, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "test.*.cltape"))
				if len(others) != 1 {
					t.Fatalf("the other traces are %v, want one", others)
				}
				for file, want := range map[string]string{path: test.first, others[0]: test.last} {
					if calls := cltest.Calls(t, cltest.Open(t, file), ""); calls[len(calls)-1].Func.Name != want {
						t.Errorf("%s ends with %s, want %s", file, calls[len(calls)-1].Func.Name, want)
					}
				}
			}
		})
	}
}

func TestCallsDuringExitAreRecorded(t *testing.T) {
	preload, path := preloaded(t, cltest.PoCL(t))
	preload.Run(t, cltest.Compile(t, "testdata/order.c"), "at_exit").Want(t, 0)
	f := cltest.Open(t, path)
	if calls := cltest.Calls(t, f, "clFlush"); len(calls) != 2 || f.Summary().Abrupt {
		t.Errorf("%d calls from the exit handler and the destructor; abrupt is %v", len(calls), f.Summary().Abrupt)
	}
}
