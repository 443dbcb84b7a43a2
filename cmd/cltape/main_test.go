package main

import (
	"io"
	"os"
	"os/exec"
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
