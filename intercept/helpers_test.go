package intercept_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
)

func shimPath(t *testing.T) string {
	return strings.TrimSpace(cltest.Env{}.Cltape(t, "shim").Want(t, 0).Stdout)
}

// preloaded returns the environment of a bare preload, and the trace that it will write.
func preloaded(t *testing.T, env cltest.Env) (cltest.Env, string) {
	path := filepath.Join(t.TempDir(), "test.cltape")
	return env.With("LD_PRELOAD="+shimPath(t), "CLTAPE_OUTPUT="+path), path
}

func recordScenario(t *testing.T, env cltest.Env, source, scenario string) *trace.File {
	t.Helper()
	path, _ := env.Record(t, "--", cltest.Compile(t, "testdata/"+source), scenario)
	return cltest.Open(t, path)
}

// recordIn runs `cltape record` in a folder.
func recordIn(t *testing.T, dir string, env cltest.Env, args ...string) cltest.Result {
	cmd := env.Command(t, append([]string{cltest.Binary(t), "record"}, args...)...)
	cmd.Dir = dir
	return cltest.Finish(t, cmd)
}

func writeFile(t *testing.T, path, content string, mode os.FileMode) string {
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
	return path
}

// way makes the command that records a program into a file.
type way func(t *testing.T, env cltest.Env, output string, program ...string) *exec.Cmd

func underRecord(t *testing.T, env cltest.Env, output string, program ...string) *exec.Cmd {
	return env.Command(t, append([]string{cltest.Binary(t), "record", "-o", output, "--"}, program...)...)
}

func underPreload(t *testing.T, env cltest.Env, output string, program ...string) *exec.Cmd {
	return env.With("LD_PRELOAD="+shimPath(t), "CLTAPE_OUTPUT="+output).Command(t, program...)
}

func bothWays(t *testing.T, test func(*testing.T, way)) {
	t.Run("record", func(t *testing.T) { test(t, underRecord) })
	t.Run("preload", func(t *testing.T) { test(t, underPreload) })
}

func faultsProgram(t *testing.T) string { return cltest.Compile(t, "testdata/faults.c") }

// wantFiles checks that a folder holds one file for each pattern, in order of name, and no others.
func wantFiles(t *testing.T, dir string, patterns ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil || !slices.EqualFunc(entries, patterns, func(entry os.DirEntry, pattern string) bool {
		matches, _ := filepath.Match(pattern, entry.Name())
		return matches
	}) {
		t.Fatalf("%s holds %v (%v), want %v", dir, entries, err, patterns)
	}
}
