package replay

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/cltape/cltape/replay/internal/spans"
)

// Bytes take their type from the last launch that could write them, and it may not have: kernels read through
// pointers that are not const, and one buffer may hold several arrays. Integers could so pass for floats and
// get a tolerance. Such bytes are marked as retyped. If the tolerance is ever needed for them, a further run
// watches what those launches really change, and leaves the rest with its former writer and type.

// retypes reports whether a type could give a writer's bytes a tolerance that they did not have.
func (e *engine) retypes(t *element, old writer) bool {
	switch {
	case old.signature == nil, t == nil && e.job.Assume == "":
		return false
	case t != nil && t.known && !t.layout.Floating() && e.job.Assume == "":
		return false
	case old.retyped || t == nil || old.element == nil:
		return old.retyped || t != old.element
	}
	return t != old.element && !(t.known && old.element.known && slices.Equal(t.layout, old.element.layout))
}

// retypesRange reports whether a type retypes any of a range.
func (e *engine) retypesRange(t *element, s *storage, start, end uint64) bool {
	for part := range s.writers.Parts(start, end) {
		if e.retypes(t, part.Value) {
			return true
		}
	}
	return false
}

// prior is a storage as a launch that retypes it found it.
type prior struct {
	data    []byte
	writers []spans.Span[writer]
}

// targets visits the storages that a kernel's arguments lead to, each with its parameter and the offset that
// the argument names.
func (e *engine) targets(k *kernel, visit func(s *storage, offset uint64, p param)) {
	for i := range k.args {
		p := k.signature.params[i]
		if m, ok := k.args[i].object.(*memory); ok && m.storage != nil {
			p.readOnly = p.readOnly || m.readOnly
			visit(m.storage, m.offset, p)
		}
		for _, address := range k.args[i].addresses {
			if a := pointee(&e.allocations.recorded, address); a != nil {
				visit(a.storage, address-a.address, p)
			}
		}
	}
}

// beforeRetyping saves the storages that a launch is about to retype, in a run that watches for that.
func (e *engine) beforeRetyping(k *kernel) (map[*storage]prior, error) {
	if !e.job.Watchful {
		return nil, nil
	}
	type place struct {
		storage *storage
		offset  uint64
	}
	types, watched := map[place]*element{}, map[*storage]bool{}
	e.targets(k, func(s *storage, offset uint64, p param) {
		if p.readOnly {
			return
		}
		// What changes under two types at once could be of either, so it stays retyped.
		if other, again := types[place{s, offset}]; again && other != p.element {
			watched[s] = false
		} else if _, decided := watched[s]; !decided && e.retypesRange(p.element, s, 0, s.size) {
			watched[s] = true
		}
		types[place{s, offset}] = p.element
	})
	priors := map[*storage]prior{}
	for s, watch := range watched {
		if !watch {
			continue
		}
		// A launch that a user event holds back cannot be watched, so its bytes stay retyped.
		if err := e.drain(); err != nil || !e.idle() {
			return nil, err
		}
		data, err := s.read(0, s.size)
		if err != nil {
			return nil, err
		}
		priors[s] = prior{data, slices.Collect(s.writers.Parts(0, s.size))}
	}
	return priors, nil
}

// afterRetyping gives back to their former writers the values that a launch left unchanged.
func (e *engine) afterRetyping(priors map[*storage]prior) error {
	for s, p := range priors {
		if err := e.drain(); err != nil || !e.idle() {
			return err
		}
		data, err := s.read(0, s.size)
		if err != nil {
			return err
		}
		var writers spans.Map[writer] // made anew, as only appending to one is quick
		for _, old := range p.writers {
			for now := range s.writers.Parts(old.Start, old.End) {
				e.divide(&writers, old.Value, now, p.data, data)
			}
		}
		s.writers = writers
	}
	return nil
}

// divide appends a range to writers, with each value under the launch that changed it or under its former writer.
func (e *engine) divide(writers *spans.Map[writer], former writer, now spans.Span[writer], before, after []byte) {
	const maxSpans = 1 << 20
	settled := now.Value
	settled.retyped = false
	switch {
	case now.Value.signature == nil:
		return
	case !now.Value.retyped || former.signature == nil:
		writers.Set(now.Start, now.End, settled)
		return
	case isZero(before[now.Start:now.End]) && !isZero(after[now.Start:now.End]):
		former = now.Value // kernels clear memory under any type, and the zeros that remain may well be results
	}
	unit := uint64(4)
	if layout := e.typeOf(now.Value, true); len(layout) > 0 && !layout.Mixed() {
		unit = uint64(layout[0].Size())
	}
	for at := now.Start; at < now.End; {
		end, w := min(now.End, at+unit-(at-now.Value.base)%unit), settled
		if writers.Len() >= maxSpans {
			end, w = now.End, now.Value
		} else if bytes.Equal(before[at:end], after[at:end]) {
			w = former
		}
		writers.Set(at, end, w)
		at = end
	}
}

// settleTypes judges again by what launches really changed, if retyped bytes passed only by the tolerance.
func (s *session) settleTypes(r *report) {
	if !r.Lenient || s.job.Watchful {
		return
	}
	watched, err := s.again(func(j *job) { j.Watchful = true })
	if err != nil {
		return
	}
	// That run only adds to what the first found, which it may not have repeated.
	merged := byKey(r.Differences)
	for _, d := range watched.Differences {
		if old, known := merged[d.Key]; !known || d.Differing > old.Differing {
			merged[d.Key] = d
		}
	}
	r.Differences = slices.SortedFunc(maps.Values(merged), func(a, b difference) int {
		return cmp.Or(cmp.Compare(a.Key.Record, b.Key.Record), cmp.Compare(a.Key.Storage, b.Key.Storage), cmp.Compare(a.Offset, b.Offset))
	})
	s.job.Watchful, r.Unlisted, r.Tolerated, r.Lenient = true, max(r.Unlisted, watched.Unlisted), watched.Tolerated, watched.Lenient
}
