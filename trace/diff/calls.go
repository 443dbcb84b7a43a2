package diff

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/trace"
)

// CallDifference is the first call in which two programs part ways.
type CallDifference struct {
	// Calls has a nil for a trace that has no call to go with the other's.
	Calls Pair[*Call] `json:"calls"`
	// What is "function", the name of a parameter, "argument N" of a kernel, "contents" or "status".
	What string `json:"what"`
}

// Call is one side of a CallDifference.
type Call struct {
	Index    int64  `json:"call"`
	Function string `json:"function"`

	Record   *trace.Call      `json:"-"`
	Objects  *trace.Objects   `json:"-"` // as they were at the call
	Argument *trace.KernelArg `json:"-"` // that differs, if one does and this side has it
}

// none stands for a call that a trace lacks.
const none = -1

func compareCalls(files Pair[*trace.File], launchesOnly bool) (*CallDifference, error) {
	hasData := !files[0].Header.NoData && !files[1].Header.NoData
	open := func(anyOrder bool) Pair[*steps] {
		// A replay's own objects come between the program's.
		anyOrder = anyOrder || launchesOnly
		return Pair[*steps]{newSteps(files[0], anyOrder, launchesOnly, hasData), newSteps(files[1], anyOrder, launchesOnly, hasData)}
	}
	sides, anyOrder := open(false), false
	first := firstInOrder(sides)
	if first != (Pair[int64]{none, none}) && (sides[0].hasThreads() || sides[1].hasThreads()) {
		anyOrder = true
		sides = open(anyOrder)
		first = firstInAnyOrder(sides)
	}
	// What follows the end of an incomplete trace is not a difference.
	for side, s := range sides {
		if s.err != nil || first[side] == none && (first[1-side] == none || s.cut()) {
			return nil, cmp.Or(sides[0].err, sides[1].err)
		}
	}
	return describe(open(anyOrder), first), nil
}

func firstInOrder(sides Pair[*steps]) Pair[int64] {
	for {
		a, b := sides[0].next(), sides[1].next()
		if a.call == none || b.call == none || a.hash != b.hash {
			return Pair[int64]{a.call, b.call}
		}
	}
}

// firstInAnyOrder cancels equal calls, and returns the first of those that are left. It prefers a pair
// of one function.
func firstInAnyOrder(sides Pair[*steps]) Pair[int64] {
	type surplus struct {
		step      // the earliest
		count int // positive for the first trace
	}
	left := map[uint64]surplus{}
	for more := true; more && len(left) < maxUnpaired; {
		more = false
		for side, t := range sides {
			s := t.next()
			if s.call == none {
				continue
			}
			entry, known := left[s.hash]
			if more = true; !known {
				entry.step = s
			}
			if entry.count += 1 - 2*side; entry.count == 0 {
				delete(left, s.hash)
			} else {
				left[s.hash] = entry
			}
		}
	}
	var rest Pair[[]step]
	for _, entry := range left {
		side := min(1, max(0, -entry.count))
		rest[side] = append(rest[side], entry.step)
	}
	first, lead := Pair[int64]{none, none}, step{}
	for side, all := range rest {
		other := func(s step) int {
			if s.fn == lead.fn {
				return 0
			}
			return 1
		}
		if len(all) > 0 {
			lead = slices.MinFunc(all, func(a, b step) int { return cmp.Or(cmp.Compare(other(a), other(b)), cmp.Compare(a.call, b.call)) })
			first[side] = lead.call
		}
	}
	return first
}

// describe reads the traces again, up to the calls that differ.
func describe(sides Pair[*steps], calls Pair[int64]) *CallDifference {
	d := &CallDifference{What: "function"}
	for side, t := range sides {
		if calls[side] == none {
			continue
		}
		t.wanted = calls[side]
		for s := t.next(); s.call != none && s.call != calls[side]; s = t.next() {
		}
		if c := t.record; c != nil {
			d.Calls[side] = &Call{Index: c.Index, Function: c.Func.Name, Record: c, Objects: &t.objects}
		}
	}
	a, b := sides[0].fields, sides[1].fields
	i := 0
	for i < len(a) && i < len(b) && a[i].name == b[i].name && a[i].hash == b[i].hash {
		i++
	}
	for side, t := range sides {
		if i < len(t.fields) && d.Calls[1-side] != nil && (d.What == "function" || d.What == t.fields[i].name) {
			d.What, d.Calls[side].Argument = t.fields[i].name, t.fields[i].argument
		}
	}
	return d
}
