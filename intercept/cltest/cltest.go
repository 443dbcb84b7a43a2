// Package cltest runs the cltape command and small C programs on real OpenCL runtimes, for tests.
package cltest

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Root returns the module's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../..")
}

// Binary returns the path of a cltape built from this tree. Test packages share it.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatalf("building cltape: %v\n%s", err, path)
	}
	return path
}

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(Root(), "build/test/cltape")
	os.MkdirAll(filepath.Dir(path), 0o755)
	cmd := exec.Command("flock", filepath.Dir(path), "go", "build", "-o", path, "./cmd/cltape")
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return string(output), err
	}
	return path, nil
})

// Compile builds a C or C++ file against the system's OpenCL loader, and returns the program's path.
// The file may include "cltest.h".
func Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	compiler, program := "cc", filepath.Join(t.TempDir(), strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	if filepath.Ext(source) != ".c" {
		compiler = "c++"
	}
	args := []string{compiler, "-O1", "-g", "-Wall", "-Wextra", "-Werror", "-pthread", "-I", filepath.Join(Root(), "intercept/cltest/include"), "-o", program, source}
	Env(nil).Run(t, append(append(args, flags...), "-Wl,--as-needed", "-lOpenCL", "-lm", "-ldl")...).Want(t, 0)
	return program
}

// Env is the variables that select a runtime, and any others that a command is to have.
type Env []string

// With returns the environment with more variables.
func (e Env) With(variables ...string) Env { return append(e[:len(e):len(e)], variables...) }

// Result is how a command ended.
type Result struct {
	Command        []string
	Status         int // 128 + the signal if it was killed
	Stdout, Stderr string
}

// Command returns a command that has the environment and is killed if it takes minutes.
func (e Env) Command(t testing.TB, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), e...), time.Minute
	return cmd
}

// Run runs a command to its end.
func (e Env) Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, e.Command(t, args...))
}

// Cltape runs cltape.
func (e Env) Cltape(t testing.TB, args ...string) Result {
	t.Helper()
	return e.Run(t, append([]string{Binary(t)}, args...)...)
}

// Record runs `cltape record`, which must succeed, and returns the trace's path. Flags come before "--".
func (e Env) Record(t testing.TB, args ...string) (string, Result) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.cltape")
	return path, e.Cltape(t, append([]string{"record", "-o", path}, args...)...).Want(t, 0)
}

// Finish runs a prepared command to its end.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatalf("%v: %v", cmd.Args, err)
	}
	return Result{cmd.Args, Status(cmd.ProcessState), stdout.String(), stderr.String()}
}

// Status returns a process's exit status, or 128 + the signal that killed it.
func Status(process *os.ProcessState) int {
	if ended := process.Sys().(syscall.WaitStatus); ended.Signaled() {
		return 128 + int(ended.Signal())
	}
	return process.ExitCode()
}

// Want fails the test unless the command had this status and printed each text, on either stream.
func (r Result) Want(t testing.TB, status int, texts ...string) Result {
	t.Helper()
	if r.Status != status {
		t.Fatalf("%q exited %d, want %d\n%s%s", r.Command, r.Status, status, r.Stdout, r.Stderr)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			t.Fatalf("%q did not print %q\n%s%s", r.Command, text, r.Stdout, r.Stderr)
		}
	}
	return r
}

// JSON decodes the standard output.
func (r Result) JSON(t testing.TB, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), into); err != nil {
		t.Fatalf("%q: %v\n%s%s", r.Command, err, r.Stdout, r.Stderr)
	}
}
