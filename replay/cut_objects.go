package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/internal/spans"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/snapshot"
)

// reach is the memory that one launch can get to.
type reach struct {
	storages []*storage
	ranges   map[*storage]*spans.Map[bool]
}

func (r *reach) add(s *storage, start, end uint64) {
	if r.ranges[s] == nil {
		r.storages, r.ranges[s] = append(r.storages, s), new(spans.Map[bool])
	}
	r.ranges[s].Set(start, end, true)
}

// addAllocation adds all of an allocation, since a pointer does not say how far a kernel goes from it.
func (r *reach) addAllocation(a *allocation) {
	if a != nil {
		r.add(a.storage, 0, a.size)
	}
}

// describe completes a launch with its program and arguments, and returns the memory that it can reach.
func (x *cutter) describe(s *solo, l *snapshot.Launch) (inputs []content, err error) {
	e, k := x.e, s.kernel
	if x.device = cmp.Or(x.device, s.queue.device.root); x.device != s.queue.device.root {
		x.remark("the launches ran on several devices, and here run on one")
	}
	if !e.target.same {
		l.Duration = 0
	}
	if l.Program, err = x.addProgram(k.parent.(*program), s.queue.device); err != nil {
		return nil, err
	}
	r := &reach{ranges: map[*storage]*spans.Map[bool]{}}
	for i := range k.args {
		arg, err := x.addArg(k, i, r)
		if err != nil {
			return nil, fmt.Errorf("argument %d of kernel %s %w", i, k.signature.name, err)
		}
		l.Args = append(l.Args, arg)
	}
	if x.Also != 0 {
		m, _ := e.objects.get(x.Also).(*memory)
		if m == nil || m.storage == nil {
			return nil, fmt.Errorf("there is no buffer or image %d at launch %d; cltape dump shows their numbers", x.Also, s.number)
		}
		l.Args = append(l.Args, snapshot.Arg{Kind: snapshot.Object, Memory: x.addMemory(m)})
		r.add(m.storage, m.offset, m.offset+m.size)
	}
	for _, name := range []uint64{api.CL_KERNEL_EXEC_INFO_SVM_PTRS, api.CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL} {
		for _, address := range k.execInfo[name] {
			r.addAllocation(pointee(&e.allocations.recorded, address))
		}
	}
	if inputs, err = x.follow(r); err != nil {
		return nil, err
	}
	for _, st := range r.storages {
		position := x.addStorage(st)
		if st.allocation != nil && !slices.ContainsFunc(l.Args, func(a snapshot.Arg) bool { return a.Kind == snapshot.Pointer && a.Memory == position }) {
			l.Indirect = append(l.Indirect, position)
		}
	}
	for i := range inputs {
		in := &inputs[i]
		in.writable = !in.storage.holdsPointers && in.storage.writers.At(in.end()-1).Value.signature != nil
	}
	return inputs, nil
}

// follow reads the memory that a launch can reach, and extends that by the pointers which it holds.
func (x *cutter) follow(r *reach) (inputs []content, err error) {
	ours := &x.e.allocations.ours
	read := map[*storage][]content{}
	for grown := true; grown; {
		grown = false
		for i := 0; i < len(r.storages); i++ {
			// A buffer on part of an allocation may have been read before a pointer led to all of it.
			s, ranges := r.storages[i], r.ranges[r.storages[i]]
			if known := read[s]; known != nil && known[0].offset == ranges.At(known[0].offset).Start && known[0].end() == ranges.At(known[0].offset).End {
				continue
			}
			read[s], grown = nil, true
			for _, span := range slices.Collect(ranges.Parts(0, s.size)) {
				if !span.Value {
					continue
				}
				x.e.watch.beat++
				data, err := s.read(span.Start, span.End-span.Start)
				if err != nil {
					return nil, fmt.Errorf("cannot read %s: %w", s, err)
				}
				read[s] = append(read[s], content{storage: s, part: part{span.Start, data}})
				eachPointer(ours, data, span.Start, func(_ []byte, address uint64) { r.addAllocation(pointee(ours, address)) })
			}
		}
	}
	for _, s := range r.storages {
		inputs = append(inputs, read[s]...)
	}
	return inputs, nil
}

