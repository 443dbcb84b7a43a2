package intercept_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
)

func TestExistingTracesAreKept(t *testing.T) {
	program, env, dir := faultsProgram(t), cltest.PoCL(t), t.TempDir()
	recordIn(t, dir, env, program, "brief").Want(t, 0, "wrote faults.cltape")
	recordIn(t, dir, env, program, "brief").Want(t, 0, "wrote faults-2.cltape")

	path := filepath.Join(dir, "faults.cltape")
	before, _ := os.ReadFile(path)
	recordIn(t, dir, env, "-o", path, "true").Want(t, 0, "nothing was recorded")
	recordIn(t, dir, env, "-o", path, "./absent").Want(t, 127)
	if after, err := os.ReadFile(path); err != nil || !bytes.Equal(before, after) {
		t.Fatalf("a run with no call changed the trace (%v)", err)
	}
	recordIn(t, dir, env, "-o", path, program, "two_parts").Want(t, 0)
	if command := cltest.Open(t, path).Header.Command; command[1] != "two_parts" {
		t.Errorf("the named trace is still that of %v", command)
	}
	wantFiles(t, dir, "faults-2.cltape", "faults.cltape")
}

func TestPlaceholders(t *testing.T) {
	dir := t.TempDir()
	result := recordIn(t, dir, cltest.PoCL(t).With("SLURM_PROCID=7"), "-o", "é %p %h %r 100%%.cltape", faultsProgram(t), "two_parts").Want(t, 0)
	var pid int
	fmt.Sscanf(result.Stdout, "ready %d", &pid)
	host, _ := os.Hostname()
	wantFiles(t, dir, fmt.Sprintf("é %d %s 7 100%%.cltape", pid, host))
}

func TestTracesArePrivate(t *testing.T) {
	program := faultsProgram(t)
	bothWays(t, func(t *testing.T, how way) {
		path := writeFile(t, filepath.Join(t.TempDir(), "a.cltape"), "open to all", 0o666)
		env := cltest.PoCL(t).With("PASSWORD=swordfish", "POCL_DEVICES=pthread", "POCL_TOKEN=swordfish")
		cltest.Finish(t, how(t, env, path, program, "brief")).Want(t, 0)
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
			t.Errorf("the trace is %v (%v)", info.Mode(), err)
		}
		// Blocks are compressed, so this looks at what they hold.
		f := cltest.Open(t, path)
		content := fmt.Appendf(nil, "%+v", f.Header)
		for _, c := range cltest.Calls(t, f, "") {
			for _, arg := range c.Args {
				content = append(content, arg.Data...)
			}
		}
		if bytes.Contains(content, []byte("swordfish")) || f.Header.Env["POCL_DEVICES"] != "pthread" {
			t.Errorf("the trace keeps the variables %v", f.Header.Env)
		}
	})
}
