package trace_test

import (
	"math/rand/v2"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/tracetest"
)

func TestAllocationsAreFoundAmongMany(t *testing.T) {
	const places, size = 3000, 100
	var allocations trace.Allocations
	b, random, live := tracetest.New(trace.Header{}), rand.New(rand.NewPCG(1, 1)), map[uint64]*trace.Allocation{}
	for step := range 60_000 {
		address := 2 * size * (1 + random.Uint64N(places))
		if got := allocations.Find(address + random.Uint64N(size+1)); got != live[address] || allocations.Find(address+size+1) != nil {
			t.Fatalf("step %d: found %v at %d, want %v and nothing after it", step, got, address, live[address])
		}
		if growing := step/20_000 != 1; !growing {
			allocations.Add(b.Prepare(api.ClSVMFree, tracetest.Args{"ptr": address}))
			delete(live, address)
		} else if live[address] == nil {
			c := b.Prepare(api.ClSVMAlloc, tracetest.Args{"size": size})
			c.Result = address
			live[address] = allocations.Add(c)
		}
	}
}
