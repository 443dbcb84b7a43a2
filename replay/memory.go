package replay

import (
	"errors"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// memory is a buffer, an image or a pipe.
type memory struct {
	object
	storage      *storage // nil for a pipe
	offset, size uint64   // within it
	readOnly     bool     // for kernels
	image        *image
}

func init() {
	handle((*engine).createMemory, api.ClCreateBuffer, api.ClCreateBufferWithProperties, api.ClCreateBufferNV, api.ClCreateBufferWithPropertiesINTEL,
		api.ClCreateImage, api.ClCreateImageWithProperties, api.ClCreateImage2D, api.ClCreateImage3D)
	handle((*engine).createSubBuffer, api.ClCreateSubBuffer)
	handle((*engine).createPipe, api.ClCreatePipe)
}

// bindFlags gives an object the flags that it needs in this run.
func (e *engine) bindFlags(c *call) uint64 {
	flags := c.word("flags")
	if e.job.readsBack() && c.Status == 0 {
		flags &^= api.CL_MEM_HOST_NO_ACCESS | api.CL_MEM_HOST_READ_ONLY | api.CL_MEM_HOST_WRITE_ONLY
	}
	c.set("flags", flags)
	return flags
}

func (e *engine) createMemory(c *call) error {
	x, flags := c.objects[0].(*context), e.bindFlags(c)
	m := &memory{size: c.Arg("size").Word, readOnly: flags&api.CL_MEM_READ_ONLY != 0}
	parent, host := entity(x), trace.Linear(m.size)
	plain := api.ClCreateBuffer
	if c.Func.Param("format") >= 0 {
		under, err := e.bindImage(c, m)
		if err != nil {
			return err
		}
		if host, plain = m.image.shape(), api.ClCreateImage; under != nil {
			parent, m.storage, m.offset = under, under.storage, under.offset
		}
	}
	if !e.target.sameDriver && (c.fn.Param("properties") >= 0 || c.fn.ID == api.ClCreateBufferNV) {
		if c.Arg("properties").At(0) != 0 || c.Arg("flags_nv").Word != 0 {
			e.adapt("the extra properties of %s are dropped", c.fn.Name)
		}
		c.become(plain)
	}
	owned, pointers, err := e.bindContents(c, m, host)
	bornFilled := e.bindFilling(c)
	if err == nil {
		err = e.invoke(c)
	}
	if err != nil {
		return err
	}
	m.object = c.made(parent)
	e.objects.add(trace.Object(c.Result), m)
	if owned != nil {
		_ = m.platform.FreeWith(m.handle, owned) // a failure only leaks
	}
	if m.storage == nil {
		m.storage = &storage{key: c.Index, size: m.size, context: x, memory: m, holdsPointers: pointers}
		if e.steps.add(m.storage); bornFilled {
			e.markFilled(m.storage)
		} else if c.word("host_ptr") != 0 {
			m.storage.defined.Set(0, m.size, true)
		} else if !e.plan.overwritten[m.id] {
			e.fill(m.storage)
		}
	}
	return nil
}

// bindContents gives a new object its host_ptr. It returns the memory that must live as long as the
// object, if any, and whether the contents hold pointers.
func (e *engine) bindContents(c *call, m *memory, host trace.Shape) (owned []byte, pointers bool, err error) {
	address, flags := c.Arg("host_ptr").Word, c.word("flags")
	if address == 0 {
		return nil, false, nil
	}
	if a, ours, err := e.allocations.resolve(address, host.Span()); a != nil && len(c.memory) == 0 {
		if c.set("host_ptr", ours); flags&api.CL_MEM_USE_HOST_PTR != 0 {
			m.storage, m.offset = a.storage, address-a.address
		}
		return nil, a.holdsPointers, err
	}
	if flags&(api.CL_MEM_USE_HOST_PTR|api.CL_MEM_COPY_HOST_PTR) == 0 && c.Status == 0 {
		return nil, false, nil // some drivers overlook a pointer that they have no use for
	}
	if len(c.memory) == 0 || c.memory[0].Blob.Size() != host.Size() || !fits(0, host, maxHostSpan) {
		return nil, false, errUnread
	}
	// A driver may touch the padding after the last row.
	size := host.Span() + host.RowPitch - host.RowBytes
	if m.image != nil {
		size = max(size, min(host.SlicePitch*host.Slices, 2*size))
	}
	var data []byte
	if flags&api.CL_MEM_USE_HOST_PTR == 0 {
		data = e.host.scratch(size)
	} else if data = cl.HostMemory(size); data == nil {
		return nil, false, errors.New("this machine has too little memory")
	} else {
		owned = data
	}
	c.set("host_ptr", cl.Address(data))
	var note storage
	err = e.load(data, host, c.memory[0].Blob, region{&note, 0, host}, nil)
	return owned, note.holdsPointers, err
}

func (e *engine) createSubBuffer(c *call) error {
	parent, place := c.objects[0].(*memory), c.Arg("region")
	flags := e.bindFlags(c)
	if c.Status == 0 && (parent.storage == nil || !fits(place.At(0), trace.Linear(place.At(1)), parent.size)) {
		return errOutside
	}
	err := e.invoke(c)
	if err == nil {
		const access = api.CL_MEM_READ_WRITE | api.CL_MEM_WRITE_ONLY | api.CL_MEM_READ_ONLY
		e.objects.add(trace.Object(c.Result), &memory{object: c.made(parent), storage: parent.storage, offset: parent.offset + place.At(0),
			size: place.At(1), readOnly: flags&api.CL_MEM_READ_ONLY != 0 || flags&access == 0 && parent.readOnly})
	}
	return err
}

func (e *engine) createPipe(c *call) error {
	err := e.invoke(c)
	if err == nil {
		e.objects.add(trace.Object(c.Result), &memory{object: c.made(c.objects[0])})
	}
	return err
}

func (m *memory) close(e *engine) error {
	if m.storage == nil {
		return nil
	}
	if m.storage.memory == m {
		e.steps.remove(m.storage)
	}
	return e.abandonMappings(m.storage, m)
}
