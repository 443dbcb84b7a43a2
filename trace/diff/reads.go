package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/signature"
)

// Source says where a result came from.
type Source struct {
	Call     int64  `json:"call"` // that read it, or that made the shared allocation that holds it
	Function string `json:"function"`
	Size     uint64 `json:"size"`
	// After is the last launch that was given the memory, or nil.
	After *Launch `json:"after"`
}

// interval is the bytes from low up to high.
type interval struct{ low, high uint64 }

var everything = interval{0, math.MaxInt64}

func (v interval) size() uint64 { return max(v.high, v.low) - v.low }

// from returns what is left of the interval past an offset, counted from there.
func (v interval) from(offset uint64) interval {
	return interval{max(v.low, offset) - offset, max(v.high, offset) - offset}
}

// hull returns the least interval that has both in it.
func (v interval) hull(w interval) interval {
	if v.size() == 0 {
		return w
	} else if w.size() == 0 {
		return v
	}
	return interval{min(v.low, w.low), max(v.high, w.high)}
}

// longer returns the longest interval that has only bytes of the two.
func (v interval) longer(w interval) interval {
	if both := v.hull(w); both.size() <= v.size()+w.size() {
		return both
	} else if w.size() > v.size() {
		return w
	}
	return v
}

func (v interval) contains(w interval) bool { return v.low <= w.low && w.high <= v.high }

// read is a command that delivers bytes to the host.
type read struct {
	call            int64
	fn              *api.Func
	number          int64 // counts reads from 0
	offset          uint64
	written, filled interval // those of its storage, from the read's start
	element         string   // see storage
	after           Launch
	host            interval

	blob   trace.Blob
	known  bool // the program saw these bytes, and they are this command's
	failed bool // or its destination went away
	space  space
}

func (r *read) source() *Source { return &Source{r.call, r.fn.Name, r.blob.Size(), r.after.orNil()} }

// weight is about what it costs to keep the read, in reads.
func (r *read) weight() int { return 1 + len(r.space)/64 }

// storage is what has happened to a buffer with its sub-buffers, an image or an allocation.
type storage struct {
	born    int64
	written interval // nothing outside it has been written
	filled  interval // every byte in it has been, by transfers
	after   Launch
	// element is the type that all the kernels which may have written to it declare: empty if there were
	// none, or mixed.
	element string
}

const mixed = "?"

// declare notes that the storage has been given elements of a type, which is empty if it is not known.
func (s *storage) declare(element string) {
	if element == "" || s.element != "" && s.element != element {
		element = mixed
	}
	s.element = element
}

// reads yields a trace's reads in the order in which their bytes arrived.
type reads struct {
	walk
	contents
	programs   trace.Programs
	signatures *signature.Table
	buffers    map[trace.Object]*storage
	memories   map[int64]*storage // by the call that made the allocation
	// anything is the latest command that may have written memory that it was not given.
	anything      int64
	anythingAfter Launch
	pending       trace.Pending[*read]
	count         int64
	shared        bool // the program has memory that changes without a call
}

func newReads(file *trace.File, anyOrder bool) *reads {
	t := &reads{walk: newWalk(file, anyOrder), contents: contents{file: file}, buffers: map[trace.Object]*storage{}, memories: map[int64]*storage{}}
	t.signatures = signature.NewTable(file, &t.programs)
	t.freed = func(p place) { delete(t.memories, p.call) }
	return t
}

// next returns a read, or nil after the last.
func (t *reads) next() *read {
	for {
		switch r := t.walk.next().(type) {
		case nil:
			for call, unseen := range t.pending.All {
				t.pending.Take(call)
				return unseen
			}
			return nil
		case *trace.Call:
			if t.programs.AddCall(r); r.Succeeded() {
				t.addCall(r)
			}
		case *trace.Memory:
			t.programs.Add(r)
			if t.shared = t.shared || r.Role >= trace.Racing; r.Role != trace.Output && r.Role != trace.Dropped {
				continue
			}
			if done, ok := t.pending.Take(r.Call); ok {
				done.blob, done.space = slices.Clone(r.Blob), t.lendSpace()
				done.failed = r.Role == trace.Dropped && done.fn.Command != api.Map
				done.known = r.Role == trace.Output && !t.contested(done)
				return done
			}
		}
	}
}

// contested reports whether a read that is still under way has the same destination, so that the bytes
// may be either's.
func (t *reads) contested(r *read) bool {
	tries := 256
	for _, other := range t.pending.All {
		if r.fn.Command != api.Map && other.host.low < r.host.high && r.host.low < other.host.high {
			return true
		}
		if tries--; tries == 0 {
			break
		}
	}
	return false
}

// locate returns the storage that a memory object or else an address lies in, and where in it.
func (t *reads) locate(id trace.Object, address uint64) (s *storage, offset uint64) {
	if o := t.objects.Get(id); o != nil && o.Made != nil {
		if o.Made.Func.ID == api.ClCreateSubBuffer {
			offset = o.Made.Arg("region").At(0)
		}
		return t.buffers[id], offset
	}
	if p := t.space.find(address); p != nil && id == 0 {
		return t.memories[p.call], address - p.address
	}
	return nil, 0
}

