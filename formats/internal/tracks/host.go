package tracks

import (
	"fmt"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
)

type thread struct {
	*Track
	id  uint32
	now int64
}

// advance returns a time no earlier than the thread's last. The recorder's clock can step back by a few
// nanoseconds, which is enough to keep two calls from nesting.
func (t *thread) advance(time int64) int64 {
	t.now = max(t.now, time)
	return t.now
}

func (p *process) thread(id uint32) *thread {
	if p.lastThread != nil && p.lastThread.id == id {
		return p.lastThread
	}
	if p.threads[id] == nil {
		name := fmt.Sprint("thread ", id)
		if int(id) == p.File.Header.PID {
			name += " (main)"
		}
		p.threads[id] = &thread{Track: p.newTrack(Track{Group: p.host, Name: name, Order: 1 + len(p.threads)}), id: id}
	}
	p.lastThread = p.threads[id]
	return p.lastThread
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
	span, announced := Span{Track: t.Track}, false
	if c.Phase != trace.Whole {
		span.Start, announced = p.entered[c.Index]
		delete(p.entered, c.Index)
	}
	if !announced {
		span.Start = t.advance(c.Start)
	}
	span.End = t.advance(c.End)

	p.begin(p.callName(c.Func), span)
	p.number("call", c.Index)
	p.textArg("arguments", p.spell.AppendArgs(p.text, c))
	if !c.Returned() {
		p.textArg("result", append(p.text, "did not return"...))
	} else if c.Status != 0 || c.Func.Result.Kind > api.Status {
		p.textArg("result", p.spell.AppendResult(p.text, c))
	}
	p.addCaller(c.Stack)
	if c.Timed && c.Succeeded() && c.Func.Command != api.NoCommand {
		p.slice.Flow = p.callFlow(c.Index)
		p.remember(c, span)
	}
	p.emit()
}

func (p *process) callName(f *api.Func) *Name {
	slot := &p.callNames[uint(f.ID)%uint(len(p.callNames))]
	if *slot == nil || (*slot).Text != f.Name {
		category := "api"
		if f.Pseudo() {
			category = "host"
		}
		*slot = p.name(f.Name, category)
	}
	return *slot
}

func (p *process) addCaller(stack uint32) {
	if stack == 0 {
		return
	}
	caller, known := p.callers[stack]
	if !known {
		caller = timeline.Caller(p.Stacks[stack])
		p.callers[stack] = caller
	}
	p.textArg("caller", append(p.text, caller...))
}

func (p *process) remember(c *trace.Call, span Span) {
	if len(p.spare) == 0 {
		p.spare = append(p.spare, new(enqueue))
	}
	e := p.spare[len(p.spare)-1]
	p.spare = p.spare[:len(p.spare)-1]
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
	p.put(p.format.Counter(p.out, p.memoryTrack, time, int64(bytes)))
}
