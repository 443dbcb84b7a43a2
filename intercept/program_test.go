package intercept_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
)

func TestStartingPrograms(t *testing.T) {
	dir, program := t.TempDir(), faultsProgram(t)
	writeFile(t, filepath.Join(dir, "bare"), "echo \"got $1\"; '"+program+"' brief; exit 5\n", 0o755)
	writeFile(t, filepath.Join(dir, "plain"), "#!/bin/sh\n", 0o644)
	writeFile(t, filepath.Join(dir, "crlf"), "#!/bin/sh\r\n", 0o755)
	writeFile(t, filepath.Join(dir, "foreign"), "\x7fELF\x00\x00", 0o755)
	dot := cltest.Env{"PATH=" + os.Getenv("PATH") + ":."}
	for _, test := range []struct {
		name   string
		env    cltest.Env
		args   []string
		status int
		says   []string
	}{
		{"no program", nil, nil, 125, []string{"name the program"}},
		{"unknown flag", nil, []string{"--fast", "true"}, 125, []string{"--fast", "--help"}},
		{"bad setting", nil, []string{"--timing", "some", "true"}, 125, []string{"all, sampled or off"}},
		{"bad variable", cltest.Env{"CLTAPE_NO_DATA=perhaps"}, []string{"true"}, 125, []string{"CLTAPE_NO_DATA"}},
		{"output in no folder", nil, []string{"-o", "absent/a.cltape", "true"}, 125, []string{"cannot write", "absent"}},
		{"output is a folder", nil, []string{"-o", ".", "true"}, 125, []string{"is a folder"}},
		{"output is the program", nil, []string{"-o", "bare", "./bare"}, 125, []string{"bare is the input"}},
		{"not executable", nil, []string{"./plain"}, 126, []string{"chmod +x"}},
		{"not executable on PATH", dot, []string{"plain"}, 126, []string{"chmod +x"}},
		{"folder", nil, []string{dir}, 126, []string{"it is a folder"}},
		{"foreign binary", nil, []string{"./foreign"}, 126, []string{"not a program for this kind of machine"}},
		{"absent", nil, []string{"./absent"}, 127, []string{"./absent was not found"}},
		{"absent from PATH", nil, []string{"absent"}, 127, []string{"not found on PATH"}},
		{"empty name", nil, []string{""}, 127, []string{"not found"}},
		{"in this folder only", nil, []string{"bare"}, 127, []string{"write ./bare"}},
		{"absent interpreter", nil, []string{"./crlf"}, 127, []string{`interpreter "/bin/sh\r"`}},
		{"no #! line", nil, []string{"./bare", "--flag"}, 5, []string{"got --flag", "wrote faults"}},
		{"dot on PATH", dot, []string{"bare", "a b"}, 5, []string{"got a b", "wrote faults"}},
		{"no OpenCL call", nil, []string{"true"}, 0, []string{"nothing was recorded: true made no OpenCL call"}},
		{"early failure", nil, []string{"false"}, 1, []string{"nothing was recorded", "exit status 1"}},
		{"cleared environment", nil, []string{"env", "-i", program, "brief"}, 0, []string{"cleared environment"}},
		{"no driver", cltest.Vendors(t), []string{program, "brief"}, 1, []string{"found no OpenCL platform", "pocl-opencl-icd"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			recordIn(t, dir, cltest.PoCL(t).With(test.env...), test.args...).Want(t, test.status, test.says...)
		})
	}
}

func TestProgramsThatTakeNoShim(t *testing.T) {
	build := func(t *testing.T, source string, flags ...string) string {
		program := filepath.Join(t.TempDir(), "program")
		cltest.Env{}.Run(t, append([]string{"cc", "-o", program, writeFile(t, program+".c", source, 0o644)}, flags...)...).Want(t, 0)
		return program
	}
	says := func(t *testing.T, text string, program ...string) {
		dir := t.TempDir()
		if result := recordIn(t, dir, nil, program...); !strings.Contains(result.Stderr, text) {
			t.Errorf("record did not say %q:\n%s", text, result.Stderr)
		}
		wantFiles(t, dir)
	}
	const empty = "int main(void) { return 0; }"
	t.Run("static", func(t *testing.T) { says(t, "statically linked", build(t, empty, "-static")) })
	t.Run("static PIE", func(t *testing.T) { says(t, "statically linked", build(t, empty, "-static-pie")) })
	t.Run("32-bit", func(t *testing.T) {
		if runtime.GOARCH != "amd64" {
			cltest.Missing(t, "a compiler for 32-bit x86")
		}
		says(t, "32-bit", build(t, `void _start(void) { __asm__("int $0x80" : : "a"(1), "b"(0)); }`, "-m32", "-nostdlib", "-static"))
	})
	t.Run("setuid", func(t *testing.T) {
		if os.Getuid() != 0 {
			says(t, "setuid", "su", "--version")
			return
		}
		program := build(t, empty)
		cltest.Env{}.Run(t, "sh", "-c", `chown nobody "$0" && chmod u+s "$0"`, program).Want(t, 0)
		says(t, "setuid", program)
	})
	t.Run("missing library", func(t *testing.T) {
		library := build(t, "", "-shared", "-Wl,-soname,libabsent.so")
		says(t, "could not load its libraries", build(t, empty, "-Wl,--no-as-needed", "-lOpenCL", library))
	})
}
