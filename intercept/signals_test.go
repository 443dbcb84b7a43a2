package intercept_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"golang.org/x/sys/unix"
)

func TestSignalsArriveOnce(t *testing.T) {
	senders := []struct {
		name string
		send func(*job)
	}{
		{"Ctrl-C", func(j *job) { fmt.Fprint(j.input, "\x03") }},
		{"SIGINT to record", func(j *job) { j.signal(j.cmd.Process.Pid, unix.SIGINT) }},
		{"SIGTERM to the group", func(j *job) { j.signal(-j.cmd.Process.Pid, unix.SIGTERM) }},
		{"SIGTERM to record", func(j *job) { j.signal(j.cmd.Process.Pid, unix.SIGTERM) }},
		{"SIGTERM to record and the group", func(j *job) {
			j.signal(j.cmd.Process.Pid, unix.SIGTERM)
			j.signal(-j.cmd.Process.Pid, unix.SIGTERM)
		}},
		{`Ctrl-\`, func(j *job) { fmt.Fprint(j.input, "\x1c") }},
		{"SIGUSR1 to record", func(j *job) { j.signal(j.cmd.Process.Pid, unix.SIGUSR1) }},
	}
	program := faultsProgram(t)
	for _, sender := range senders {
		t.Run(sender.name, func(t *testing.T) {
			t.Parallel()
			j := startJob(t, underRecord, program, "count_signals")
			sender.send(j)
			if line := j.readLine(); line != "signal\n" {
				t.Fatalf("the program said %q", line)
			}
			time.Sleep(300 * time.Millisecond) // for a second one to come
			if result := j.finish().Want(t, 0, "done"); strings.Contains(result.Stdout, "signal") || !j.summary().Complete {
				t.Errorf("the signal came again, or the trace is incomplete:\n%s", result.Stdout)
			}
		})
	}
}

func TestGroupSignalDoesNotHideALaterOne(t *testing.T) {
	j := startJob(t, underRecord, faultsProgram(t), "count_signals")
	for _, target := range []int{-j.cmd.Process.Pid, j.cmd.Process.Pid} {
		j.signal(target, unix.SIGTERM)
		j.readLine()
		time.Sleep(time.Second)
	}
	j.finish().Want(t, 0, "done")
}

func TestSignalFollowsAProgramOutOfTheGroup(t *testing.T) {
	j := startJob(t, underRecord, faultsProgram(t), "stuck", "in a group of its own")
	j.signal(-j.cmd.Process.Pid, unix.SIGTERM)
	j.finish().Want(t, 128+int(unix.SIGTERM), "ended by SIGTERM")
}

func TestCtrlCFinishesTheTrace(t *testing.T) {
	program := faultsProgram(t)
	bothWays(t, func(t *testing.T, how way) {
		j := startJob(t, how, program, "stuck")
		eventually(t, "the trace shows the wait", func() bool { return j.recorder() != 0 && j.summary().Unfinished == 1 })
		fmt.Fprint(j.input, "\x03")
		j.finish().Want(t, 128+int(unix.SIGINT))
		calls := cltest.Calls(t, cltest.Open(t, j.trace), "")
		if last := calls[len(calls)-1]; last.Func.Name != "clWaitForEvents" || last.Phase != trace.Unfinished || !j.summary().Abrupt {
			t.Errorf("the trace ends with %s in phase %d", last.Func.Name, last.Phase)
		}
		cltest.PoCL(t).Cltape(t, "replay", j.trace).Want(t, 0)
	})
}

func TestSignalEndsTheWaitForProcessesLeftBehind(t *testing.T) {
	// The shell ends when a line is typed. Its child is a job of its own, which the end of the session spares.
	j := startJob(t, underRecord, "sh", "-c", `setsid "$0" stuck & read line`, faultsProgram(t))
	fmt.Fprintln(j.input)
	waiting := j.readLine()
	j.signal(j.cmd.Process.Pid, unix.SIGTERM)
	wrote := j.readLine()
	j.signal(j.program, unix.SIGKILL)
	j.finish().Want(t, 0)
	if !strings.Contains(waiting, "waiting for the processes") || !strings.Contains(wrote, "wrote") || !j.summary().Complete {
		t.Errorf("record said:\n%s%s", waiting, wrote)
	}
}

func TestTheProgramKeepsWhatItInherits(t *testing.T) {
	const report = `grep -E '^Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd; ulimit -Sn; umask; tty; cat <&7
		cut -d ' ' -f 5-8 /proc/self/stat; exit 42`
	_, terminal := cltest.Terminal(t)
	dir := t.TempDir()
	run := func(prefix ...string) string {
		cmd := cltest.Env{}.Command(t, append(append([]string{"bash", "-c",
			`trap '' HUP INT QUIT PIPE USR1; ulimit -Sn 321; umask 27; exec "$@" 7<<<seventh`, "bash"}, prefix...), "sh", "-c", report)...)
		cmd.Stdin, cmd.Dir = terminal, dir
		return cltest.Finish(t, cmd).Want(t, 42, "seventh", "/dev/pts/").Stdout
	}
	if plain, recorded := run(), run(cltest.Binary(t), "record", "--"); plain != recorded {
		t.Errorf("alone, the program has\n%s\nand recorded\n%s", plain, recorded)
	}
	wantFiles(t, dir)
}

func TestClosedStderrChangesNothing(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	path := filepath.Join(t.TempDir(), "a.cltape")
	cmd := underRecord(t, cltest.PoCL(t), path, faultsProgram(t), "brief")
	cmd.Stderr = writer
	if err := cmd.Run(); err != nil || !cltest.Open(t, path).Verify().Complete {
		t.Errorf("record ended with %v, or the trace is incomplete", err)
	}
}
