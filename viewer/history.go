package viewer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// A trace holds device memory only as the program moved it. So the contents of a launch's buffer are the
// last upload before the launch and the first read-back after it, with a count of what came in between.

// contents is the part of a transfer that concerns one argument.
type contents struct {
	Call     int64  `json:"call"`
	Size     uint64 `json:"size"`
	RowBytes uint64 `json:"row_bytes"`
	Part     string `json:"part"`    // where in the argument it lies, unless it is all of it
	Touched  int    `json:"touched"` // commands between it and the launch that may have written the memory

	blob trace.Blob
}

// storage is a buffer or image with all its sub-buffers, or an allocation.
type storage struct {
	readOnly   bool        // to kernels
	writes     int         // commands so far that may have written it
	lastLaunch int64       // that counted among them
	uploads    []*transfer // the latest of each region, oldest first
}

const (
	unknownSize = 1 << 62
	maxUploads  = 64 // that are remembered for one storage
)

type region struct {
	*storage
	offset, size uint64
}

func (r region) overlaps(o region) bool {
	return r.storage == o.storage && r.offset < o.offset+o.size && o.offset < r.offset+r.size
}

// transfer is bytes that a call moved to or from a region.
type transfer struct {
	region
	call   int64
	origin []uint64 // of a rectangle, whose region is all of its object
	writes int      // of its storage, when it was enqueued
	shape  trace.Shape
	blob   trace.Blob
}

func (t *transfer) fill(m *trace.Memory) { t.shape, t.blob = m.Shape, slices.Clone(m.Blob) }

// within returns the part of the transfer that lies in a region, or nil if there is none.
func (t *transfer) within(r region, touched int) *contents {
	c := &contents{Call: t.call, RowBytes: t.shape.RowBytes, Touched: touched, blob: t.blob}
	if t.origin == nil && t.shape.Size() == t.shape.RowBytes {
		start := max(t.offset, r.offset)
		c.blob = t.blob.Slice(start-t.offset, r.offset+r.size-start)
		if start > r.offset || c.blob.Size() < r.size && r.size != unknownSize {
			c.Part = fmt.Sprint("from byte ", start-r.offset)
		}
	} else if t.origin != nil && (r.size != unknownSize || slices.Max(t.origin) > 0) {
		c.Part = fmt.Sprintf("of a rectangle at %d, %d, %d", t.origin[0], t.origin[1], t.origin[2])
	}
	if c.Size = c.blob.Size(); c.Size == 0 {
		return nil
	}
	return c
}

// history follows kernel arguments and what is moved into memory.
type history struct {
	objects     trace.Objects
	kernels     trace.KernelArgs
	allocations trace.Allocations
	regions     map[trace.Object]region
	allocated   map[uint64]*storage // by address
	mapped      map[uint64]transfer // by address
	inputs      map[int64]*transfer // ahead of their calls, or liable to come again
	userEvents  bool
}

func newHistory() *history {
	return &history{regions: map[trace.Object]region{}, allocated: map[uint64]*storage{}, mapped: map[uint64]transfer{}, inputs: map[int64]*transfer{}}
}

func (h *history) add(record trace.Record) {
	switch r := record.(type) {
	case *trace.Call:
		if h.kernels.Add(r); r.Func.ID != api.ClSetKernelArg {
			h.addCall(r)
		}
	case *trace.Memory:
		if r.Role == trace.Input {
			if h.inputs[r.Call] == nil {
				h.inputs[r.Call] = new(transfer)
			}
			h.inputs[r.Call].fill(r)
		}
	default:
		h.objects.Add(record)
	}
}

