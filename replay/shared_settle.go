package replay

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/internal/spans"
	"github.com/cltape/cltape/trace"
)

// settleShared checks what commands could write, at a moment when all had ended.
func (e *engine) settleShared() error {
	if err := e.drain(); err != nil {
		return err
	}
	for _, q := range e.queues {
		q.seen = q.ended
	}
	first, changed := len(e.report.Differences), false
	for _, a := range e.shared.touched {
		if a.freed {
			continue
		}
		wrote, err := e.settleAllocation(a)
		if err != nil {
			return err
		}
		changed = changed || wrote
		a.activity = activity{}
	}
	for i := range e.report.Differences[first:] {
		d := &e.report.Differences[first+i]
		d.Untouched = d.Guessed && !changed && !e.shared.elsewhere
	}
	e.shared = sharedMemory{touched: e.shared.touched[:0]}
	return nil
}

// settleAllocation compares an allocation with the recording, and then makes it the same, so that the next
// check starts from known contents. It reports whether this run's commands changed it.
func (e *engine) settleAllocation(a *allocation) (changed bool, err error) {
	ours := cl.At(a.ours, a.size)
	if !a.direct {
		if ours, err = a.read(0, a.size); err != nil {
			return false, err
		}
	}
	a.guess.alike = a.guess.unexplained != nil && a.resemblesResults(ours)
	for _, m := range a.changes {
		offset, size := m.Address-a.address, m.Shape.Size()
		changed = changed || e.differs(a.view[offset:][:size], ours[offset:][:size], offset)
	}
	for i := range a.changes {
		if err := e.takeChange(a, &a.changes[i], ours); err != nil {
			return false, err
		}
	}
	var wrong []spans.Span[bool]
	for part := range a.suspects().Parts(0, a.size) {
		if part.Value && e.differs(a.view[part.Start:part.End], ours[part.Start:part.End], part.Start) {
			wrong = append(wrong, part)
		}
	}
	if e.job.Peer == nil {
		whole := region{a.storage, 0, trace.Linear(a.size)}
		k := check{region: whole, history: whole.pieces(), exposed: true, expected: a.view, actual: a.view}
		if wrong != nil {
			k.actual = bytes.Clone(ours)
			e.allocations.reconcile(a.view, k.actual, 0)
		}
		e.compare(k, wrong == nil)
		e.reportGuess(a)
	}
	for _, part := range wrong {
		if err := e.publish(a, part.Start, part.End-part.Start); err != nil {
			return false, err
		}
	}
	e.track(a)
	return changed, nil
}

// takeChange puts a recorded change in the view. A command may have overwritten only part of a word that was taken
// for a pointer, such as one that malloc left behind. The rest of that word gets its recorded bytes back in ours.
func (e *engine) takeChange(a *allocation, m *trace.Memory, ours []byte) error {
	offset, t := m.Address-a.address, &e.allocations
	view := a.view[offset:][:m.Shape.Size()]
	if equal, err := e.file.EqualBlob(m.Blob, ours[offset:][:len(view)]); err != nil {
		return err
	} else if equal {
		copy(view, ours[offset:])
		return nil
	}
	var pointers []storedPointer
	eachPointer(&t.recorded, view, offset, func(word []byte, address uint64) {
		if target := pointee(&t.recorded, address); target != nil {
			pointers = append(pointers, storedPointer{offset + uint64(len(view)-len(word)), address, target.ours + address - target.address})
		}
	})
	if err := e.file.ReadBlob(m.Blob, view); err != nil {
		return err
	}
	for _, p := range pointers {
		recorded, word := a.view[p.offset:][:8], ours[p.offset:][:8]
		if pointee(&t.recorded, trace.Number(recorded)) != nil {
			continue // it is still a pointer, and is compared as one
		}
		for i := range word {
			if recorded[i] == byte(p.recorded>>(8*i)) && word[i] == byte(p.ours>>(8*i)) {
				word[i] = recorded[i]
			}
		}
		if err := a.write(p.offset, word); err != nil {
			return err
		}
	}
	return nil
}

// storedPointer is a word of an allocation that has been relocated.
type storedPointer struct{ offset, recorded, ours uint64 }

// suspects returns the ranges of an allocation that may differ from its view: what the recording or this run changed.
func (a *allocation) suspects() *spans.Map[bool] {
	ranges := new(spans.Map[bool])
	add := func(start, end uint64) { ranges.Set(start/8*8, min((end+7)/8*8, a.size), true) } // a pointer must stay whole
	if !a.tracker.Written(add) {
		add(0, a.size)
	}
	for _, m := range a.changes {
		add(m.Address-a.address, m.Address-a.address+m.Shape.Size())
	}
	return ranges
}

// track is called when an allocation equals its view, and may let the next comparisons leave out the pages that
// stay unwritten. Beginning anew slows the next launch by a fault for each page that it writes, so it is done ever
// more rarely. Page tables know nothing of a GPU's writes.
func (e *engine) track(a *allocation) {
	a.settles++
	due := a.settles > 1 && bits.OnesCount(a.settles) == 1 && bits.TrailingZeros(a.settles)%2 == 0 // 4, 16, 64 and so on
	if due && a.direct && a.size >= largeShared && !slices.ContainsFunc(e.target.used, func(d *device) bool { return d.Type != "cpu" }) {
		a.tracker.Start(cl.At(a.ours, a.size))
	}
}
