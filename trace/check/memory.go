package check

import (
	"fmt"
	"math"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/lookup"
	"github.com/cltape/cltape/trace/signature"
)

// region is part of a storage: the bytes from low up to high, and if pitch is not 0, only those whose
// position in a row of that length is from left up to right.
type region struct {
	low, high          uint64
	pitch, left, right uint64
	loose              bool // not every byte of it is touched
}

func span(offset, size uint64) region { return region{low: offset, high: offset + size} }

// box returns the region of a rectangular transfer.
func box(base uint64, origin, size trace.Arg, rowPitch, slicePitch uint64) region {
	if rowPitch == 0 {
		rowPitch = size.At(0)
	}
	if slicePitch == 0 {
		slicePitch = rowPitch * size.At(1)
	}
	shape := trace.Shape{RowBytes: size.At(0), Rows: size.At(1), Slices: size.At(2), RowPitch: rowPitch, SlicePitch: slicePitch}
	r := span(base+origin.At(0)+origin.At(1)*rowPitch+origin.At(2)*slicePitch, shape.Span())
	if shape.Span() == shape.Size() || rowPitch == 0 {
		return r
	}
	if left := r.low % rowPitch; left+shape.RowBytes <= rowPitch && slicePitch%rowPitch == 0 {
		r.pitch, r.left, r.right = rowPitch, left, left+shape.RowBytes
	}
	r.loose = r.pitch == 0 || shape.Slices > 1
	return r
}

// An image's pixels are numbered as if it had these pitches, which no real one exceeds.
const imageRowPitch, imageSlicePitch = 1 << 28, 1 << 44

func (r *region) mayOverlap(s *region) bool {
	return r.low < s.high && s.low < r.high && (r.pitch != s.pitch || r.pitch == 0 || r.left < s.right && s.left < r.right)
}

// encloses reports whether s lies within the bounds of r.
func (r *region) encloses(s *region) bool {
	return r.low <= s.low && s.high <= r.high && (r.pitch == 0 || r.pitch == s.pitch && r.left <= s.left && s.right <= r.right)
}

// surelyOverlaps is for regions that may overlap.
func (r *region) surelyOverlaps(s *region) bool {
	return !r.loose && !s.loose && r.pitch == s.pitch || !r.loose && r.encloses(s) || !s.loose && s.encloses(r)
}

// storage is a buffer with all its sub-buffers, an image, or an SVM or USM allocation.
type storage struct {
	id       trace.Object // or 0 for an allocation
	address  uint64
	accesses []access // by commands that may not have ended
	holds    []upload // that no command has overwritten
}

func (s *storage) String() string {
	if s.id == 0 {
		return fmt.Sprintf("the allocation at %#x", s.address)
	}
	return objectName(api.Mem, s.id)
}

// view is a memory object: all or part of a storage.
type view struct {
	*storage
	offset, size uint64
	flags        uint64
}

// kernelFlags are those that say what kernels may do with a memory object.
const kernelFlags = api.CL_MEM_READ_WRITE | api.CL_MEM_READ_ONLY | api.CL_MEM_WRITE_ONLY

type mappingKey struct {
	storage *storage
	address uint64
}

// maxMappings is how many regions that are mapped for writing are remembered.
const maxMappings = 1 << 12

type memory struct {
	views       lookup.Table[trace.Object, view]
	allocations map[*trace.Allocation]*storage
	mappings    map[mappingKey]region
	suspects    []suspect
}

func newMemory() memory {
	return memory{allocations: map[*trace.Allocation]*storage{}, mappings: map[mappingKey]region{}}
}

// viewOf returns a live buffer or image, or nil.
func (k *checker) viewOf(id trace.Object) *view {
	if id == 0 {
		return nil
	}
	if v := k.memory.views.Get(id); v != nil {
		return v
	}
	return k.newView(k.objects.Get(id))
}

