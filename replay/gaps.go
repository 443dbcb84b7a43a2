package replay

import (
	"bytes"
	"cmp"
	"slices"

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

// findGaps returns the gaps of a check.
func (e *engine) findGaps(k *check) (gaps []gap) {
	at := uint64(0)
	for history := k.history; len(history) > 0; {
		first, start, undefined := history[0], at, uint64(0)
		for ; len(history) > 0 && history[0].writer == first.writer; history = history[1:] {
			if at += history[0].size; !history[0].defined {
				undefined += history[0].size
			}
		}
		// A kernel may also carry another's gaps into memory that the host has written.
		expected, actual := k.expected[start:at], k.actual[start:at]
		if first.signature == nil || undefined == 0 && (!e.job.Poison || bytes.Equal(expected, actual)) {
			continue
		}
		g := gap{Launch: first.launch, Kernel: first.signature.name, Size: at - start, First: first.offset == first.base}
		if g.Blank = undefined == g.Size && isAll(actual, e.job.filling()); g.Blank {
			g.Data = !isZero(expected)
		} else if !e.job.Poison || bytes.IndexByte(actual, compare.Poison) < 0 {
			continue
		} else {
			value, element := e.sizesOf(first.writer)
			skip := min((first.base-first.offset)%value, g.Size)
			g.Gaps = compare.FindGaps(expected[skip:], actual[skip:], int(value), int(element))
			if g.Fit = first.counts.fit(g.Written); e.earlierCounts[g.Written] {
				g.Fit = max(g.Fit, looseFit)
			}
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
	const maxRemembered = 1 << 16
	if e.earlierCounts == nil {
		e.earlierCounts = map[uint64]bool{}
	}
	for _, count := range append(n.others, n.items) {
		if len(e.earlierCounts) < maxRemembered {
			e.earlierCounts[count] = true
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
