package trace_test

import (
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/tracetest"
)

func TestMipmapsAreKnownNotToReplay(t *testing.T) {
	for levels, want := range map[uint64]trace.Fidelity{1: trace.Faithful, 3: trace.Unreplayable} {
		b, desc := tracetest.New(trace.Header{}), make([]uint64, api.DescMem+1)
		desc[api.DescLevelsAndSamples] = levels
		b.Create(api.ClCreateImage, tracetest.Args{"desc": desc})
		if got := b.File(t).Summary().Replayable; got != want {
			t.Errorf("with %d levels the trace is %s, want %s", levels, got, want)
		}
	}
}
