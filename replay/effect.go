package replay

import (
	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// effect is what a copy or a fill does to memory. Parameters of one name mean the same in every such
// function, in a queue or in a command buffer.
type effect struct{ to, from region }

// effectOf checks the ranges of a command, and gives it this run's addresses.
func (e *engine) effectOf(c *call) (x effect, err error) {
	f := c.Func
	switch {
	case f.Param("dst") >= 0:
		if x.from, err = c.regionOf("src", "src_", "dst"); err == nil {
			x.to, err = c.regionOf("dst", "dst_", "src")
		}
	case f.Param("mem") >= 0:
		x.to, err = c.regionOf("mem", "", "")
	case f.Param("dst_ptr") >= 0:
		if x.from, err = e.bindAllocation(c, "src_ptr"); err == nil {
			x.to, err = e.bindAllocation(c, "dst_ptr")
		}
	case f.Param("ptr") >= 0:
		x.to, err = e.bindAllocation(c, "ptr")
	}
	if f.Param("pattern") >= 0 && c.word("pattern") != 0 && x.to.storage != nil {
		e.relocate(cl.At(c.word("pattern"), uint64(len(c.Arg("pattern").Data))), 0, x.to.storage)
	}
	// The driver has only itself to blame if it takes a range of its own object that it once refused.
	if err == errOutside && c.Status != 0 && f.Param("size") >= 0 && f.Param("ptr") < 0 && f.Param("dst_ptr") < 0 {
		return effect{}, nil
	}
	return x, err
}

// apply takes note of the effect of a queue's latest command.
func (e *engine) apply(x effect, q *queue) {
	switch {
	case x.to.storage == nil:
		return
	case x.from.storage == nil:
		x.to.written(true)
	default:
		x.to.copyFrom(x.from)
	}
	x.to.race = worse(x.to.race, e.raceOf(e.watch.call))
	e.touch(x.to.storage, q)
}

// regionOf returns the part of a memory object that a command names. The prefix is that of its offset,
// origin and pitches. A buffer that is copied to or from an image takes its size from that other object.
func (c *call) regionOf(name, prefix, other string) (region, error) {
	m := c.object(name).(*memory)
	if m.storage == nil || m.storage.gone() {
		return region{}, errMalformed
	}
	offset, shape := c.Arg(prefix+"offset").Word, trace.Linear(c.Arg("size").Word)
	origin, extent := c.Arg(prefix+"origin"), c.Arg("region")
	partner, _ := c.object(other).(*memory)
	switch {
	case m.image != nil && origin.Len() == 3 && extent.Len() == 3:
		offset, shape = m.image.locate(origin, extent)
	case origin.Len() == 3:
		offset, shape = rectangle(origin, extent, c.Arg(prefix+"row_pitch").Word, c.Arg(prefix+"slice_pitch").Word)
	case partner != nil && partner.image != nil && extent.Len() == 3:
		_, pixels := partner.image.locate(trace.Arg{}, extent)
		shape = trace.Linear(pixels.Size())
	}
	if !fits(offset, shape, m.size) {
		return region{}, errOutside
	}
	return region{m.storage, m.offset + offset, shape}, nil
}

// pitched returns the shape of rows whose pitches may be 0 for no padding.
func pitched(rowBytes, rows, slices, rowPitch, slicePitch uint64) trace.Shape {
	if rowPitch == 0 {
		rowPitch = rowBytes
	}
	if slicePitch == 0 {
		slicePitch = rowPitch * rows
	}
	return trace.Shape{RowBytes: rowBytes, Rows: rows, Slices: slices, RowPitch: rowPitch, SlicePitch: slicePitch}
}

func rectangle(origin, extent trace.Arg, rowPitch, slicePitch uint64) (offset uint64, s trace.Shape) {
	s = pitched(extent.At(0), extent.At(1), extent.At(2), rowPitch, slicePitch)
	return origin.At(0) + origin.At(1)*s.RowPitch + origin.At(2)*s.SlicePitch, s
}

func init() {
	handle((*engine).enqueueUSMFill, api.ClEnqueueMemFillINTEL, api.ClEnqueueMemsetINTEL)
}

func (e *engine) enqueueUSMFill(c *call) error {
	value := c.Arg("value").Word
	if e.usmOnSVM(c.queue().device.root) {
		c.become(api.ClEnqueueSVMMemFill)
	} else if c.Status == 0 {
		c.become(api.ClEnqueueMemFillINTEL) // not every driver kept the memset
	}
	if c.Func.ID == api.ClEnqueueMemsetINTEL {
		c.set("pattern", cl.List(value))
		c.set("pattern_size", 1)
	}
	return e.enqueue(c)
}
