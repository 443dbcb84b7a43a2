package timeline

import (
	"cmp"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// memory totals the sizes that the program asked for. What a driver adds or defers is not in a trace.
type memory struct {
	objects     map[trace.Object]uint64
	allocations map[uint64]uint64 // by address
	bytes       uint64
}

func newMemory() memory {
	return memory{objects: map[trace.Object]uint64{}, allocations: map[uint64]uint64{}}
}

func (w *walker) changeMemory(time int64, added, removed uint64) {
	if w.memory.bytes += added - removed; added != removed && w.Memory != nil {
		w.Memory(time, w.memory.bytes)
	}
}

// followObjects applies a call to the objects and to the memory in use.
func (w *walker) followObjects(c *trace.Call) {
	var released *trace.Info
	if c.Func.ID == api.ClReleaseMemObject {
		released = w.Objects.Get(c.Args[0].Object())
	}
	w.Objects.AddCall(c)
	// The last sub-buffer to go takes its released parent along.
	for o := released; o != nil && w.Objects.Get(o.ID) == nil; o = o.Parent {
		w.changeMemory(c.End, 0, w.memory.objects[o.ID])
		delete(w.memory.objects, o.ID)
	}
	// As in trace.Allocations, a free counts at its entry.
	if c.Phase == trace.Entered || c.Phase == trace.Whole && c.Status == 0 {
		for _, address := range trace.Frees(c) {
			w.changeMemory(c.Start, 0, w.memory.allocations[address])
			delete(w.memory.allocations, address)
		}
	}
	if !c.Succeeded() || c.Result == 0 {
		return
	}
	if trace.Allocates(c.Func) && c.Func.ID != api.ClHostMemAllocINTEL {
		size := c.Arg("size").Word
		w.changeMemory(c.End, size, w.memory.allocations[c.Result])
		w.memory.allocations[c.Result] = size
	} else if c.Func.Creates && c.Func.Result.Object == api.Mem {
		w.setSize(trace.Object(c.Result), c.End, c.Arg("size").Word+c.Arg("packet_size").Word*c.Arg("max_packets").Word)
	}
}

func (w *walker) setSize(id trace.Object, time int64, size uint64) {
	w.changeMemory(time, size, w.memory.objects[id])
	w.memory.objects[id] = size
}

// imageDescribed counts an image, once the size of its pixels is known.
func (w *walker) imageDescribed(image *trace.Info) {
	if image.Made == nil || image.Parent != nil && image.Parent.Kind == api.Mem {
		return
	}
	c := image.Made
	width, height, depth := c.Arg("width").Word, c.Arg("height").Word, c.Arg("depth").Word
	if desc := c.Arg("desc"); desc.Len() > 0 {
		width = desc.At(api.DescWidth)
		switch uint32(desc.At(api.DescType)) {
		case api.CL_MEM_OBJECT_IMAGE1D_ARRAY:
			depth = desc.At(api.DescArraySize)
		case api.CL_MEM_OBJECT_IMAGE2D:
			height = desc.At(api.DescHeight)
		case api.CL_MEM_OBJECT_IMAGE2D_ARRAY:
			height, depth = desc.At(api.DescHeight), desc.At(api.DescArraySize)
		case api.CL_MEM_OBJECT_IMAGE3D:
			height, depth = desc.At(api.DescHeight), desc.At(api.DescDepth)
		}
	}
	w.setSize(image.ID, c.End, width*cmp.Or(height, 1)*cmp.Or(depth, 1)*image.Number(api.CL_IMAGE_ELEMENT_SIZE))
}
