package intercept_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"golang.org/x/sys/unix"
)

// job is a scenario of testdata/faults.c that runs in a session of its own while a test acts on it.
type job struct {
	t       *testing.T
	cmd     *exec.Cmd
	dir     string // holds the trace and nothing else
	trace   string
	program int // its process id
	input   io.Writer
	output  *bufio.Reader
}

// startJob returns once the program is ready. Its standard input is a terminal, to which input types.
func startJob(t *testing.T, how way, program ...string) *job {
	j := &job{t: t, dir: t.TempDir()}
	j.trace = filepath.Join(j.dir, "job.cltape")
	j.cmd = how(t, cltest.PoCL(t), j.trace, program...)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close() })
	reader.SetDeadline(time.Now().Add(2 * time.Minute))
	keyboard, terminal := cltest.Terminal(t)
	j.input, j.output = keyboard, bufio.NewReader(reader)
	j.cmd.Stdin, j.cmd.Stdout, j.cmd.Stderr = terminal, writer, writer
	j.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	err = j.cmd.Start()
	if writer.Close(); err != nil {
		t.Fatal(err)
	}
	line := j.readLine()
	if _, err := fmt.Sscanf(line, "ready %d", &j.program); err != nil {
		t.Fatalf("the program said %q", line)
	}
	return j
}

func (j *job) readLine() string {
	line, err := j.output.ReadString('\n')
	if err != nil {
		j.t.Fatalf("after %q: %v", line, err)
	}
	return line
}

func (j *job) signal(pid int, s syscall.Signal) {
	if err := unix.Kill(pid, s); err != nil {
		j.t.Fatal(err)
	}
}

// finish types a line and returns the rest of the output. Every process of the job shares that pipe or, as
// the witness does, the session, so none is left when this returns. Nor may any file be, but the trace.
func (j *job) finish() cltest.Result {
	fmt.Fprintln(j.input)
	output, err := io.ReadAll(j.output)
	if err != nil {
		j.t.Fatalf("after %q: %v", output, err)
	}
	j.cmd.Wait()
	eventually(j.t, "the job's processes end", func() bool {
		return findProcess(func(pid int) bool {
			session, _ := unix.Getsid(pid)
			_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)) // a zombie has none
			return session == j.cmd.Process.Pid && err == nil
		}) == 0
	})
	wantFiles(j.t, j.dir, "job.cltape")
	return cltest.Result{Command: j.cmd.Args, Status: cltest.Status(j.cmd.ProcessState), Stdout: string(output)}
}

// recorder returns the process that writes the trace, once that has its name.
func (j *job) recorder() (pid int) {
	eventually(j.t, "the trace is being written", func() bool {
		pid = findProcess(func(pid int) bool {
			descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
			return slices.ContainsFunc(descriptors, func(fd string) bool {
				target, _ := os.Readlink(fd)
				return target == j.trace
			})
		})
		return pid != 0
	})
	return pid
}

func (j *job) summary() *trace.Summary { return cltest.Open(j.t, j.trace).Verify() }

func findProcess(matches func(pid int) bool) int {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		var pid int
		if _, err := fmt.Sscan(entry.Name(), &pid); err == nil && pid != os.Getpid() && matches(pid) {
			return pid
		}
	}
	return 0
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
