package snapshot

import (
	"encoding/binary"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// The objects that every snapshot's trace has.
const (
	platform trace.Object = 1 + iota
	device
	context
	queue
)

// hostAddress is where the imaginary program keeps its data. No allocation can lie there.
const hostAddress uint64 = 1 << 56

// args gives a call's arguments by name. A value is a uint64, a trace.Object, a string, bytes or words.
type args map[string]any

type writer struct {
	*Snapshot
	out  *trace.Writer
	last trace.Object
	now  int64
}

// Write writes the calls of a program that makes the launches and reads their outputs. The trace must hold
// the snapshot's data and no calls.
func (s *Snapshot) Write(out *trace.Writer) {
	w := &writer{Snapshot: s, out: out, last: device}
	w.open()
	var programs []trace.Object
	for i := range s.Programs {
		programs = append(programs, w.program(&s.Programs[i]))
	}
	made, released := s.Lifetimes()
	for i := range s.Launches {
		l := &s.Launches[i]
		for _, m := range made[i] {
			w.makeMemory(&s.Memory[m])
		}
		for _, d := range l.Writes {
			w.transfer(d, trace.Input)
		}
		w.launch(l, programs[l.Program])
		for _, d := range l.Checks {
			w.transfer(d, trace.Output)
		}
		for _, m := range released[i] {
			w.releaseMemory(&s.Memory[m])
		}
	}
	for _, program := range programs {
		w.call(api.ClReleaseProgram, args{"program": program})
	}
	w.call(api.ClReleaseCommandQueue, args{"queue": queue})
	w.call(api.ClReleaseContext, args{"context": context})
	for _, remark := range s.Remarks {
		out.Write(&trace.Note{Text: remark})
	}
	out.Write(&trace.End{Time: w.now})
}

func wordBytes(words ...uint64) (data []byte) {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return data
}

func argOf(value any) trace.Arg {
	switch v := value.(type) {
	case uint64:
		return trace.Arg{Word: v}
	case trace.Object:
		return trace.Arg{Word: uint64(v)}
	case string:
		return argOf(append([]byte(v), 0))
	case []uint64:
		return argOf(wordBytes(v...))
	case []byte:
		if len(v) > 0 {
			return trace.Arg{Pointer: trace.Read, Data: v}
		}
		return trace.Arg{}
	}
	return value.(trace.Arg)
}

// prepare returns a successful call. It takes those of the arguments that the function has.
func (w *writer) prepare(id api.ID, given args) *trace.Call {
	const cost = 1000
	f := api.Funcs[id]
	c := &trace.Call{Func: f, Args: make([]trace.Arg, len(f.Params)), Thread: 1, Start: w.now, End: w.now + cost}
	w.now = c.End
	for i, p := range f.Params {
		if value, ok := given[p.Name]; ok {
			c.Args[i] = argOf(value)
		} else if p.Kind == api.Handle && !p.Indirect {
			c.Args[i].Word = uint64(map[api.ObjectKind]trace.Object{api.Device: device, api.Context: context, api.Queue: queue}[p.Object])
		}
	}
	return c
}

// call writes a call, and returns the object that it made, if any.
func (w *writer) call(id api.ID, given args) trace.Object {
	c := w.prepare(id, given)
	if c.Func.Result.Kind == api.Handle {
		w.last++
		c.Result = uint64(w.last)
	}
	w.out.WriteCall(c)
	return trace.Object(c.Result)
}

// attach writes memory that belongs to the next call.
func (w *writer) attach(role trace.Role, address uint64, blob trace.Blob) {
	w.out.Write(&trace.Memory{Role: role, Call: w.out.NextCall(), Address: address, Shape: trace.Linear(blob.Size()), Blob: blob})
}

const one = uint64(1)

var theDevice = []uint64{uint64(device)}

func (w *writer) open() {
	w.call(api.ClCreateContext, args{"num_devices": one, "devices": theDevice})
	describe := func(object trace.Object, facts ...trace.Fact) {
		for _, fact := range facts {
			fact.Object = object
			w.out.Write(&fact)
		}
	}
	describe(device, w.Device...)
	describe(device, trace.Fact{Name: api.CL_DEVICE_PLATFORM, Value: wordBytes(uint64(platform))})
	describe(platform, w.Platform...)
	describe(context, trace.Fact{Name: api.CL_CONTEXT_DEVICES, Value: wordBytes(theDevice...)})
	w.call(api.ClCreateCommandQueue, nil)
}

func (w *writer) program(p *Program) trace.Object {
	if len(p.Units) == 0 {
		w.attach(trace.Element, 0, p.Binary)
		program := w.call(api.ClCreateProgramWithBinary, args{"num_devices": one, "devices": theDevice, "lengths": []uint64{p.Binary.Size()}, "binaries": one})
		w.call(api.ClBuildProgram, args{"program": program, "options": p.Options})
		return program
	}
	if !p.Linked {
		return w.unit(&p.Units[0], api.ClBuildProgram)
	}
	var parts []uint64
	for i := range p.Units {
		parts = append(parts, uint64(w.unit(&p.Units[i], api.ClCompileProgram)))
	}
	program := w.call(api.ClLinkProgram, args{"options": p.Options, "num_programs": uint64(len(parts)), "programs": parts})
	w.releasePrograms(parts)
	return program
}

func (w *writer) releasePrograms(programs []uint64) {
	for _, program := range programs {
		w.call(api.ClReleaseProgram, args{"program": program})
	}
}

func (w *writer) code(code trace.Blob, isIL bool) trace.Object {
	if w.attach(trace.Element, 0, code); isIL {
		return w.call(api.ClCreateProgramWithIL, args{"il": one, "length": code.Size()})
	}
	return w.call(api.ClCreateProgramWithSource, args{"count": one, "strings": one, "lengths": one})
}

func (w *writer) unit(u *Unit, build api.ID) trace.Object {
	program := w.code(u.Code, u.IL)
	for _, c := range u.Constants {
		w.call(api.ClSetProgramSpecializationConstant, args{"program": program, "spec_id": c.ID, "spec_size": uint64(len(c.Value)), "spec_value": c.Value})
	}
	var headers []uint64
	for _, h := range u.Headers {
		headers = append(headers, uint64(w.code(h.Code, false)))
	}
	for i, h := range u.Headers {
		w.attach(trace.Element, uint64(i), h.Name)
	}
	for _, file := range u.Includes {
		file.Call = w.out.NextCall()
		w.out.Write(&file)
	}
	count := uint64(len(headers))
	w.call(build, args{"program": program, "options": u.Options, "num_headers": count, "headers": headers, "header_names": min(count, 1)})
	w.releasePrograms(headers)
	return program
}

func (w *writer) makeMemory(m *Memory) {
	given, under := args{"flags": m.Flags, "size": m.Size}, trace.Object(0)
	if m.IsAllocation() {
		c := w.prepare(m.Function, given)
		c.Result = m.Address
		w.out.WriteCall(c)
		return
	}
	if m.Parent != None {
		if parent := &w.Memory[m.Parent]; parent.IsAllocation() {
			given["host_ptr"] = parent.Address + m.Offset
		} else {
			under = parent.ID
		}
	}
	given["mem"], given["create_type"], given["region"] = under, uint64(api.CL_BUFFER_CREATE_TYPE_REGION), []uint64{m.Offset, m.Size}
	if m.Image != nil {
		desc := m.Image.Desc()
		desc[api.DescMem] = uint64(under)
		given["format"], given["desc"] = []uint64{uint64(m.Image.Order) | uint64(m.Image.Channel)<<32}, desc
	}
	m.ID = w.call(m.Function, given)
}

func (w *writer) releaseMemory(m *Memory) {
	switch {
	case m.IsUSM():
		w.call(api.ClMemFreeINTEL, args{"ptr": m.Address})
	case m.IsAllocation():
		w.call(api.ClSVMFree, args{"ptr": m.Address})
	default:
		w.call(api.ClReleaseMemObject, args{"mem": m.ID})
	}
}

// transfer writes the data to the device if the role is Input, and else reads it back.
func (w *writer) transfer(d Data, role trace.Role) {
	m := &w.Memory[d.Memory]
	given := args{"mem": m.ID, "blocking": one, "offset": d.Offset, "size": d.Blob.Size(), "ptr": hostAddress}
	read, write := api.ClEnqueueReadBuffer, api.ClEnqueueWriteBuffer
	switch {
	case m.IsUSM():
		read, write = api.ClEnqueueMemcpyINTEL, api.ClEnqueueMemcpyINTEL
	case m.IsAllocation():
		read, write = api.ClEnqueueSVMMemcpy, api.ClEnqueueSVMMemcpy
	case m.Image != nil:
		read, write = api.ClEnqueueReadImage, api.ClEnqueueWriteImage
		given["origin"], given["region"] = make([]uint64, 3), m.Image.Extent[:]
	}
	if role == trace.Input {
		given["dst_ptr"], given["src_ptr"] = m.Address+d.Offset, hostAddress
		w.attach(role, hostAddress, d.Blob)
		w.call(write, given)
		return
	}
	given["dst_ptr"], given["src_ptr"] = hostAddress, m.Address+d.Offset
	w.call(read, given)
	w.out.Write(&trace.Memory{Role: role, Call: w.out.NextCall() - 1, Address: hostAddress, Shape: trace.Linear(d.Blob.Size()), Blob: d.Blob})
}

func (w *writer) launch(l *Launch, program trace.Object) {
	kernel := w.call(api.ClCreateKernel, args{"program": program, "name": l.Kernel})
	var samplers []trace.Object
	for i := range l.Args {
		if sampler := w.setArg(kernel, uint64(i), &l.Args[i]); sampler != 0 {
			samplers = append(samplers, sampler)
		}
	}
	w.allowIndirect(kernel, l.Indirect)
	c := w.prepare(api.ClEnqueueNDRangeKernel, args{"kernel": kernel, "work_dim": uint64(len(l.Global)),
		"global_offset": l.Offset, "global_size": l.Global, "local_size": l.Local})
	c.Timed = l.Duration > 0
	w.out.WriteCall(c)
	finish := w.prepare(api.ClFinish, nil)
	w.now += l.Duration
	finish.End = w.now
	if w.out.WriteCall(finish); c.Timed {
		start := uint64(c.End)
		w.out.Write(&trace.Timing{Call: c.Index, Weight: 1, Queued: start, Submit: start, Start: start, End: start + uint64(l.Duration)})
	}
	w.call(api.ClReleaseKernel, args{"kernel": kernel})
	for _, sampler := range samplers {
		w.call(api.ClReleaseSampler, args{"sampler": sampler})
	}
}

// setArg returns the sampler that it had to make, if any.
func (w *writer) setArg(kernel trace.Object, index uint64, a *Arg) (sampler trace.Object) {
	set, given := api.ClSetKernelArg, args{"kernel": kernel, "index": index, "size": a.Size, "value": a.Data}
	handle := func(id trace.Object) trace.Arg {
		return trace.Arg{Pointer: trace.Read, Word: uint64(id), Data: wordBytes(uint64(id))}
	}
	switch a.Kind {
	case Object:
		given["value"] = handle(w.Memory[a.Memory].ID)
	case Sampler:
		sampler = w.call(api.ClCreateSampler, args{"normalized_coords": a.Normalized, "addressing_mode": a.Addressing, "filter_mode": a.Filter})
		given["value"] = handle(sampler)
	case Pointer:
		m := &w.Memory[a.Memory]
		if set, given["ptr"] = api.ClSetKernelArgSVMPointer, m.Address+a.Offset; m.IsUSM() {
			set = api.ClSetKernelArgMemPointerINTEL
		}
	}
	w.call(set, given)
	return sampler
}

func (w *writer) allowIndirect(kernel trace.Object, allocations []int) {
	var svm []uint64
	usm := false
	for _, i := range allocations {
		if m := &w.Memory[i]; m.IsUSM() {
			usm = true
		} else {
			svm = append(svm, m.Address)
		}
	}
	set := func(name uint64, value []byte) {
		w.call(api.ClSetKernelExecInfo, args{"kernel": kernel, "param_name": name, "param_value_size": uint64(len(value)), "param_value": value})
	}
	if svm != nil {
		set(api.CL_KERNEL_EXEC_INFO_SVM_PTRS, wordBytes(svm...))
	}
	// A list is not enough for Intel's driver, which refuses the launch unless these flags are set too.
	for flag := uint64(api.CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL); usm && flag <= api.CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL; flag++ {
		set(flag, []byte{1, 0, 0, 0})
	}
}
