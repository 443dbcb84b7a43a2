package replay

import (
	"bytes"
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

// beforeRetyping saves the storages that a launch is about to retype, in a run that watches for that.
func (e *engine) beforeRetyping(k *kernel) (map[*storage]prior, error) {
	if !e.job.Watchful {
		return nil, nil
	}
	priors := map[*storage]prior{}
	for i := range k.args {
		param := &k.signature.params[i]
		var reached []*storage
		if m, ok := k.args[i].object.(*memory); ok && m.storage != nil && !m.readOnly {
			reached = append(reached, m.storage)
		}
		for _, address := range k.args[i].addresses {
			if a := lookup(&e.allocations.recorded, address); a != nil {
				reached = append(reached, a.storage)
			}
		}
		for _, s := range reached {
			if param.readOnly || !e.retypesRange(param.element, s, 0, s.size) {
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
	}
	return priors, nil
}

// afterRetyping gives back to their former writers the bytes before the first and after the last that a launch changed.
func (e *engine) afterRetyping(priors map[*storage]prior) error {
	for s, p := range priors {
		if err := e.drain(); err != nil || !e.idle() {
			return err
		}
		data, err := s.read(0, s.size)
		if err != nil {
			return err
		}
		for _, old := range p.writers {
			for _, now := range slices.Collect(s.writers.Parts(old.Start, old.End)) {
				if !now.Value.retyped {
					continue
				}
				start, end := changedRange(p.data, data, now.Start, now.End)
				if old.Value.signature == nil {
					start, end = now.Start, now.End
				}
				s.writers.Set(now.Start, now.End, old.Value)
				if now.Value.retyped = false; start < end {
					s.writers.Set(start, end, now.Value)
				}
			}
		}
	}
	return nil
}

// changedRange narrows a range to what differs in it, without splitting an aligned scalar.
func changedRange(before, after []byte, start, end uint64) (uint64, uint64) {
	const scalar = 8
	for start < end {
		next := min(end, (start/scalar+1)*scalar)
		if !bytes.Equal(before[start:next], after[start:next]) {
			break
		}
		start = next
	}
	for start < end {
		previous := max(start, (end-1)/scalar*scalar)
		if !bytes.Equal(before[previous:end], after[previous:end]) {
			break
		}
		end = previous
	}
	return start, end
}

// settleTypes judges again by what launches really changed, if retyped bytes passed only by the tolerance.
func (s *session) settleTypes(r *report) {
	if r.Lenient && !s.job.Once {
		if watched, err := s.again(func(j *job) { j.Watchful = true }); err == nil {
			s.job.Watchful = true
			r.Differences, r.Unlisted, r.Tolerated, r.Lenient = watched.Differences, watched.Unlisted, watched.Tolerated, watched.Lenient
		}
	}
	if r.Lenient {
		r.Doubtful = true
		r.Remarks = append(r.Remarks, "some values passed as floating-point, but an earlier kernel took them for another type; --exact or --against settles it")
	}
}
