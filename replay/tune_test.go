package replay_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/replay/outcome"
)

func tune(t *testing.T, env cltest.Env, args ...string) (r outcome.Tuning) {
	t.Helper()
	env.Cltape(t, append([]string{"tune", "--json"}, args...)...).Want(t, 0).JSON(t, &r)
	return r
}

// faults returns the candidates as "SIZE OPTIONS FAULT", sorted.
func faults(list []outcome.Candidate) (lines []string) {
	for _, c := range list {
		lines = append(lines, fmt.Sprint(c.Local, " ", c.Options, " ", c.Fault))
	}
	slices.Sort(lines)
	return lines
}

// Groups of one item cost this kernel many times what its work does, on any machine.
func TestTuneFindsAFasterSize(t *testing.T) {
	env := cltest.PoCL(t)
	r := tune(t, env, example(t, env, "brighten", "1"), "--launch", "0", "--max-sizes", "2")
	if r.Best == nil || slices.Equal(r.Best.Local, r.Recorded.Local) || len(r.Ranked) != 4 {
		t.Errorf("best is %+v of %+v", r.Best, r.Ranked)
	}
}

func TestTuneRejectsWrongBuilds(t *testing.T) {
	env := cltest.PoCL(t)
	r := tune(t, env, record(t, env, "extract/repeated"), "--launch", "1", "--sizes", "1024", "-D", "SHARE=4096,0,x,1")
	if got, want := faults(r.Ranked), []string{"[1024]  ", "[1024] -DSHARE=1 ", "[1]  ", "[1] -DSHARE=1 "}; !slices.Equal(got, want) {
		t.Errorf("ranked %q, want %q", got, want)
	}
	want := []string{"[1024] -DSHARE=0 fatal", "[1024] -DSHARE=4096 wrong", "[1] -DSHARE=0 fatal", "[1] -DSHARE=4096 wrong", "[] -DSHARE=x does not build"}
	if got := faults(r.Rejected); !slices.Equal(got, want) {
		t.Fatalf("rejected %q, want %q", got, want)
	}
	if first := r.Rejected[0]; first.Fault != outcome.WrongOutputs || first.Speedup <= 1 {
		t.Errorf("the first rejected is %+v, and not one that is fast by skipping work", first)
	}
}

func TestTuneTriesTheValidSizes(t *testing.T) {
	env := cltest.PoCL(t)
	path := record(t, env, "extract/uses_groups")
	r := tune(t, env, path, "--kernel", "stage", "--repeat", "3")
	if got := faults(r.Rejected); len(r.Ranked) != 8 || !slices.Equal(got, []string{"[4]  wrong"}) {
		t.Errorf("ranked %q, rejected %q", faults(r.Ranked), got)
	}
	for _, c := range r.Ranked {
		if c.Local[0] > 8 && !slices.Equal(c.LocalBytes, []uint64{4 * c.Local[0]}) {
			t.Errorf("groups of %d have %d bytes of local memory", c.Local, c.LocalBytes)
		}
	}
	env.Cltape(t, "tune", path, "--launch", "0", "--sizes", "8x8").Want(t, 2, "global size is 256")
	env.Cltape(t, "tune", path, "--launch", "0", "-D", "TILE").Want(t, 2, "NAME=1,2,4")
	env.Cltape(t, "tune", path, "--launch", "1").Want(t, 2, "out of range")
}

func TestTuneFollowsARequiredSize(t *testing.T) {
	env := cltest.PoCL(t)
	r := tune(t, env, example(t, env, "matmul"), "--kernel", "matmul_tiled", "--options=-Werror -D TILE=8", "--repeat", "1")
	if got, want := faults(r.Ranked), []string{"[16 16]  ", "[8 8] -Werror -D TILE=8 "}; !slices.Equal(got, want) {
		t.Errorf("ranked %q, want %q; rejected %+v", got, want, r.Rejected)
	}
}

func TestInterruptedTuneKeepsItsResults(t *testing.T) {
	env := cltest.PoCL(t)
	args := []string{cltest.Binary(t), "tune", record(t, env, "extract/repeated"), "--launch", "0", "--json", "-D", "A=1,2,3,4,5,6,7,8,9"}
	cmd, stdout := env.Command(t, args...), new(bytes.Buffer)
	progress, _ := cmd.StderrPipe()
	if cmd.Stdout = stdout; cmd.Start() != nil {
		t.Fatal("cannot start")
	}
	line, _ := bufio.NewReader(progress).ReadString('\n')
	cmd.Process.Signal(os.Interrupt)
	var r outcome.Tuning
	if err := cmd.Wait(); err != nil || json.Unmarshal(stdout.Bytes(), &r) != nil || !r.Interrupted || len(r.Ranked) == 0 {
		t.Errorf("after %q: %v\n%s", line, err, stdout)
	}
}
