package main

import (
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/tracetest"
)

// shape is an imaginary program whose trace is hard on readers in some way. It works in rounds: launches
// of three arguments each, spread at random over its objects, and then a wait for every queue.
type shape struct {
	name                             string
	queues, kernels, buffers, stacks int  // each queue has a thread of its own
	waits                            int  // events in each launch's wait list
	outOfOrder                       bool // the queues are
	overlapping                      bool // other threads' calls overtake each launch
	transfers                        bool // each launch has a new buffer, which is written, read and released
	allocations                      int  // of SVM, one of which is replaced at each launch
}

var shapes = []shape{
	{name: "5 kernels", queues: 1, kernels: 5, buffers: 8},
	{name: "256 threads and queues", queues: 256, kernels: 1024, buffers: 1024, overlapping: true},
	{name: "events, 4 in each wait list", queues: 4, kernels: 8, buffers: 64, waits: 4, outOfOrder: true},
	{name: "5,000 kernels", queues: 1, kernels: 5000, buffers: 8},
	{name: "100,000 buffers", queues: 1, kernels: 8, buffers: 100_000},
	{name: "100,000 allocations", queues: 1, kernels: 8, buffers: 1, allocations: 100_000},
	{name: "20,000 stacks", queues: 1, kernels: 1, buffers: 8, stacks: 20_000},
	{name: "transfers", queues: 2, kernels: 8, buffers: 8, transfers: true},
}

const roundLaunches = 2000

// program writes the trace of a shape.
type program struct {
	shape
	*tracetest.Builder
	random                      *rand.Rand
	enqueue                     *trace.Call // the same record serves for every launch
	queueIDs, kernelIDs, memIDs []trace.Object
	addresses                   []uint64
	events                      []trace.Object    // of this round
	timings                     [][]*trace.Timing // of this round, by queue
	free                        []int64           // when each queue's last command ends
}

// write makes a trace of about so many calls.
func (s shape) write(path string, calls int64) {
	out, err := os.Create(path)
	check(err)
	p := &program{shape: s, Builder: tracetest.NewOn(out, trace.Header{}), random: rand.New(rand.NewPCG(1, 2)),
		timings: make([][]*trace.Timing, s.queues), free: make([]int64, s.queues)}
	for p.start(); p.NextCall() < calls; p.wait() {
		for range roundLaunches {
			p.launch(p.random.IntN(s.queues))
		}
	}
	p.Write(&trace.End{Time: p.Now})
	_, err = p.Close()
	check(err)
	check(out.Close())
}

func (p *program) start() {
	p.enqueue = p.Prepare(api.ClEnqueueNDRangeKernel, tracetest.Args{"work_dim": 1, "global_size": 1024})
	var flags uint64
	if p.outOfOrder {
		flags = api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
	}
	for range p.queues {
		p.queueIDs = append(p.queueIDs, p.Queue(flags))
	}
	for i := range p.kernels {
		p.kernelIDs = append(p.kernelIDs, p.Kernel(fmt.Sprint("kernel_", i/p.queues)))
	}
	for range p.buffers {
		p.memIDs = append(p.memIDs, p.Buffer(4096))
	}
	for range p.allocations {
		p.addresses = append(p.addresses, p.allocate())
	}
	for id := range p.stacks {
		stack := &trace.Stack{ID: uint32(id + 1)}
		for depth := range 20 {
			n := id >> depth
			stack.Frames = append(stack.Frames, trace.Frame{Function: fmt.Sprintf("_ZN6solver9step%05dIfLi%dEEEvv", n%1000, depth),
				File: "/home/user/solver/src/steps.cpp", Line: uint32(n), Module: "/home/user/solver/build/solver", Address: uint64(n*32 + depth)})
		}
		p.Write(stack)
	}
}

func (p *program) allocate() uint64 {
	c := p.Prepare(api.ClSVMAlloc, tracetest.Args{"context": p.Context, "size": 4096})
	c.Result = 4096 * (1 + p.random.Uint64N(1<<35))
	return p.Emit(c).Result
}

