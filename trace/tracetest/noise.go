package tracetest

import (
	"math/rand/v2"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Noise returns a well-formed trace of calls that make no sense. Its numbers are mostly small, so that
// they often name each other's objects, calls and addresses.
func Noise(t testing.TB, seed uint64) *trace.File {
	b, random := New(trace.Header{}), rand.New(rand.NewPCG(seed, 0))
	word := func() uint64 { return random.Uint64() >> []int{0, 59, 59, 59, 59, 59, 61, 63}[random.IntN(8)] }
	data := func() []byte {
		return Words(word(), word(), word(), word(), word(), word(), word(), word(), word())[:[]int{0, 3, 4, 8, 8, 8, 24, 72}[random.IntN(8)]]
	}
	var open []*trace.Call
	for range 3000 {
		c := b.Prepare(api.ID(random.IntN(len(api.Funcs))), nil)
		for i, p := range c.Func.Params {
			if !p.Indirect || p.Kind == api.Argument {
				c.Args[i].Word = word()
			}
			if p.Indirect && random.IntN(4) > 0 {
				c.Args[i].Pointer, c.Args[i].Data = trace.Read, data()
			}
		}
		switch c.Result, b.Thread = word(), 1+uint32(random.IntN(2)); random.IntN(16) {
		case 0:
			c.Status = -int32(random.IntN(64))
		case 1:
			c.Phase, open = trace.Entered, append(open, c)
		case 2:
			if len(open) > 0 {
				c, open = open[0], open[1:]
				c.Phase = trace.Resumed
			}
		}
		b.Emit(c)
		call, content := max(0, b.NextCall()-int64(random.IntN(3))), data()
		switch random.IntN(4) {
		case 0:
			b.Write(&trace.Timing{Call: call, Weight: 1, Status: -int32(random.IntN(2)), Start: word(), End: word()})
		case 1:
			b.Write(&trace.Fact{Object: trace.Object(word()), Name: uint32(0x1000 + random.IntN(0x200)), Value: content})
		default:
			b.Write(&trace.Memory{Role: trace.Role(random.IntN(int(trace.Settled) + 1)), Call: call, Address: word(),
				Shape: trace.Linear(uint64(len(content))), Blob: b.Store(content)})
		}
	}
	return b.File(t)
}
