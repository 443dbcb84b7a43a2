package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
)

// Only a process that a terminal controls draws on it, so the test runs itself in a session of its own.
func TestMain(m *testing.M) {
	if os.Getenv("PROGRESS_TEST_WORK") == "" {
		os.Exit(m.Run())
	}
	line, files := New(os.Stderr), []*trace.File{{Size: 100}, {Size: 300}}
	line.Follow(files)
	files[0].Progress(10) // too early to show
	time.Sleep(patience)
	files[0].Progress(40)
	files[0].Progress(100)
	time.Sleep(redrawEvery)
	files[1].Progress(100)
	fmt.Fprint(line.Before(os.Stderr), "result")
	files[1].Progress(200) // too soon after the result
}

func TestOnATerminal(t *testing.T) {
	user, terminal := cltest.Terminal(t)
	cmd := cltest.Env{"PROGRESS_TEST_WORK=1"}.Command(t, os.Args[0])
	cmd.Stderr, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	terminal.Close()
	shown, _ := io.ReadAll(user)
	blank := strings.Repeat(" ", 37) + "\r"
	want := "[===                           ]  10%\r" + blank + "[===============               ]  50%\r" + blank + "result"
	if string(shown) != want {
		t.Errorf("the terminal got\n%q, want\n%q", shown, want)
	}
}

func TestOnAPipe(t *testing.T) {
	if got := (cltest.Env{"PROGRESS_TEST_WORK=1"}).Run(t, os.Args[0]).Want(t, 0).Stderr; got != "result" {
		t.Errorf("the pipe got %q", got)
	}
}
