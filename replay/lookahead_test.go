package replay

import (
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/tracetest"
)

// Pairs of writes overlap, and end in the other order, more often than a plan has room for.
func TestEverySplitCallIsFoundWithItsInput(t *testing.T) {
	b := tracetest.New(trace.Header{})
	queue, buffer := b.Queue(0), b.Buffer(8)
	for range plannedSplits/2 + 100 {
		var pair [2]*trace.Call
		for i := range pair {
			pair[i] = b.Prepare(api.ClEnqueueWriteBuffer, tracetest.Args{"queue": queue, "mem": buffer, "size": 8})
			pair[i].Phase = trace.Entered
			b.Emit(pair[i])
		}
		for _, c := range []*trace.Call{pair[1], pair[0]} {
			b.Write(&trace.Memory{Role: trace.Input, Call: c.Index, Address: uint64(c.Index), Shape: trace.Linear(8)})
			c.Phase = trace.Resumed
			b.Emit(c)
		}
	}
	f := b.File(t)
	e := &engine{file: f, plan: newPlan(f)}
	for record := range f.Reader().All() {
		if c, ok := record.(*trace.Call); ok && c.Phase == trace.Entered {
			if end := e.endOf(c.Index); end.Call == nil || end.Index != c.Index || len(end.memory) != 1 || end.memory[0].Address != uint64(c.Index) {
				t.Fatalf("call %d ends as %+v", c.Index, end)
			}
		}
	}
	if e.ahead.reader == nil || len(e.ahead.ended) > 0 {
		t.Errorf("the second reader was not used, or holds %d calls", len(e.ahead.ended))
	}
}
