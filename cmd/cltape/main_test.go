package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
)

func TestVersion(t *testing.T) {
	if printed := (cltest.Env{}).Cltape(t, "--version").Want(t, 0).Stdout; !regexp.MustCompile(`^cltape version \S+\n$`).MatchString(printed) {
		t.Errorf("--version printed %q", printed)
	}
}

func TestMistakenCommandLines(t *testing.T) {
	for message, args := range map[string][]string{
		"try record or report":         {"repor"},
		"see cltape --help":            {"app.cltape"},
		"usage: cltape devices":        {"devices", "gpu"},
		"usage: cltape diff":           {"diff", released},
		"is empty":                     {"info", emptyFile(t)},
		"is a folder":                  {"report", t.TempDir()},
		"add --format c":               {"extract", released, "--launch", "0", "-o", filepath.Join(t.TempDir(), "one.c")},
		"name the folder":              {"sources", released, "-o", "-"},
		"cannot go to standard output": {"replay", released, "-o", "-"},
		"there is no folder":           {"extract", released, "--launch", "0", "-o", filepath.Join(t.TempDir(), "absent/one.cltape")},
	} {
		cltest.Env(nil).Cltape(t, args...).Want(t, 2, message)
	}
}

func TestCompletionOfValues(t *testing.T) {
	cltest.Env(nil).Cltape(t, "__complete", "export", "--format", "").Want(t, 0, "pprof\nchrome\nperfetto\n")
}

func emptyFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "empty.cltape")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnExportReplacesNoTrace(t *testing.T) {
	env, other := cltest.Env(nil), emptyFile(t)
	env.Run(t, "cp", released, other).Want(t, 0)
	env.Cltape(t, "export", released, "--format", "chrome", "-o", other).Want(t, 2, "is a trace")
	env.Cltape(t, "buffer", released, "--launch", "0", "-o", other).Want(t, 2, "is a trace")
	env.Run(t, "cmp", released, other).Want(t, 0)
}

func TestALostResultIsAFailure(t *testing.T) {
	for _, args := range [][]string{{"info", released}, {"check", released}, {"diff", released, released}, {"replay", released}, {"devices"}} {
		command := append([]string{"sh", "-c", `exec "$@" >/dev/full`, "sh", cltest.Binary(t)}, args...)
		cltest.PoCL(t).Run(t, command...).Want(t, 2, "no space left")
	}
}

func TestOutputManners(t *testing.T) {
	env := cltest.PoCL(t)
	path, _ := env.Record(t, "--", example(t, "histogram"))
	for _, args := range [][]string{{"info", path}, {"dump", path}, {"report", path}, {"report", path, "--json"},
		{"export", path, "--format", "chrome", "-o", "/dev/stdout"}} {
		command := func() *exec.Cmd {
			return env.With("NO_COLOR=1").Command(t, append([]string{cltest.Binary(t)}, args...)...)
		}
		t.Run(args[0]+" into a closed pipe", func(t *testing.T) {
			reader, writer, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer writer.Close()
			reader.Close()
			var stderr strings.Builder
			cmd := command()
			cmd.Stdout, cmd.Stderr = writer, &stderr
			if cmd.Run(); cltest.Status(cmd.ProcessState) != 141 || stderr.Len() > 0 {
				t.Errorf("it ended with %v and said %q", cmd.ProcessState, stderr.String())
			}
		})
		t.Run(args[0]+" with NO_COLOR", func(t *testing.T) {
			user, terminal := cltest.Terminal(t)
			cmd := command()
			cmd.Stdout, cmd.Stderr = terminal, terminal
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			terminal.Close()
			shown, _ := io.ReadAll(user)
			if err := cmd.Wait(); err != nil || len(shown) == 0 || strings.Contains(string(shown), "\x1b") {
				t.Errorf("it ended with %v and showed %q", err, shown)
			}
		})
	}
}
