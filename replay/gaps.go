package replay

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
)

// gap is new memory that a launch could write and seems not to have. A run on zeros finds only those that are
// Blank, since a zero may be a result. What they mean is decided in unwritten.go.
type gap struct {
	Launch int64
	Kernel string
	Size   uint64 // of the stretch of the check that the launch was the last to be given
	// Blank says that all of that is as it was filled, First that it begins the launch's array, and Data that
	// the recording has more than zeros there.
	Blank, First, Data bool

	compare.Gaps
	Fit fit
	// Lucky counts the recorded bytes that happen to equal the poison.
	Lucky uint64
}

// findGaps returns the gaps of a check that are not plainly garbage.
func (e *engine) findGaps(k *check) (gaps []gap) {
	at := uint64(0)
	for history := k.history; len(history) > 0; {
		first, start, undefined := history[0], at, uint64(0)
		for ; len(history) > 0 && history[0].writer == first.writer; history = history[1:] {
			if at += history[0].size; !history[0].defined {
				undefined += history[0].size
			}
		}
		if undefined == 0 || first.signature == nil {
			continue
		}
		expected, actual := k.expected[start:at], k.actual[start:at]
		g := gap{Launch: first.launch, Kernel: first.signature.name, Size: at - start, First: first.offset == first.base}
		if g.Blank = undefined == g.Size && isAll(actual, e.job.filling()); g.Blank {
			g.Data = !isZero(expected)
		} else if !e.job.Poison || bytes.IndexByte(actual, compare.Poison) < 0 {
			continue
		} else {
			value, element := e.sizesOf(first.writer)
			skip := min((first.base-first.offset)%value, g.Size)
			g.Gaps = compare.FindGaps(expected[skip:], actual[skip:], int(value), int(element))
			g.Fit = first.counts.fit(g.Written)
		}
		for i := 0; i < len(actual) && e.job.Poison; i++ {
			if actual[i] == compare.Poison && expected[i] == compare.Poison {
				g.Lucky++
			}
		}
		gaps = append(gaps, g)
	}
	return gaps
}

// sizesOf returns the size of the values that a writer stores, and of the elements that these make up.
func (e *engine) sizesOf(w writer) (value, element uint64) {
	layout := e.typeOf(w, true)
	if value = 4; len(layout) == 0 {
		return value, value
	} else if !layout.Mixed() {
		value = uint64(layout[0].Size())
	}
	if element = uint64(layout.Size()); w.element != nil {
		element *= uint64(max(w.element.lanes, 1))
	}
	return value, element
}

// counts are the numbers of a launch from which the number of elements that it writes usually follows.
type counts struct {
	items  uint64
	others []uint64 // its work-groups, its extent in each dimension, and its integer arguments
}

// countsOf returns those of a launch in a run on poison, and otherwise nil.
func (e *engine) countsOf(c *call, k *kernel) *counts {
	if !e.job.Poison {
		return nil
	}
	n, groups := &counts{items: 1}, uint64(1)
	for i := range min(c.Arg("global_size").Len(), int(c.Arg("work_dim").Word)) {
		global := c.Arg("global_size").At(i)
		n.items, groups = n.items*global, groups*global/cmp.Or(c.Arg("local_size").At(i), global, 1)
		n.others = append(n.others, global, global+c.Arg("global_offset").At(i))
	}
	n.others = append(n.others, groups)
	for i := range k.args {
		if a := &k.args[i]; a.object == nil && len(a.addresses) == 0 {
			// A vector or a struct may hold sizes too.
			for word := range slices.Chunk(a.value.Data[:min(len(a.value.Data), 64)], 4) {
				n.others = append(n.others, trace.Number(word))
			}
		}
	}
	return n
}

// fit says how well a number of written elements is accounted for.
type fit uint8

const (
	noFit    fit = iota
	looseFit     // it could follow from the counts
	exactFit     // it is one of them
)

func (n *counts) fit(written uint64) fit {
	const perItem = 16
	switch {
	case n == nil: // the launch is in a command buffer
		return looseFit
	case written == n.items || slices.Contains(n.others, written):
		return exactFit
	case n.items == 0 || written%n.items == 0:
		return looseFit
	}
	for _, a := range n.others {
		if a > 0 && written%a == 0 && (written/a <= perItem || slices.Contains(n.others, written/a)) || slices.Contains(n.others, written-a) {
			return looseFit
		}
	}
	return noFit
}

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
		// Among commands that may run side by side, a wait could hide a fault in their order.
		if len(e.queues) > 1 || !q.inOrder || e.unset > 0 {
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
