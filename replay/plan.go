package replay

import (
	"bytes"
	"slices"

	"github.com/cltape/cltape/replay/internal/spans"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// plan is what a first pass learns of a trace: what it needs of a device, and what the replay must know
// of a call before the records that tell it.
type plan struct {
	calls   int64
	damage  error // why the trace ends early
	outputs bool  // it holds results to check
	// longest is the longest that the program waited in one call, or that one kernel ran.
	longest int64
	// largestCode is the size of the largest program with what it includes.
	largestCode uint64
	needs       needs

	devices        []*trace.Info // the root devices of its contexts, those with queues first
	platforms      map[trace.Object]string
	contextDevices map[trace.Object][]uint64
	kernelNames    map[trace.Object]string // of those made by clCreateKernelsInProgram
	// overwritten holds the buffers whose first use replaces all their bytes.
	overwritten map[trace.Object]bool
	// lastInputs holds the final source of the writes that a user event held back.
	lastInputs map[int64]trace.Memory
	hostRanges spans.Map[bool] // where transfers touch the program's memory
	uploads    uploads
	splits     splits
	times      timesByKernel
}

// planner is the state that only the first pass needs.
type planner struct {
	*plan
	objects  trace.Objects
	programs trace.Programs
	pending  trace.Pending[*kernelTimes]
	unused   map[trace.Object]uint64 // the sizes of buffers that nothing has used yet
	queued   map[trace.Object]bool   // devices
}

func newPlan(file *trace.File) *plan {
	p := &planner{unused: map[trace.Object]uint64{}, queued: map[trace.Object]bool{}}
	p.plan = &plan{needs: newNeeds(), splits: newSplits(), platforms: map[trace.Object]string{}, contextDevices: map[trace.Object][]uint64{},
		kernelNames: map[trace.Object]string{}, overwritten: map[trace.Object]bool{}, lastInputs: map[int64]trace.Memory{}}
	r := file.SerialReader()
	for record := range r.All() {
		if c, ok := record.(*trace.Call); ok && c.Func.ID == api.ClSetKernelArg && c.Phase == trace.Whole && len(p.unused) == 0 {
			p.calls = c.Index + 1
			continue // half of most traces
		}
		p.splits.add(record)
		switch record := record.(type) {
		case *trace.Call:
			p.addCall(record)
		case *trace.Timing:
			if k, ok := p.pending.Take(record.Call); ok && record.Valid() {
				k.add(record.Duration(), int64(max(record.Weight, 1)))
				p.longest = max(p.longest, record.Duration())
			}
		case *trace.Memory:
			p.addMemory(record)
		case *trace.Fact:
			p.addFact(record)
		case *trace.Include:
			p.programs.Add(record)
		}
	}
	p.damage = r.Err()
	var queued, idle []*trace.Info
	for _, d := range p.devices {
		if p.queued[d.ID] {
			queued = append(queued, d)
		} else {
			idle = append(idle, d)
		}
	}
	p.devices = append(queued, idle...)
	return p.plan
}

func (p *planner) addCall(c *trace.Call) {
	f := c.Func
	p.calls = max(p.calls, c.Index+1)
	if c.Phase == trace.Entered {
		return
	} else if c.Phase != trace.Whole && len(p.splits.ended) > plannedSplits {
		delete(p.splits.ended, c.Index) // it is left to the lookahead
	}
	if f.ID == api.ClSetKernelArg {
		if len(p.unused) > 0 {
			delete(p.unused, trace.Object(c.Args[argValue].Word))
		}
		return
	}
	p.objects.AddCall(c)
	p.programs.AddCall(c)
	if !c.Succeeded() || f.ID == api.Unknown {
		return
	}
	if c.Blocks() {
		p.longest = max(p.longest, c.End-c.Start)
	}
	if f.Command == api.Launch {
		k := p.times.of(p.objects.Get(c.At(f.Kernel).Object()).Name())
		if k.launches++; c.Timed {
			p.pending.Put(c.Index, k)
		}
		return
	}
	p.needs.add(c, &p.programs)
	if f.ID == api.ClBuildProgram || f.ID == api.ClCompileProgram {
		p.largestCode = max(p.largestCode, codeSize(p.programs.Get(c.Args[0].Object())))
	}
	for i := 0; f.ID == api.ClCreateContext && i < c.Arg("devices").Len(); i++ {
		// The driver may have answered no query about it.
		p.addFact(&trace.Fact{Object: trace.Object(c.Arg("devices").At(i))})
	}
	if f.Result.Object == api.Queue {
		p.queued[c.Arg("device").Object()] = true
	}
	p.followFirstUse(c)
}

func codeSize(p *trace.Program) (size uint64) {
	for i := 0; p != nil && i < len(p.Units); i++ {
		size += p.Units[i].Code.Size()
		for _, file := range p.Units[i].Includes {
			size += file.Blob.Size()
		}
	}
	return size
}

func (p *planner) followFirstUse(c *trace.Call) {
	const maxOverwritten = 1 << 16 // the later ones are filled in vain, so that the plan stays small
	f := c.Func
	if f.Query || f.Retain {
		return
	}
	if f.ID == api.ClEnqueueWriteBuffer || f.ID == api.ClEnqueueFillBuffer {
		if id := c.Arg("mem").Object(); p.unused[id] != 0 && p.unused[id] == c.Arg("size").Word && len(p.overwritten) < maxOverwritten {
			p.overwritten[id] = true
		}
	}
	for i := range f.Params {
		if f.Params[i].Object == api.Mem {
			delete(p.unused, c.Args[i].Object())
		} else if f.Params[i].Kind == api.ImageDesc {
			delete(p.unused, trace.Object(c.Args[i].At(api.DescMem)))
		}
	}
	if f.Result.Object == api.Mem && c.Arg("host_ptr").Word == 0 {
		p.unused[trace.Object(c.Result)] = c.Arg("size").Word
	}
}

func (p *planner) addMemory(m *trace.Memory) {
	// Coarse ranges keep the mappings few. Past the limit, transfers get memory of their own.
	const granule, maxRanges = 4 << 20, 1 << 14
	switch m.Role {
	case trace.Element:
		p.programs.Add(m)
	case trace.Settled:
		p.outputs = true
	case trace.Input, trace.Output, trace.Dropped:
		p.outputs = p.outputs || m.Role == trace.Output
		if m.Role == trace.Input && m.Call < p.calls && !p.splits.isOpen(m.Call) {
			p.lastInputs[m.Call] = cloneMemory(m)
		}
		if m.Role == trace.Input {
			p.uploads.add(m)
		}
		start, end := m.Address/granule*granule, ((m.Address+m.Shape.Span())/granule+1)*granule
		if p.hostRanges.At(start).End < end && p.hostRanges.Len() < maxRanges {
			p.hostRanges.Set(start, end, true)
		}
	}
}

func (p *planner) addFact(f *trace.Fact) {
	const maxDevices = 256
	p.objects.Add(f)
	switch o := p.objects.Get(f.Object); f.Name {
	case 0, api.CL_DEVICE_NAME:
		if o.Made == nil && len(p.devices) < maxDevices && !slices.Contains(p.devices, o) {
			p.devices = append(p.devices, o)
		}
	case api.CL_PLATFORM_NAME:
		p.platforms[f.Object] = o.Name()
	case api.CL_CONTEXT_DEVICES:
		p.contextDevices[f.Object] = trace.Arg{Data: bytes.Clone(f.Value)}.Words()
	case api.CL_KERNEL_FUNCTION_NAME:
		if o.Made != nil && o.Made.Func.ID == api.ClCreateKernelsInProgram {
			p.kernelNames[f.Object] = o.Name()
		}
	}
}

// platformOf returns the name of a recorded device's platform.
func (p *plan) platformOf(d *trace.Info) string {
	return p.platforms[trace.Object(d.Number(api.CL_DEVICE_PLATFORM))]
}