func (k *checker) newView(o *trace.Info) *view {
	// Pipes exist to be used by kernels that run together.
	if o == nil || o.Kind != api.Mem || o.Refs <= 0 || o.Made.Func.ID == api.ClCreatePipe {
		return nil
	}
	v := &view{storage: &storage{id: o.ID}, size: o.Made.Arg("size").Word, flags: o.Made.Arg("flags").Word}
	if region := o.Made.Arg("region"); o.Made.Func.ID == api.ClCreateSubBuffer {
		v.offset, v.size = region.At(0), region.At(1)
		// Sub-buffers do not nest, so this goes no deeper on a hostile trace either.
		if p := o.Parent; p != nil && p.Made != nil && p.Made.Func.ID != api.ClCreateSubBuffer && k.viewOf(p.ID) != nil {
			parent := k.viewOf(p.ID)
			if v.storage = parent.storage; v.flags&kernelFlags == 0 {
				v.flags |= parent.flags & kernelFlags
			}
		}
	} else if v.size == 0 {
		v.size = math.MaxInt64 // an image
	}
	k.memory.views.Put(o.ID, v)
	return v
}

// storageAt returns the allocation at an address, or nil if there is none or it is made for sharing.
func (k *checker) storageAt(address uint64) *storage {
	a := k.allocations.Find(address)
	if a == nil {
		return nil
	}
	s, known := k.memory.allocations[a]
	if !known {
		if k.allocated[a.Call] != nil && k.allocated[a.Call].Arg("flags").Word&api.CL_MEM_SVM_ATOMICS == 0 {
			s = &storage{address: a.Address}
		}
		k.memory.allocations[a] = s
	}
	return s
}

// launch notes what a kernel may do to the memory in its arguments.
func (k *checker) launch(c *trace.Call, o *origin, at *stamp) {
	params, args := k.signatures.Of(o.kernel), k.arguments.Get(c.ObjectAt(c.Func.Kernel)).Args
	var a access
	a.setCommand(o, at)
	if a.loose = true; c.Func.ID == api.ClEnqueueNDRangeKernel {
		if isEmpty(c) {
			return
		}
		for offset := range c.WordsAt(globalOffsetAt) {
			a.shifted = a.shifted || offset != 0
		}
	}
	for i := range args {
		arg := &args[i]
		if arg.Word == 0 && len(arg.Data) != 8 {
			continue // a number
		}
		a.effect = signature.At(params, arg.Index).Effect
		if v := k.viewOf(trace.Object(arg.Word)); v != nil {
			if v.flags&api.CL_MEM_READ_ONLY != 0 {
				a.effect = signature.Reads
			} else if v.flags&api.CL_MEM_WRITE_ONLY != 0 && a.effect == signature.MayWrite {
				a.effect = signature.Writes
			}
			a.low, a.high = v.offset, v.offset+v.size
			k.touch(v.storage, &a, at.after, c)
		} else if address := trace.Number(arg.Data); len(arg.Data) == 8 && k.allocations.Find(address) != nil {
			// Runtimes carve many arrays from one allocation, so only the first byte counts as touched.
			a.low, a.high = address, address+1
			if s := k.storageAt(address); s != nil {
				s.overwrite(&region{high: math.MaxUint64}, a.effect)
				k.touch(s, &a, at.after, c)
			}
		} else if arg.Word != 0 || arg.IsAddress {
			k.checkStaleArgument(c, arg)
		}
	}
}

// isEmpty reports whether a launch has no work-item, which OpenCL 2.1 allows.
func isEmpty(c *trace.Call) bool {
	for size := range c.WordsAt(globalSizeAt) {
		if size == 0 {
			return true
		}
	}
	return c.Args[globalSizeAt].Pointer == trace.Null
}

var (
	globalOffsetAt = api.Funcs[api.ClEnqueueNDRangeKernel].Param("global_offset")
	globalSizeAt   = api.Funcs[api.ClEnqueueNDRangeKernel].Param("global_size")
)
