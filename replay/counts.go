package replay

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/cltape/cltape/trace"
)

// counts are the numbers of a launch from which the number of elements that it writes usually follows.
type counts struct {
	items     uint64
	extents   []uint64 // in each dimension, and in work-groups
	arguments []uint64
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
		n.extents = append(n.extents, global, global+c.Arg("global_offset").At(i))
	}
	n.extents = append(n.extents, groups)
	const enough = 64
	for i := 0; i < len(k.args) && len(n.arguments) < enough; i++ {
		if a := &k.args[i]; a.object == nil && len(a.addresses) == 0 {
			// A vector or a struct may hold sizes too.
			for word := range slices.Chunk(a.value.Data[:min(len(a.value.Data), 64)], 4) {
				n.arguments = append(n.arguments, trace.Number(word))
			}
		}
	}
	const maxRemembered = 1 << 16
	if e.earlierCounts == nil {
		e.earlierCounts = map[uint64]bool{}
	}
	for _, count := range slices.Concat(n.extents, n.arguments, []uint64{n.items}) {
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
	looseFit     // it could follow from the launch's counts and macros, or from an earlier launch's
	exactFit     // it is one of the launch's counts
)

// spans reports whether a number is that of the launch's work-items, or one of its arguments.
func (n *counts) spans(number uint64) bool {
	return n != nil && (number == n.items || slices.Contains(n.arguments, number))
}

// fit judges a number of written elements. In an array that is short of them, one row or one work-group is just
// what a driver that stops early leaves.
func (e *engine) fit(w writer, written uint64, short bool) fit {
	n := w.counts
	switch {
	case n == nil: // the launch is in a command buffer
		return looseFit
	case n.spans(written) || !short && slices.Contains(n.extents, written):
		return exactFit
	case n.items == 0 || written%n.items == 0 || e.earlierCounts[written]:
		return looseFit
	}
	const perItem = 16
	numbers := slices.Concat(n.extents, n.arguments, e.macroValues(w.signature))
	for _, a := range numbers {
		if a > 0 && written%a == 0 && written/a <= perItem || slices.Contains(numbers, written-a) {
			return looseFit
		}
	}
	if isBox(written, numbers, 3) {
		return looseFit
	}
	return noFit
}

// isBox reports whether a count is the product of some sides, each of them one of the numbers less a border.
func isBox(count uint64, numbers []uint64, sides int) bool {
	const widestBorder = 16
	lengths := map[uint64]bool{}
	for _, n := range numbers {
		for border := range min(widestBorder, n/3) + 1 {
			if n > border && count%(n-border) == 0 {
				lengths[n-border] = true
			}
		}
	}
	for length := range lengths {
		if length == count || length > 1 && sides > 1 && isBox(count/length, numbers, sides-1) {
			return true
		}
	}
	return false
}

var numericMacro = regexp.MustCompile(`(?:-D\s*\w+=|#\s*define\s+\w+[ \t]+)\(?(\d+)`)

// macroValues returns the first numbers that a kernel's options and source give a name.
func (e *engine) macroValues(s *signature) (values []uint64) {
	const enough = 32
	for _, unit := range s.units {
		for _, match := range numericMacro.FindAllStringSubmatch(unit.Options+"\n"+string(e.textOf(unit)), -1) {
			if n, err := strconv.ParseUint(match[1], 10, 64); err == nil && len(values) < enough && !slices.Contains(values, n) {
				values = append(values, n)
			}
		}
	}
	return values
}
