package replay

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math/bits"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/internal/spans"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/compare"
)

// storage is the bytes of a buffer, an image or an allocation, which sub-buffers and images may share.
// An image's are its pixels without padding.
type storage struct {
	key     int64 // the call that made it
	size    uint64
	context *context
	// One of these owns it.
	memory     *memory
	allocation *allocation

	defined spans.Map[bool] // what the host has certainly written
	writers spans.Map[writer]
	// exposed says that a kernel or a copy may have written any of it.
	exposed bool
	// holdsPointers says that a kernel may get from it to other allocations.
	holdsPointers bool
	dirty         bool // it is in steps.dirty
	fresh         bool // it was filled, and no launch could write it since
	glance        *glance
	race          *race // the worst that its bytes may depend on, in a run that follows races
	mappings      []*mapping
}

// writer is the last launch that could write some bytes. The zero value stands for the host.
type writer struct {
	launch, call int64
	signature    *signature
	element      *element // nil if unknown
	base         uint64   // an offset at which an element begins
	counts       *counts  // in a run on poison
	retyped      bool     // an earlier launch gave them another type, and may be the one that wrote them
}

func (s *storage) String() string {
	switch {
	case s.allocation != nil:
		return fmt.Sprintf("the allocation of call %d", s.key)
	case s.memory == nil:
		return "host memory"
	case s.memory.image != nil:
		return fmt.Sprintf("image %d", s.memory.id)
	}
	return fmt.Sprintf("buffer %d", s.memory.id)
}

func (s *storage) gone() bool {
	return s.allocation != nil && s.allocation.freed || s.memory != nil && s.memory.handle == 0
}

// transfer copies between a range and the host, and waits. The range of an image is all of it.
func (s *storage) transfer(offset uint64, data []byte, write bool) error {
	x, size, host := s.context, uint64(len(data)), cl.Address(data)
	pick := func(read, written api.ID) api.ID {
		if write {
			return written
		}
		return read
	}
	switch a := s.allocation; {
	case size == 0:
		return nil
	case a != nil && a.direct && write:
		copy(cl.At(a.ours+offset, size), data)
		return nil
	case a != nil && a.direct:
		copy(data, cl.At(a.ours+offset, size))
		return nil
	case a != nil && write:
		return x.platform.Do(a.copier(), x.ownQueue(&x.side), 1, a.ours+offset, host, size)
	case a != nil:
		return x.platform.Do(a.copier(), x.ownQueue(&x.side), 1, host, a.ours+offset, size)
	case s.memory.image != nil:
		return x.platform.Do(pick(api.ClEnqueueReadImage, api.ClEnqueueWriteImage), x.ownQueue(&x.side), s.memory.handle, 1,
			cl.List(0, 0, 0), cl.List(s.memory.image.extent[:]...), 0, 0, host)
	}
	return x.platform.Do(pick(api.ClEnqueueReadBuffer, api.ClEnqueueWriteBuffer), x.ownQueue(&x.side), s.memory.handle, 1, offset, size, host)
}

// read returns a range as it is on the device. Commands that write it must have ended.
func (s *storage) read(offset, size uint64) ([]byte, error) {
	data := make([]byte, size)
	return data, s.transfer(offset, data, false)
}

// write replaces a range on the device. Commands that use it must have ended.
func (s *storage) write(offset uint64, data []byte) error {
	err := s.transfer(offset, data, true)
	if x := s.context; err == nil && x.side != 0 && (s.allocation == nil || !s.allocation.direct) {
		err = x.platform.Do(api.ClFinish, x.side) // a write may return once the driver has copied its source
	}
	return err
}

// filling returns the byte with which the job fills new memory.
func (j *job) filling() byte {
	if j.Poison {
		return compare.Poison
	}
	return 0
}

// fillsMemory reports whether the run can see what new memory holds.
func (e *engine) fillsMemory() bool { return e.plan.outputs || e.job.readsBack() }

// bindFilling has a small buffer filled as it is made, which spares fill's wait for the device. It reports whether it did.
func (e *engine) bindFilling(c *call) bool {
	const small = 64 << 10
	if c.fn.ID != api.ClCreateBuffer || c.Status != 0 || c.Arg("host_ptr").Word != 0 || c.word("size") > small ||
		!e.fillsMemory() || e.plan.overwritten[trace.Object(c.Result)] || e.job.recording() {
		return false
	}
	c.set("flags", c.word("flags")|api.CL_MEM_COPY_HOST_PTR)
	c.set("host_ptr", cl.Temp(bytes.Repeat([]byte{e.job.filling()}, int(c.word("size")))))
	return true
}

// markFilled takes note of new storage that holds the job's filling, if the run has any.
func (e *engine) markFilled(s *storage) {
	if e.hasCheckpoints() {
		s.defined.Set(0, s.size, true) // the replay that made the trace zeroed it likewise
	}
	if e.fillsMemory() {
		e.report.Filled, s.fresh = true, true
	}
}

