package intercept_test

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"golang.org/x/sys/unix"
)

var kills = flag.Int("kills", 12, "how many programs TestKilledProgram kills")

func TestKilledProgram(t *testing.T) {
	program := faultsProgram(t)
	ends := []struct {
		how    string
		status int
	}{{"9", 137}, {"11", 139}, {"_exit", 3}}
	var calls, underWay int
	for i := range *kills {
		dir, end, how := t.TempDir(), ends[i%len(ends)], []way{underRecord, underPreload}[i%2]
		path, counters, delay := filepath.Join(dir, "a.cltape"), filepath.Join(dir, "counters"), fmt.Sprint(rand.IntN(1<<rand.IntN(18)))
		cltest.Finish(t, how(t, cltest.PoCL(t), path, program, "die", counters, delay, end.how)).Want(t, end.status)
		wantFiles(t, dir, "a.cltape", "counters")
		counted, err := os.ReadFile(counters)
		if err != nil {
			t.Fatal(err)
		}
		want := []int{int(binary.NativeEndian.Uint32(counted)), int(binary.NativeEndian.Uint32(counted[4:]))}
		got, unfinished := workersCalls(t, path)
		slices.Sort(want)
		// A thread may die between a call's return and its count.
		if got[0] < want[0] || got[1] < want[1] || got[0] > want[0]+1 || got[1] > want[1]+1 {
			t.Fatalf("ended by %s after %s µs, the threads had returned from %v calls, and the trace has %v", end.how, delay, want, got)
		}
		cltest.PoCL(t).Cltape(t, "replay", path).Want(t, 0)
		calls, underWay = calls+got[0]+got[1], underWay+unfinished
		os.RemoveAll(dir)
	}
	t.Logf("%d kills lost none of %d returned calls; %d calls were under way", *kills, calls, underWay)
}

// workersCalls returns how many of their loops' calls the two threads of "die" returned from, least first.
func workersCalls(t *testing.T, path string) (returned []int, unfinished int) {
	f, err := trace.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	byThread, r := map[uint32]int{}, f.Reader()
	for record := range r.All() {
		switch c, ok := record.(*trace.Call); {
		case !ok:
		case c.Phase == trace.Unfinished:
			unfinished++
		case c.Returned() && (c.Func.Name == "clGetMemObjectInfo" || strings.HasPrefix(c.Func.Name, "clEnqueue")):
			byThread[c.Thread]++
		}
	}
	if r.Err() != nil || !f.Summary().Abrupt {
		t.Fatalf("the trace is incomplete (%v), or does not show an abrupt end", r.Err())
	}
	returned = make([]int, 2)
	for _, n := range byThread {
		returned = append(returned, n)
	}
	slices.Sort(returned)
	return returned[len(returned)-2:], unfinished
}

func TestKilledRecorder(t *testing.T) {
	program := faultsProgram(t)
	bothWays(t, func(t *testing.T, how way) {
		// The outer shell keeps the terminal open, as a user's would.
		j := startJob(t, func(t *testing.T, env cltest.Env, output string, program ...string) *exec.Cmd {
			cmd := how(t, env, output, program...)
			cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `"$@" | cat`, "sh"}, cmd.Args...)
			return cmd
		}, program, "two_parts")
		j.signal(j.recorder(), unix.SIGKILL)
		j.finish().Want(t, 0, "the recorder has died", "done")
		if s := j.summary(); s.Complete || s.Calls == 0 {
			t.Errorf("the trace has %+v", s)
		}
	})
}

func TestDiskFills(t *testing.T) {
	program := faultsProgram(t)
	bothWays(t, func(t *testing.T, how way) {
		// Like a full disk, the limit cuts one write short and fails the next.
		j := startJob(t, how, program, "two_parts")
		if err := unix.Prlimit(j.recorder(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 8 << 20, Max: 8 << 20}, nil); err != nil {
			t.Fatal(err)
		}
		j.finish().Want(t, 0, "file too large", "the program goes on unrecorded", "done")
		if s := j.summary(); s.Complete || s.Calls == 0 {
			t.Errorf("the trace has %+v", s)
		}

		cltest.Finish(t, how(t, cltest.PoCL(t), "/dev/full", program, "two_parts")).Want(t, 0, "no space left on device", "done")
	})
}

func TestLimitOnFileSize(t *testing.T) {
	program, path := faultsProgram(t), filepath.Join(t.TempDir(), "a.cltape")
	under := func(bytes int) cltest.Result {
		return cltest.PoCL(t).Run(t, "prlimit", fmt.Sprint("--fsize=", bytes), cltest.Binary(t), "record", "-o", path, "--", program, "brief")
	}
	shimPath(t) // or the compiler would meet the limit
	under(100<<10).Want(t, 0, "ulimit -f allows 100", "runs unrecorded")
	under(10<<20).Want(t, 0)
	if calls := cltest.Calls(t, cltest.Open(t, path), "clFinish"); len(calls) != 1 {
		t.Errorf("%d calls of clFinish", len(calls))
	}
}