// pickOwn returns one of a queue's share of the objects.
func (p *program) pickOwn(q int, list []trace.Object) trace.Object {
	return list[q+p.queues*p.random.IntN(len(list)/p.queues)]
}

func (p *program) launch(q int) {
	p.Thread, p.Cost = uint32(q+1), 20+p.random.Int64N(200)
	kernel, buffer := p.pickOwn(q, p.kernelIDs), p.pickOwn(q, p.memIDs)
	if p.transfers {
		buffer = p.Buffer(4096)
		p.transfer(q, api.ClEnqueueWriteBuffer, buffer)
	}
	for index, value := range []trace.Object{buffer, p.pickOwn(q, p.memIDs)} {
		p.SetArg(kernel, index, value, uint64(value))
	}
	p.SetArg(kernel, 2, 0, p.random.Uint64N(1000))
	if p.allocations > 0 {
		old := &p.addresses[p.random.IntN(p.allocations)]
		p.Call(api.ClSVMFree, tracetest.Args{"context": p.Context, "ptr": *old})
		*old = p.allocate()
	}
	c, f := p.enqueue, p.enqueue.Func
	c.Args[f.Queue].Word, c.Args[f.Kernel].Word = uint64(p.queueIDs[q]), uint64(kernel)
	if p.waits > 0 {
		p.addEvents(c)
	}
	if p.stacks > 0 {
		p.Stack = uint32(1 + p.random.IntN(p.stacks))
	}
	if p.overlapping {
		c.Phase = trace.Entered
		p.Emit(c).Phase = trace.Resumed
	}
	p.run(q, p.Emit(c))
	if p.Stack = 0; p.transfers {
		p.transfer(q, api.ClEnqueueReadBuffer, buffer)
		p.Call(api.ClReleaseMemObject, tracetest.Args{"mem": buffer})
	}
}

// addEvents gives a launch an event, and a wait list of recent ones.
func (p *program) addEvents(c *trace.Call) {
	recent, list := p.events[max(0, len(p.events)-32):], []trace.Object{}
	for range min(p.waits, len(recent)) {
		list = append(list, recent[p.random.IntN(len(recent))])
	}
	event := p.NewObject()
	c.Args[c.Func.WaitList] = trace.Arg{Pointer: trace.Read, Data: tracetest.Words(list...)}
	c.Args[c.Func.Event] = trace.Arg{Pointer: trace.Read, Data: tracetest.Words(event)}
	p.events = append(p.events, event)
}

func (p *program) transfer(q int, function api.ID, buffer trace.Object) {
	data := tracetest.Words(p.random.Uint64N(1000))
	memory := &trace.Memory{Role: trace.Input, Call: p.NextCall(), Address: 0x10000, Shape: trace.Linear(8), Blob: p.Store(data)}
	if function == api.ClEnqueueWriteBuffer {
		p.Write(memory)
	}
	p.run(q, p.Call(function, tracetest.Args{"queue": p.queueIDs[q], "mem": buffer, "size": 8, "ptr": memory.Address}))
	if function == api.ClEnqueueReadBuffer {
		memory.Role = trace.Output
		p.Write(memory)
	}
}

// run gives a command its times.
func (p *program) run(q int, c *trace.Call) {
	start := max(p.free[q], c.End) + 1 + p.random.Int64N(500)
	p.free[q] = start + 100 + int64(300*p.random.ExpFloat64())
	p.timings[q] = append(p.timings[q], tracetest.Timing(c, start, p.free[q]))
}

func (p *program) wait() {
	for q, queue := range p.queueIDs {
		p.Thread = uint32(q + 1)
		p.Finish(queue, p.free[q]+2000)
		for _, timing := range p.timings[q] {
			p.Write(timing)
		}
		p.timings[q] = p.timings[q][:0]
	}
	for _, event := range p.events {
		p.Call(api.ClReleaseEvent, tracetest.Args{"event": event})
	}
	p.events = p.events[:0]
}
