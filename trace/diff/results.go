package diff

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
)

// Results is the outcome of comparing what two programs got back from their devices.
type Results struct {
	Compared       int64             `json:"compared_results"`
	Differing      int64             `json:"differing_results"`
	CheckedBytes   uint64            `json:"checked_bytes"`
	UncheckedBytes uint64            `json:"unchecked_bytes"`  // never written or seen, overwritten by another read, or doubted
	Tolerated      uint64            `json:"tolerated_values"` // floating-point values that differ within the tolerance
	First          *ResultDifference `json:"first_result_difference"`
	Doubted        *Doubt            `json:"first_doubted_result"`
}

// ResultDifference is a result that differs. If a Source is nil or their sizes differ, Bytes is empty.
type ResultDifference struct {
	Sources Pair[*Source] `json:"sources"`
	Bytes
	position int64 // the call in the first trace by which it had happened
	unfilled bool  // only kernels had written there, and perhaps not everywhere
}

// maxUnpaired bounds how many reads or calls may await their counterparts.
const maxUnpaired = 1 << 18

type comparison struct {
	files     Pair[*trace.File]
	tolerance compare.Tolerance
	sameWork  func() bool // the runs made the same calls on the same devices; it waits until that is known
	Results
	notes    []string
	gaveUp   bool // some results were not reached
	oneSided bool // a read failed in only one run

	sides      Pair[*reads]
	extraReads bool // a replay took checkpoints
}

func (c *comparison) run() error {
	for _, f := range c.files {
		if f.Header.NoData {
			c.notes = append(c.notes, f.Path+" was recorded with --no-data, so it holds no results")
			return nil
		}
	}
	c.extraReads = hasCheckpoints(c.files[0]) != hasCheckpoints(c.files[1])
	c.pairInOrder()
	a, b := c.sides[0], c.sides[1]
	if c.Differing > 0 && (a.threaded || b.threaded || c.extraReads) && a.err == nil && b.err == nil {
		c.Results, c.gaveUp = Results{}, false
		if c.pairInAnyOrder(); !c.extraReads {
			c.notes = append(c.notes, "the reads came from several threads, so they were paired in any order")
		}
	}
	if c.gaveUp {
		c.notes = append(c.notes, "too many reads had no counterpart, so the rest were not compared")
	}
	if c.oneSided {
		c.gaveUp, c.notes = true, append(c.notes, "a read delivered nothing in one of the runs; cltape check shows commands that failed")
	}
	if err := cmp.Or(c.sides[0].err, c.sides[1].err); err != nil || !a.shared && !b.shared {
		return err
	}
	return c.compareShared()
}

// alternate takes reads from the trace that is behind, while visit says how many await a counterpart.
func (c *comparison) alternate(anyOrder bool, visit func(side int, r *read) (unpaired int)) {
	c.sides = Pair[*reads]{newReads(c.files[0], anyOrder), newReads(c.files[1], anyOrder)}
	for more := true; more && !c.gaveUp; {
		more = false
		for side, t := range c.sides {
			if r := t.next(); r != nil {
				more, c.gaveUp = true, c.gaveUp || visit(side, r) > maxUnpaired
			}
		}
	}
}

func ordered(side int, own, other *read) Pair[*read] {
	if side == 0 {
		return Pair[*read]{own, other}
	}
	return Pair[*read]{other, own}
}

func (c *comparison) pairInOrder() {
	waiting, count := map[int64]Pair[*read]{}, 0
	c.alternate(false, func(side int, r *read) int {
		pair, half := waiting[r.number]
		if pair[side] = r; half {
			delete(waiting, r.number)
			count -= pair[1-side].weight()
			c.judge(pair)
		} else {
			waiting[r.number], count = pair, count+r.weight()
		}
		return count
	})
	for pair := range maps.Values(waiting) {
		c.judge(pair)
	}
}

// shape is what two reads must share to be paired in any order.
type shape struct {
	offset, size uint64
	after        Launch
}

func (c *comparison) shapeOf(r *read) shape {
	s := shape{r.offset, r.blob.Size(), r.after}
	// Threads renumber launches. A replay does not, and a read that it added after another launch must not
	// stand in for the program's.
	if !c.extraReads {
		s.after.Number = 0
	}
	return s
}

// pairInAnyOrder pairs reads that are equal, and then the rest by their shapes.
func (c *comparison) pairInAnyOrder() {
	type key struct {
		shape
		hash uint64
	}
	waiting, count := Pair[map[key][]*read]{{}, {}}, 0
	c.alternate(true, func(side int, r *read) int {
		k := key{c.shapeOf(r), c.sides[side].hash(r.blob.Slice(r.written.low, r.written.size()), r.space)}
		equal := waiting[1-side][k]
		if len(equal) == 0 {
			waiting[side][k], count = append(waiting[side][k], r), count+r.weight()
			return count
		}
		if waiting[1-side][k], count = equal[1:], count-equal[0].weight(); len(equal) == 1 {
			delete(waiting[1-side], k)
		}
		c.judge(ordered(side, r, equal[0]))
		return count
	})
	rest := func(side int) []*read {
		return slices.SortedFunc(slices.Values(slices.Concat(slices.Collect(maps.Values(waiting[side]))...)),
			func(a, b *read) int { return cmp.Compare(a.number, b.number) })
	}
	byShape := map[shape][]*read{}
	for _, r := range rest(1) {
		byShape[c.shapeOf(r)] = append(byShape[c.shapeOf(r)], r)
	}
	for _, r := range rest(0) {
		pair := Pair[*read]{r, nil}
		if like := byShape[c.shapeOf(r)]; len(like) > 0 {
			if c.First == nil {
				c.moveNearestFirst(r, like)
			}
			pair[1], byShape[c.shapeOf(r)] = like[0], like[1:]
		}
		c.judge(pair)
	}
	for _, like := range byShape {
		for _, r := range like {
			c.judge(Pair[*read]{nil, r})
		}
	}
}