// fill gives new storage known contents, so that two runs agree on it and can tell what was written.
func (e *engine) fill(s *storage) {
	if e.markFilled(s); !e.fillsMemory() {
		return
	}
	pattern := bytes.Repeat([]byte{e.job.filling()}, 16)
	unit := min(uint64(len(pattern)), 1<<bits.TrailingZeros64(s.size))
	x := s.context
	if x.device.version < "1.2" {
		return
	}
	cl.Unrecorded(func() {
		// If the driver refuses, whatever differs in this memory is reported.
		switch q := x.ownQueue(&x.quiet); {
		case s.allocation != nil:
			_ = x.platform.Do(s.allocation.filler(), q, s.allocation.ours, cl.Temp(pattern), unit, s.size)
		case s.memory.image != nil && e.job.Poison: // a colour would be converted
			_ = s.write(0, bytes.Repeat(pattern[:1], int(s.size)))
		case s.memory.image != nil:
			_ = x.platform.Do(api.ClEnqueueFillImage, q, s.memory.handle, cl.Temp(pattern), cl.List(0, 0, 0), cl.List(s.memory.image.extent[:]...))
		default:
			_ = x.platform.Do(api.ClEnqueueFillBuffer, q, s.memory.handle, cl.Temp(pattern), unit, 0, s.size)
		}
		_ = x.platform.Do(api.ClFinish, x.quiet)
	})
}

// region is where a command's bytes lie in a storage.
type region struct {
	*storage
	offset uint64
	shape  trace.Shape
}

var errOutside = errors.New("it reaches outside the memory that it names")

// fits reports whether a shape at an offset lies within size bytes, with rows that do not overlap.
func fits(offset uint64, s trace.Shape, size uint64) bool {
	// Floats cannot overflow, and are exact for any size that memory can have.
	row, rows, slices := float64(s.RowBytes), float64(s.Rows), float64(s.Slices)
	if row*rows*slices == 0 {
		return offset <= size
	}
	span := (slices-1)*float64(s.SlicePitch) + (rows-1)*float64(s.RowPitch) + row
	return float64(offset)+span <= float64(size) && row*rows*slices <= span
}

// runs visits the unbroken runs of a shape, as offsets from its first byte and sizes.
func runs(s trace.Shape) iter.Seq2[uint64, uint64] {
	if s.Rows == 1 || s.RowPitch == s.RowBytes {
		s.RowBytes, s.Rows = s.RowBytes*s.Rows, 1
		if s.Slices == 1 || s.SlicePitch == s.RowBytes {
			s.RowBytes, s.Slices = s.RowBytes*s.Slices, 1
		}
	}
	return func(yield func(offset, size uint64) bool) {
		for z := uint64(0); z < s.Slices && s.Size() > 0; z++ {
			for y := range s.Rows {
				if !yield(z*s.SlicePitch+y*s.RowPitch, s.RowBytes) {
					return
				}
			}
		}
	}
}

// written takes note of bytes that the host has supplied. Unless certain, they may be a command's results.
func (r region) written(certain bool) {
	for at, size := range runs(r.shape) {
		start := r.offset + at
		if certain {
			r.defined.Set(start, start+size, true)
		}
		// Cutting a hole for each row of a rectangle would cost more than naming the host is worth.
		if size == r.shape.Size() {
			r.writers.Clear(start, start+size)
		}
	}
	if r.exposed = r.exposed || !certain; certain && r.shape.Size() == r.size {
		r.race = nil
	}
}

// piece is a part of a region with one history.
type piece struct {
	offset, size uint64 // in the storage
	defined      bool
	writer
}

// pieces returns the history of a region's bytes, in the order in which a transfer packs them.
func (r region) pieces() (list []piece) {
	for at, size := range runs(r.shape) {
		for w := range r.writers.Parts(r.offset+at, r.offset+at+size) {
			for d := range r.defined.Parts(w.Start, w.End) {
				list = append(list, piece{d.Start, d.End - d.Start, d.Value, w.Value})
			}
		}
	}
	return list
}

// copyFrom gives a region the history of one of the same size.
func (r region) copyFrom(source region) {
	pieces, used := source.pieces(), uint64(0)
	r.holdsPointers, r.race = r.holdsPointers || source.holdsPointers, worse(r.race, source.race)
	for at, size := range runs(r.shape) {
		for start, end := r.offset+at, r.offset+at+size; start < end && len(pieces) > 0; {
			p := pieces[0]
			n := min(p.size-used, end-start)
			if p.signature == nil {
				r.writers.Clear(start, start+n)
			} else {
				p.base += start - (p.offset + used)
				r.writers.Set(start, start+n, p.writer)
			}
			if p.defined {
				r.defined.Set(start, start+n, true)
			} else {
				r.defined.Clear(start, start+n)
			}
			r.exposed = r.exposed || source.exposed
			if start, used = start+n, used+n; used == p.size {
				pieces, used = pieces[1:], 0
			}
		}
	}
}
