package replay

import (
	"cmp"

	"github.com/cltape/cltape/replay/internal/cl"
)

// A kernel that clears new memory for the next one can do nothing and still pass on zeros, and no result need
// show it. So the first launch of each kernel is followed by a glance at the new memory that it could write.

// freshness is what glances have shown of a storage.
type freshness struct {
	fresh bool // it was filled, and has had no glance
	// idler is a kernel that may have left it as it was filled.
	idler *signature
}

// glance follows a launch. It reports a kernel whose work a later one builds on, if nothing shows that it did any.
func (e *engine) glance(k *kernel, q *queue) (err error) {
	if k.signature.glanced || e.job.Once || e.job.steps() || e.alone.task != nil {
		return nil
	}
	k.signature.glanced = true
	e.targets(k, func(s *storage, offset uint64, p param) {
		if s.idler != nil && s.idler != k.signature {
			e.report.Idler = cmp.Or(e.report.Idler, s.idler.name)
		}
		if !s.fresh || p.readOnly || offset >= s.size || s.defined.At(offset).Value || err != nil {
			return
		}
		s.fresh, s.idler = false, k.signature
		// Among commands that may run side by side, a wait could hide a fault in their order. The run on poison looks instead.
		if q.all.holder() != nil || !e.job.Poison && (len(e.queues) > 1 || !q.inOrder) {
			return
		}
		if err = e.finish(q); err == nil && s.hasOtherThan(e.job.filling(), offset) {
			s.idler = nil
		}
	})
	return err
}

// hasOtherThan reports whether the first bytes from an offset are seen not to be all the same given one.
func (s *storage) hasOtherThan(b byte, offset uint64) (has bool) {
	const enough = 64 << 10
	size := min(s.size-offset, enough)
	if s.memory != nil && s.memory.image != nil {
		offset, size = 0, s.size
	}
	cl.Unrecorded(func() {
		data := make([]byte, size)
		has = s.transfer(&s.context.quiet, offset, data, false) == nil && !isAll(data, b)
	})
	return has
}
