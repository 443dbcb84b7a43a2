package intercept_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept"
	"github.com/cltape/cltape/intercept/cltest"
)

// firstRun returns an environment in which no shim has been compiled, and a file with a line for each that is.
// The shim is not optimized, which would take most of the time.
func firstRun(t *testing.T, home string) (env cltest.Env, log string) {
	compiler := writeFile(t, filepath.Join(t.TempDir(), "cc"), `#!/bin/sh
case "$*" in *-shared*) echo linked >>"$0.log"; esac
exec cc "$@" -O0
`, 0o755)
	return cltest.PoCL(t).With("HOME="+home, "XDG_CACHE_HOME=", "TMPDIR="+t.TempDir(), "CC="+compiler, "POCL_CACHE_DIR="+t.TempDir()), compiler + ".log"
}

func TestConcurrentFirstRuns(t *testing.T) {
	env, log := firstRun(t, t.TempDir())
	dir := t.TempDir()
	env.Run(t, "sh", "-c", `cd "$0"; for i in 1 2 3 4; do "$@" & done; wait`, dir, cltest.Binary(t), "record", faultsProgram(t), "brief").Want(t, 0)
	wantFiles(t, dir, "faults-2.cltape", "faults-3.cltape", "faults-4.cltape", "faults.cltape")
	if links, _ := os.ReadFile(log); string(links) != "linked\n" {
		t.Errorf("the compiler's log has %q", links)
	}
}

func TestAwkwardHomes(t *testing.T) {
	program := faultsProgram(t)
	// Not even root can make a folder in /proc.
	for name, home := range map[string]string{"read-only": "/proc/home", "spaces and accents": filepath.Join(t.TempDir(), "Zoë van Dijk")} {
		t.Run(name, func(t *testing.T) {
			env, _ := firstRun(t, home)
			dir := filepath.Join(t.TempDir(), "mes données")
			env.Run(t, "sh", "-c", `mkdir "$0" && cp "$1" "$0/cl tape" && cp "$2" "$0/à moi"`, dir, cltest.Binary(t), program).Want(t, 0)
			shim := strings.TrimSpace(env.Run(t, dir+"/cl tape", "shim").Want(t, 0).Stdout)
			env.Run(t, "sh", "-c", `cd "$0" && LD_PRELOAD=$1 "./à moi" brief`, dir, shim).Want(t, 0)
			recordIn(t, dir, env, "./à moi", "brief").Want(t, 0, "wrote à moi-2.cltape")
			wantFiles(t, dir, "cl tape", "à moi", "à moi-2.cltape", "à moi.cltape")
		})
	}
}

func TestUnusableCompiler(t *testing.T) {
	env, _ := firstRun(t, t.TempDir())
	recordIn(t, t.TempDir(), env.With("CC=absent-cc"), "true").Want(t, 125, "there is no C compiler (absent-cc)", "install gcc")
	env.With("CC=false").Cltape(t, "shim").Want(t, 2, "false cannot compile the shim")
}

func TestPrebuiltShimNeedsNoCompiler(t *testing.T) {
	program, prefix := faultsProgram(t), filepath.Join(t.TempDir(), "built")
	if err := intercept.Install(prefix); err != nil {
		t.Fatal(err)
	}
	cltest.Env{}.Run(t, "install", "-D", cltest.Binary(t), prefix+"/bin/cltape").Want(t, 0)
	for _, place := range []string{"moved", "moved where LD_PRELOAD cannot reach"} {
		moved := filepath.Join(t.TempDir(), place)
		if err := os.Rename(prefix, moved); err != nil {
			t.Fatal(err)
		}
		prefix = moved
		env, _ := firstRun(t, t.TempDir())
		dir := t.TempDir()
		env.With("CC=absent-cc").Run(t, "sh", "-c", `cd "$0" && "$1" record "$2" brief && LD_PRELOAD=$("$1" shim) "$2" brief`,
			dir, prefix+"/bin/cltape", program).Want(t, 0)
		wantFiles(t, dir, "faults-2.cltape", "faults.cltape")
	}
}