func (x *cutter) addArg(k *kernel, index int, r *reach) (snapshot.Arg, error) {
	a, p := &k.args[index], k.platform
	arg := snapshot.Arg{Size: a.size, Memory: snapshot.None}
	if contextOf(k).device.version >= "1.2" {
		arg.Name = p.String(api.ClGetKernelArgInfo, k.handle, uint64(index), api.CL_KERNEL_ARG_NAME)
		arg.Type = p.String(api.ClGetKernelArgInfo, k.handle, uint64(index), api.CL_KERNEL_ARG_TYPE_NAME)
	}
	switch o := a.object.(type) {
	case *memory:
		if o.storage == nil {
			return arg, errors.New("is a pipe, whose contents cannot be saved")
		}
		arg.Kind, arg.Memory = snapshot.Object, x.addMemory(o)
		r.add(o.storage, o.offset, o.offset+o.size)
		return arg, nil
	case *sampler:
		info := func(name uint64) uint64 { return p.Number(api.ClGetSamplerInfo, o.handle, name) }
		arg.Kind, arg.Normalized = snapshot.Sampler, info(api.CL_SAMPLER_NORMALIZED_COORDS)
		arg.Addressing, arg.Filter = info(api.CL_SAMPLER_ADDRESSING_MODE), info(api.CL_SAMPLER_FILTER_MODE)
		return arg, nil
	case *queue:
		return arg, errors.New("is a device queue, which cannot be saved")
	}
	isPointer := a.function != api.ClSetKernelArg || k.signature.params[index].isHandle
	var target *allocation
	for _, address := range a.addresses {
		target = pointee(&x.e.allocations.recorded, address)
		r.addAllocation(target)
	}
	switch {
	case isPointer && target != nil:
		arg.Kind, arg.Memory, arg.Offset = snapshot.Pointer, x.addStorage(target.storage), a.addresses[0]-target.address
	case isPointer:
		arg.Data = make([]byte, a.size) // null, or no longer valid
	case a.value.Pointer != trace.Read:
		arg.Kind = snapshot.Local
	default:
		arg.Data = bytes.Clone(a.value.Data)
	}
	return arg, nil
}

// place returns the position of a memory object or an allocation, and keeps it alive for the coming launch.
func (x *cutter) place(key any, describe func() snapshot.Memory) int {
	launch := len(x.Snapshot.Launches)
	position, known := x.memory[key]
	if !known {
		m := describe()
		m.First, position = launch, len(x.Memory)
		x.Memory, x.memory[key] = append(x.Memory, m), position
	}
	for i := position; i != snapshot.None; i = x.Memory[i].Parent {
		x.Memory[i].Last = launch
	}
	return position
}

// addStorage returns the position of the memory that owns a storage.
func (x *cutter) addStorage(s *storage) (position int) {
	if a := s.allocation; a == nil {
		position = x.addMemory(s.memory)
	} else {
		position = x.place(a, func() snapshot.Memory {
			m := snapshot.Memory{Name: s.String(), Function: a.function, Flags: api.CL_MEM_READ_WRITE, Parent: snapshot.None, Size: a.size, Address: a.address}
			if a.direct {
				m.Flags |= api.CL_MEM_SVM_FINE_GRAIN_BUFFER
			}
			return m
		})
	}
	if x.saved[s] == nil {
		x.saved[s] = &saved{position: position, unchecked: snapshot.None}
	}
	return position
}

func (x *cutter) addMemory(m *memory) int {
	return x.place(m, func() snapshot.Memory {
		const access = api.CL_MEM_READ_WRITE | api.CL_MEM_WRITE_ONLY | api.CL_MEM_READ_ONLY | api.CL_MEM_KERNEL_READ_AND_WRITE
		d := snapshot.Memory{Name: fmt.Sprintf("buffer %d", m.id), Function: api.ClCreateBuffer, Parent: snapshot.None, Size: m.size,
			Flags: cmp.Or(m.platform.Number(api.ClGetMemObjectInfo, m.handle, api.CL_MEM_FLAGS)&access, api.CL_MEM_READ_WRITE)}
		if under, ok := m.parent.(*memory); ok {
			d.Function, d.Parent, d.Offset = api.ClCreateSubBuffer, x.addMemory(under), m.offset-under.offset
			if flags := x.Memory[d.Parent].Flags; flags&api.CL_MEM_READ_WRITE == 0 {
				d.Flags = flags // it can allow no more than its parent, whatever the driver answers
			}
		} else if m.storage.allocation != nil {
			d.Parent, d.Offset, d.Flags = x.addStorage(m.storage), m.offset, d.Flags|api.CL_MEM_USE_HOST_PTR
		}
		if m.image != nil {
			format := m.platform.Number(api.ClGetImageInfo, m.handle, api.CL_IMAGE_FORMAT)
			d.Name, d.Function = fmt.Sprintf("image %d", m.id), api.ClCreateImage
			d.Image = &snapshot.Image{Order: uint32(format), Channel: uint32(format >> 32), Type: m.image.imageType,
				Extent: m.image.extent, RowPitch: m.image.rowPitch, SlicePitch: m.image.slicePitch}
		}
		return d
	})
}

