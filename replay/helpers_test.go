package replay_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/replay/outcome"
)

// programs holds the test programs, each compiled once.
var programs struct {
	dir   string
	built map[string]string
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "cltape-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	programs.dir, programs.built = dir, map[string]string{}
	m.Run()
}

// scenario returns the command line of "FILE/SCENARIO".
func scenario(t testing.TB, name string, args ...string) []string {
	t.Helper()
	file, name, _ := strings.Cut(name, "/")
	if programs.built[file] == "" {
		path := filepath.Join(programs.dir, file)
		if err := os.Rename(cltest.Compile(t, "testdata/"+file+".c"), path); err != nil {
			t.Fatal(err)
		}
		programs.built[file] = path
	}
	return append([]string{programs.built[file], name}, args...)
}

func record(t testing.TB, env cltest.Env, name string, args ...string) string {
	t.Helper()
	path, _ := env.Record(t, append([]string{"--"}, scenario(t, name, args...)...)...)
	return path
}

// replay runs `cltape replay`, which must give the verdict and its exit status.
func replay(t *testing.T, env cltest.Env, want outcome.Verdict, args ...string) *outcome.Result {
	t.Helper()
	status := 0
	if want == outcome.Mismatched {
		status = 1
	}
	var r outcome.Result
	ran := env.Cltape(t, append([]string{"replay", "--json"}, args...)...).Want(t, status)
	if ran.JSON(t, &r); r.Verdict != want || want == outcome.Match && r.CheckedBytes == 0 {
		t.Fatalf("replay %q: want %s\n%s", args, want, ran.Stdout)
	}
	return &r
}

func wantText(t *testing.T, list []string, text string) {
	t.Helper()
	if !slices.ContainsFunc(list, func(item string) bool { return strings.Contains(item, text) }) {
		t.Errorf("nothing in %q says %q", list, text)
	}
}

func twoDevices(t testing.TB) cltest.Env { return cltest.PoCL(t).With("POCL_DEVICES=pthread pthread") }

// quirky returns PoCL with one of the quirks of testdata/layer.c.
func quirky(t testing.TB, quirk string) cltest.Env {
	return cltest.PoCL(t).With("OPENCL_LAYERS="+cltest.Compile(t, "testdata/layer.c", "-shared", "-fPIC"), "QUIRK="+quirk)
}