// moveNearestFirst finds the likeliest counterpart for the difference that will be shown.
func (c *comparison) moveNearestFirst(r *read, others []*read) {
	const tries = 16
	least := uint64(math.MaxUint64)
	for i, other := range others[:min(len(others), tries)] {
		if difference, _ := c.compareReads(Pair[*read]{r, other}, nil); difference.Differing < least {
			least, others[0], others[i] = difference.Differing, other, others[0]
		}
	}
}

// judge compares two reads, of which one may be missing.
func (c *comparison) judge(pair Pair[*read]) {
	d := ResultDifference{position: cmp.Or(pair[0], pair[1]).call}
	switch a, b := pair[0], pair[1]; {
	case a == nil || b == nil:
		side := slices.IndexFunc(pair[:], func(r *read) bool { return r != nil })
		if c.excused(side, pair[side]) {
			return
		}
		d.position += math.MaxInt64 / 2 // reads that have counterparts say more
	case !a.known || !b.known:
		c.oneSided = c.oneSided || a.failed != b.failed
		c.UncheckedBytes += max(a.blob.Size(), b.blob.Size())
		return
	case a.blob.Size() == b.blob.Size():
		var checked uint64
		if d.Bytes, checked = c.compareReads(pair, nil); d.Differing > 0 {
			rest := c.withoutLeftovers(pair, d.Bytes)
			if rest.Differing == 0 && (c.Doubted == nil || a.call < c.Doubted.Call) {
				c.Doubted = &Doubt{a.call, d.Offset}
			}
			d.Bytes, checked = rest, checked-min(checked, d.Differing-min(d.Differing, rest.Differing))
		}
		c.CheckedBytes, c.UncheckedBytes = c.CheckedBytes+checked, c.UncheckedBytes+a.blob.Size()-checked
		if c.Tolerated += d.tolerated; d.Differing == 0 {
			c.Compared += int64(min(checked, 1))
			return
		}
		d.unfilled = d.Offset < a.filled.low || d.Offset >= a.filled.high
	}
	for side, r := range pair {
		if r != nil {
			d.Sources[side] = r.source()
		}
	}
	c.differ(d)
}

// excused reports whether a read that the other trace lacks says nothing about the results.
func (c *comparison) excused(side int, r *read) bool {
	if c.sides[side].anyOrder && c.extraReads && hasCheckpoints(c.files[side]) {
		return true
	}
	if c.gaveUp && c.sides[side].anyOrder || c.sides[1-side].cut() || !r.known {
		c.UncheckedBytes += r.blob.Size()
		return true
	}
	return false
}

func (c *comparison) differ(d ResultDifference) {
	c.Compared++
	if c.Differing++; c.First == nil || d.position < c.First.position {
		c.First = &d
	}
}

// programsOwn returns the hull of some part of two reads. A checkpoint writes whole buffers back, which
// does not make all their bytes results, so it has no say against a run without checkpoints.
func (c *comparison) programsOwn(pair Pair[*read], part func(*read) interval) interval {
	for side, r := range pair {
		if c.extraReads && !hasCheckpoints(c.files[side]) {
			return part(r)
		}
	}
	return part(pair[0]).hull(part(pair[1]))
}

// compareReads compares two reads of one size, less any leftovers if it is given somewhere to count them.
func (c *comparison) compareReads(pair Pair[*read], l *leftovers) (difference Bytes, checked uint64) {
	part := c.programsOwn(pair, func(r *read) interval { return r.written })
	part.high = min(part.high, pair[0].blob.Size())
	blobs := Pair[trace.Blob]{pair[0].blob.Slice(part.low, part.size()), pair[1].blob.Slice(part.low, part.size())}
	layout := c.layoutOf(pair)
	for offset := uint64(0); offset < part.size(); offset += pieceSize {
		data := Pair[[]byte]{c.sides[0].piece(blobs[0], offset), c.sides[1].piece(blobs[1], offset)}
		if c.sides[0].err != nil || c.sides[1].err != nil {
			return difference, offset
		}
		if l != nil {
			l.blank(part.low+offset, data)
		}
		if layout.Floating() {
			array := compare.Array{Type: layout, Offset: part.low + offset, Base: -pair[0].offset, Expected: data[0], Actual: data[1]}
			difference.addFloats(array, c.tolerance)
		} else {
			difference.add(part.low+offset, data, Pair[space]{pair[0].space, pair[1].space})
		}
	}
	return difference, part.size()
}

// layoutOf returns the type of two reads' elements, or nil if they are just bytes.
func (c *comparison) layoutOf(pair Pair[*read]) compare.Type {
	declared := compare.Named(pair[0].element)
	if declared == nil || declared[0].Size() == 1 || pair[0].element != pair[1].element {
		return compare.Named(c.tolerance.Assume)
	}
	return declared
}