func (h *history) addCall(c *trace.Call) {
	h.objects.AddCall(c)
	if a := h.allocations.Add(c); a != nil {
		h.allocated[a.Address] = new(storage)
	}
	if !c.Succeeded() {
		return
	}
	switch f := c.Func; {
	case f.Command == api.Launch:
		h.countLaunch(c)
	case f.Command == api.Map:
		h.mapped[c.Result|c.Arg("ptr").Word] = h.transferOf(c, "mem", "ptr")
	case f.Command == api.Unmap:
		h.upload(c, h.mapped[c.Arg("ptr").Word], h.inputs[c.Index] != nil)
	case f.Command == api.Write || f.Command == api.Fill:
		h.upload(c, h.transferOf(c, "mem", "ptr"), true)
	case f.Command == api.Copy:
		h.upload(c, h.transferOf(c, "dst", "dst_ptr"), true)
	case f.Creates && f.Result.Object == api.Mem:
		h.upload(c, transfer{region: h.create(c)}, false)
	case f.ID == api.ClReleaseMemObject && h.objects.Get(c.Args[0].Object()) == nil:
		delete(h.regions, c.Args[0].Object())
	case f.ID == api.ClCreateUserEvent:
		h.userEvents = true
	}
}

func (h *history) create(c *trace.Call) region {
	r := region{&storage{readOnly: c.Arg("flags").Word&api.CL_MEM_READ_ONLY != 0}, 0, cmp.Or(c.Arg("size").Word, unknownSize)}
	if parent, ok := h.regions[c.Arg("mem").Object()]; ok {
		r = region{parent.storage, parent.offset + c.Arg("region").At(0), c.Arg("region").At(1)}
	} else if buffer, ok := h.regions[trace.Object(c.Arg("desc").At(api.DescMem))]; ok {
		r = buffer
	}
	h.regions[trace.Object(c.Result)] = r
	return r
}

// transferOf returns the memory that a call names by one of two parameters: as an object or an address.
func (h *history) transferOf(c *trace.Call, object, address string) transfer {
	t := transfer{region: h.regions[c.Arg(object).Object()], call: c.Index}
	if c.Func.Param(object) < 0 {
		t.region, _ = h.regionAt(c.Arg(address).Word)
	}
	if c.Func.Param("size") >= 0 {
		t.offset, t.size = t.offset+c.Arg("offset").Word+c.Arg("dst_offset").Word, c.Arg("size").Word
	} else if origin := append(c.Arg("origin").Words(), c.Arg("buffer_origin").Words()...); len(origin) == 3 {
		t.origin = origin
	}
	return t
}

func (h *history) regionAt(address uint64) (region, bool) {
	a := h.allocations.Find(address)
	if a == nil {
		return region{}, false
	}
	return region{h.allocated[a.Address], address - a.Address, a.Address + a.Size - address}, true
}

func (h *history) regionOfArgument(a *trace.KernelArg) (region, bool) {
	if a.Word != 0 {
		r, ok := h.regions[trace.Object(a.Word)]
		return r, ok
	}
	if len(a.Data) != 8 {
		return region{}, false
	}
	return h.regionAt(a.At(0))
}

// upload notes a call that puts something into memory, and the bytes if they came from the host.
func (h *history) upload(c *trace.Call, to transfer, writes bool) {
	t := h.inputs[c.Index]
	// A write that a user event holds back is recorded again before it can start.
	if !h.userEvents || c.Func.Command == api.NoCommand || c.Blocks() {
		delete(h.inputs, c.Index)
	}
	if to.storage == nil {
		return
	}
	if writes {
		to.storage.writes++
	}
	if t == nil {
		return
	}
	t.region, t.origin, t.call, t.writes = to.region, to.origin, c.Index, to.storage.writes
	kept := slices.DeleteFunc(t.uploads, func(old *transfer) bool { return old.region == t.region })
	t.uploads = append(kept[max(0, len(kept)+1-maxUploads):], t)
}

func (h *history) countLaunch(c *trace.Call) {
	values := h.kernels.Get(c.At(c.Func.Kernel).Object()).Args
	for i := range values {
		if r, ok := h.regionOfArgument(&values[i]); ok && !r.readOnly && r.lastLaunch != c.Index {
			r.writes, r.lastLaunch = r.writes+1, c.Index
		}
	}
}

func (r region) lastUpload() *transfer {
	for _, t := range slices.Backward(r.uploads) {
		if t.overlaps(r) {
			return t
		}
	}
	return nil
}
