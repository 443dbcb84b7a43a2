package tracks

import (
	"fmt"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

type thread struct {
	*Track
	now int64
}

// advance returns a time no earlier than the thread's last. The recorder's clock can step back by a few
// nanoseconds, which is enough to keep two calls from nesting.
func (t *thread) advance(time int64) int64 {
	t.now = max(t.now, time)
	return t.now
}

func (p *process) thread(id uint32) *thread {
	t := p.threads.Get(id)
	if t == nil {
		name := fmt.Sprint("thread ", id)
		if int(id) == p.File.Header.PID {
			name += " (main)"
		}
		t = &thread{Track: p.newTrack(Track{Group: p.host, Name: name, Order: 1 + p.threads.Len()})}
		p.threads.Put(id, t)
	}
	return t
}

func (p *process) record(r trace.Record) {
	c, ok := r.(*trace.Call)
	if !ok {
		return
	}
	p.kernelArgs.Add(c)
	if c.Phase == trace.Entered && p.Selects(c) {
		p.entered[c.Index] = p.thread(c.Thread).advance(c.Start)
	}
}

// enqueue is what a command's slice takes from its call.
type enqueue struct {
	Span
	kernelArgs []byte
}

func (p *process) call(c *trace.Call) {
	t := p.thread(c.Thread)
	start, announced := int64(0), false
	if c.Phase != trace.Whole {
		start, announced = p.entered[c.Index]
		delete(p.entered, c.Index)
	}
	if !announced {
		start = t.advance(c.Start)
	}
	s := p.begin(p.callName(c.Func), t.Track, start, t.advance(c.End))
	p.addNumber(callKey, c.Index)
	p.addText(argumentsKey, p.spell.AppendArgs(p.text, c))
	if !c.Returned() {
		p.addText(resultKey, append(p.text, "did not return"...))
	} else if c.Status != 0 || c.Func.Result.Kind > api.Status {
		p.addText(resultKey, p.spell.AppendResult(p.text, c))
	}
	p.addCaller(c.Stack)
	if c.Timed && c.Succeeded() && c.Func.Command != api.NoCommand {
		s.Flow = p.callFlow(c.Index)
		p.remember(c, s.Span)
	}
	p.end(s)
}

func (p *process) callName(f *api.Func) *Name {
	if f.Pseudo() {
		return p.name(f.Name, "host", uint64(f.ID))
	}
	return p.name(f.Name, "api", uint64(f.ID))
}

func (p *process) addCaller(stack uint32) {
	if stack != 0 {
		p.addText(callerKey, append(p.text, p.CallerOf(stack)...))
	}
}

func (p *process) remember(c *trace.Call, span Span) {
	e := p.spare.Get()
	e.Span, e.kernelArgs = span, e.kernelArgs[:0]
	if c.Launch >= 0 {
		args := p.kernelArgs.Get(c.ObjectAt(c.Func.Kernel)).Args
		for i := range args {
			if i > 0 {
				e.kernelArgs = append(e.kernelArgs, ", "...)
			}
			e.kernelArgs = p.spell.AppendKernelArg(e.kernelArgs, &args[i])
		}
	}
	p.enqueues.Put(c.Index, e)
}

// memory leaves out changes that lie outside the filter's range of time, as they would stretch the view.
func (p *process) memory(time int64, bytes uint64) {
	if time < int64(p.Filter.From) {
		p.earlierMemory = bytes
	} else if p.Filter.To == 0 || time < int64(p.Filter.To) {
		p.showEarlierMemory()
		p.showMemory(time, bytes)
	}
}

func (p *process) showEarlierMemory() {
	if p.earlierMemory != 0 {
		p.showMemory(int64(p.Filter.From), p.earlierMemory)
		p.earlierMemory = 0
	}
}

func (p *process) showMemory(time int64, bytes uint64) {
	if p.memoryTrack == nil {
		p.memoryTrack = p.newTrack(Track{Group: p.host, Name: "device memory", Counter: true})
	}
	track := p.memoryTrack
	p.put(func(dst []byte) []byte { return p.format.Counter(dst, track, time, int64(bytes)) })
}
