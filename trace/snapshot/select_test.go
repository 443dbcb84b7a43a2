package snapshot_test

import (
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/snapshot"
	"github.com/cltape/cltape/trace/tracetest"
	"github.com/google/go-cmp/cmp"
)

func TestLaunchThatNeverReturnedCanBeChosen(t *testing.T) {
	b := tracetest.New(trace.Header{})
	queue := b.Queue(0)
	b.Launch(queue, b.Kernel("tame"))
	fatal := b.Prepare(api.ClEnqueueNDRangeKernel, tracetest.Args{"queue": queue, "kernel": b.Kernel("wild")})
	fatal.Phase = trace.Entered
	b.Emit(fatal)
	found, err := snapshot.Selection{Kernel: "wild"}.Find(b.File(t))
	if diff := cmp.Diff([]snapshot.Selected{{Number: 1, Kernel: "wild"}}, found); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