func (x *cutter) addProgram(p *program, d *deviceObject) (position int, err error) {
	// Many programs build one source again and again.
	key := fmt.Sprintf("%p", p)
	if len(p.Units) > 0 {
		key = fmt.Sprint(p.Linked, p.Options)
	}
	for _, u := range p.Units {
		key += fmt.Sprint(u.Code, u.Options, u.Headers, x.constants(p, u))
		for _, file := range u.Includes {
			key += fmt.Sprint(file.Path, file.Blob)
		}
	}
	if position, known := x.programs[key]; known {
		return position, nil
	}
	keep := func(blob trace.Blob) trace.Blob {
		data, loadErr := x.e.file.LoadBlob(blob)
		err = cmp.Or(err, loadErr)
		return x.out.Store(data)
	}
	made := snapshot.Program{Linked: p.Linked || len(p.Units) > 1}
	for _, u := range p.Units {
		unit := snapshot.Unit{Unit: trace.Unit{Code: keep(u.Code), IL: u.IL, Options: x.e.adaptOptions(u.Options)}, Constants: x.constants(p, u)}
		for _, h := range u.Headers {
			unit.Headers, made.Linked = append(unit.Headers, trace.EmbeddedHeader{Name: keep(h.Name), Code: keep(h.Code)}), true
		}
		for _, file := range u.Includes {
			file.Blob = keep(file.Blob)
			unit.Includes = append(unit.Includes, file)
		}
		made.Units = append(made.Units, unit)
	}
	if len(p.Units) == 0 {
		binary := p.binaryFor(d)
		if len(binary) == 0 {
			return 0, errors.New("the kernel has neither a source nor a binary that could be saved")
		}
		made.Binary = x.out.Store(binary)
		x.remark("a program came from a vendor binary, so only the same driver can run it; record with --portable to get its source")
	}
	if p.Linked == (len(p.Units) > 0) {
		made.Options = x.e.adaptOptions(p.Options)
	}
	x.programs[key], x.Programs = len(x.Programs), append(x.Programs, made)
	return x.programs[key], err
}

func (x *cutter) constants(p *program, u *trace.Unit) (list []snapshot.Constant) {
	calls := p.constants
	if u.IL && (p.FromBinary || p.Linked) {
		calls = x.e.constants[u.Code.Key()]
	}
	for _, c := range calls {
		list = append(list, snapshot.Constant{ID: c.Arg("spec_id").Word, Value: c.Arg("spec_value").Data})
	}
	return list
}

// binaryFor returns the driver's binary of the program for a device, or nil.
func (p *program) binaryFor(d *deviceObject) []byte {
	list := func(name uint64) []uint64 {
		return trace.Arg{Data: p.platform.Info(api.ClGetProgramInfo, p.handle, name)}.Words()
	}
	var binaries [][]byte
	var addresses []uint64
	for _, size := range list(api.CL_PROGRAM_BINARY_SIZES) {
		binary := cl.Space(int(size))
		binaries, addresses = append(binaries, binary), append(addresses, cl.Address(binary))
	}
	i := max(0, slices.Index(list(api.CL_PROGRAM_DEVICES), d.handle))
	if i >= len(binaries) || p.platform.Do(api.ClGetProgramInfo, p.handle, api.CL_PROGRAM_BINARIES, 8*uint64(len(addresses)), cl.List(addresses...)) != nil {
		return nil
	}
	return binaries[i]
}