func (t *reads) addCall(c *trace.Call) {
	switch f := c.Func; {
	case f.Command == api.Launch:
		t.addLaunch(c)
	case f.Command == api.Batch || f.Command == api.Other && f.Unsupported != "":
		t.anything, t.anythingAfter = c.Index, noLaunch
	case f.Command == api.Read, f.Command == api.Write, f.Command == api.Copy, f.Command == api.Fill, f.Command == api.Map:
		t.addTransfer(c)
	case f.Result.Object == api.Mem:
		t.addBuffer(c)
	case f.ID == api.ClReleaseMemObject && t.objects.Get(c.Args[0].Object()) == nil:
		delete(t.buffers, c.Args[0].Object())
	case f.ID == api.ClReleaseKernel && t.objects.Get(c.Args[0].Object()) == nil:
		t.signatures.Forget(c.Args[0].Object())
	case trace.Allocates(f) && c.Result != 0:
		t.memories[c.Index] = &storage{born: c.Index, after: noLaunch}
	}
}

func (t *reads) addBuffer(c *trace.Call) {
	id, s := trace.Object(c.Result), &storage{born: c.Index, after: noLaunch}
	if o := t.objects.Get(id); o != nil && o.Parent != nil && t.buffers[o.Parent.ID] != nil {
		s = t.buffers[o.Parent.ID]
	} else if c.Arg("host_ptr").Word != 0 || c.Func.Unsupported != "" {
		s.written, s.filled = everything, everything
	}
	t.buffers[id] = s
}

func (t *reads) addLaunch(c *trace.Call) {
	kernel := c.Args[c.Func.Kernel].Object()
	state, params := t.arguments.Get(kernel), t.signatures.Of(t.objects.Get(kernel))
	for i := range state.Args {
		s := t.buffers[trace.Object(state.Args[i].Word)]
		if s == nil {
			s, _ = t.locate(0, state.Args[i].At(0))
		}
		if s == nil {
			continue
		}
		// What the source seems to say must not keep any byte from being compared.
		s.written, s.after = everything, t.launch
		if p := signature.At(params, state.Args[i].Index); p.Effect != signature.Reads {
			s.declare(p.Element)
		}
	}
	if len(state.ExecInfo) > 0 {
		t.anything, t.anythingAfter = c.Index, t.launch
	}
}

// side returns the storage at one end of a transfer, and the part of it: everything, unless that is a
// plain range.
func (t *reads) side(c *trace.Call, mem, offset, address string) (*storage, interval) {
	s, start := t.locate(c.Arg(mem).Object(), c.Arg(address).Word)
	if s != nil && s.born < t.anything {
		s.born, s.written, s.element = t.anything, everything, mixed
		if t.anythingAfter.Number > s.after.Number {
			s.after = t.anythingAfter
		}
	}
	if start += c.Arg(offset).Word; c.Arg("size").Word == 0 {
		return s, everything
	}
	return s, interval{start, start + c.Arg("size").Word}
}

func (t *reads) addTransfer(c *trace.Call) {
	from, source := t.side(c, "mem", "offset", "ptr")
	to, target, host := from, source, c.Arg("ptr").Word|c.Result
	kind := c.Func.Command
	if kind == api.Copy {
		from, source = t.side(c, "src", "src_offset", "src_ptr")
		to, target = t.side(c, "dst", "dst_offset", "dst_ptr")
		host = c.Arg("dst_ptr").Word
	}
	flags, into := c.Arg("flags").Word, t.allocations.Find(host)
	delivers := kind == api.Read || kind == api.Map && flags&api.CL_MAP_WRITE_INVALIDATE_REGION == 0
	if delivers && (into == nil || !into.Shared) || kind == api.Copy && host != 0 && into == nil {
		t.expect(c, from, source, host)
	}
	if kind == api.Read {
		to, _ = t.locate(0, host)
		target = everything
	}
	if to != nil && (kind != api.Map || flags != api.CL_MAP_READ) {
		// A rectangle has gaps, and a copy is no more filled than its source.
		if to.written = to.written.hull(target); target != everything && (from == to || from == nil || from.filled.contains(source)) {
			to.filled = to.filled.longer(target)
		}
		if from != nil && from.after.Number > to.after.Number {
			to.after = from.after
		}
		if from != nil && from.element != "" {
			to.declare(from.element)
		}
	}
}

// destination returns the host memory that a read fills. The rows of a rectangle or an image may lie
// between another's, so only its first byte counts.
func destination(c *trace.Call, address uint64) interval {
	corner, size := c.Arg("host_origin"), c.Arg("region")
	rowPitch := cmp.Or(c.Arg("host_row_pitch").Word, size.At(0))
	address += corner.At(0) + corner.At(1)*rowPitch + corner.At(2)*cmp.Or(c.Arg("host_slice_pitch").Word, rowPitch*size.At(1))
	return interval{address, address + max(c.Arg("size").Word, 1)}
}

func (t *reads) expect(c *trace.Call, from *storage, source interval, host uint64) {
	t.sawThread(c)
	r := &read{call: c.Index, fn: c.Func, number: t.count, offset: source.low, written: everything, after: t.launch, host: destination(c, host)}
	if from != nil {
		r.after, r.element, r.filled = from.after, from.element, from.filled.from(source.low)
		if source != everything || from.written.size() == 0 {
			r.written = from.written.from(source.low)
		}
	}
	t.count++
	t.pending.Put(c.Index, r)
}
