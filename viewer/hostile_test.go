package viewer

import (
	"fmt"
	"math"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/tracetest"
	"pgregory.net/rapid"
)

// The checksums of a hostile trace hold, and its calls, sizes and times make no sense.
func TestNonsenseGetsAnswers(t *testing.T) {
	word := rapid.OneOf(rapid.Uint64Range(0, 9), rapid.Uint64Range(0, 9), rapid.SampledFrom([]uint64{4096, 1 << 62, 1 << 63, math.MaxUint64}))
	followed := rapid.SampledFrom([]api.ID{api.ClEnqueueNDRangeKernel, api.ClSetKernelArg, api.ClCreateSubBuffer,
		api.ClEnqueueWriteBuffer, api.ClEnqueueReadBuffer, api.ClEnqueueReadBufferRect, api.ClSVMAlloc})
	functions := rapid.OneOf(followed, rapid.Map(rapid.SampledFrom(api.Funcs), func(f *api.Func) api.ID { return f.ID }))
	rapid.Check(t, func(r *rapid.T) {
		b := tracetest.New(trace.Header{})
		queue, kernel, buffer := b.Queue(0), b.Kernel("k"), b.Buffer(64)
		b.Call(api.ClSetKernelArg, tracetest.Args{"kernel": kernel, "size": 8, "value": buffer})
		draw := func() uint64 { return word.Draw(r, "word") }
		for range rapid.IntRange(0, 40).Draw(r, "calls") {
			c := b.Prepare(functions.Draw(r, "function"), nil)
			for i, p := range c.Func.Params {
				if c.Args[i].Word = draw(); p.Indirect {
					c.Args[i].Pointer, c.Args[i].Data = trace.Read, tracetest.Words(draw(), draw(), draw())[:8*(draw()%4)]
				}
			}
			memory := &trace.Memory{Call: b.NextCall(), Shape: trace.Linear(8), Blob: trace.Blob{{Offset: draw() % 5000, Size: 8}}}
			b.Write(memory)
			c.Result, b.Now, b.Cost, b.Thread = draw(), int64(draw()), int64(draw()), uint32(draw())
			b.Emit(c)
			memory.Role = trace.Output
			b.Write(memory)
			b.Write(&trace.Timing{Call: c.Index, Weight: 1, Queued: draw(), Submit: draw(), Start: draw() + 100, End: draw() + 200})
			if draw() == 0 {
				b.Launch(queue, kernel)
			}
		}
		calls := b.NextCall()
		c := newClient(t, b.File(t))
		for _, query := range []string{"session", "findings?trace=0", "range?from=0&to=1e18", "calls?trace=0&thread=0&failed=0&count=100&first=0",
			"spans?from=-1e18&step=1e16&pixels=400&lane=0&lanes=500&search=k"} {
			c.bytes(query)
		}
		c.try("/api/kernel?trace=0&name=k")
		c.try("/api/kernel?trace=0&name=(unknown)")
		for call := range calls {
			if which := fmt.Sprint("?trace=0&call=", call); ask[detail](c, "call"+which).Launch >= 0 {
				c.bytes("arguments" + which)
			}
		}
	})
}
