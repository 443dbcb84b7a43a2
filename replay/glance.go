package replay

import (
	"cmp"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace/api"
)

// A kernel that clears new memory for the next one can do nothing and still pass on zeros, and no result need show
// it. So the first launch of each kernel that is given new memory is followed by a glance at the start of that. A
// run on poison waits for it. No other run may, since a wait would hide a driver's faults in the order of commands.

// glance is a look at what a kernel left in new memory.
type glance struct {
	kernel *signature
	data   []byte // nil if there was no way to look
	// The read that fills data, if that may still be under way.
	platform *cl.Platform
	event    uint64
	// used is the record in which another kernel was first given the memory, or 0.
	used int64
}

// glanceAfter follows a launch.
func (e *engine) glanceAfter(k *kernel, q *queue) (err error) {
	if !e.report.Filled || e.job.Once || e.job.steps() || e.alone.task != nil {
		return nil
	}
	first := !k.signature.glanced
	e.targets(k, func(s *storage, offset uint64, p param) {
		if g := s.glance; g != nil && g.used == 0 && g.kernel != k.signature {
			g.used = e.record
		}
		if !s.fresh || p.readOnly {
			return
		}
		if s.fresh = false; first && offset < s.size && !s.defined.At(offset).Value && err == nil {
			k.signature.glanced, s.glance = true, &glance{kernel: k.signature}
			e.glances = append(e.glances, s.glance)
			err = e.look(s, offset, q)
		}
	})
	return err
}

// look gives a storage's glance the first bytes from an offset, as a queue's latest command leaves them.
func (e *engine) look(s *storage, offset uint64, q *queue) (err error) {
	const enough = 16 << 10
	g, size, isImage := s.glance, min(s.size-offset, enough), s.memory != nil && s.memory.image != nil
	switch {
	case q.all.holder() != nil:
	case e.job.Poison:
		if isImage {
			offset, size = 0, s.size
		}
		if err = e.finish(q); err == nil {
			g.data, err = s.read(offset, size)
		}
	case q.inOrder && s.memory != nil && !isImage:
		cl.CatchUp() // so that no command that was put off is hidden too
		cl.Unrecorded(func() {
			data, event := make([]byte, size), cl.List(0)
			if q.platform.Do(api.ClEnqueueReadBuffer, q.handle, s.memory.handle, 0, offset, size, cl.Address(data), 0, 0, event) == nil {
				g.data, g.platform, g.event = data, q.platform, cl.Load(event)
			}
		})
	}
	return err
}

// endGlances reports the kernels whose work another builds on, where nothing shows that they did any.
func (e *engine) endGlances() {
	for _, g := range e.glances {
		if g.event != 0 {
			cl.Unrecorded(func() {
				_ = g.platform.Do(api.ClWaitForEvents, 1, cl.List(g.event)) // a read that failed leaves zeros, which show nothing
				_ = g.platform.Do(api.ClReleaseEvent, g.event)
			})
		}
		if g.used > 0 && isAll(g.data, e.job.filling()) {
			e.report.Idler, e.report.IdlersUsed = cmp.Or(e.report.Idler, g.kernel.name), max(e.report.IdlersUsed, g.used)
		}
	}
	e.glances = nil
}
