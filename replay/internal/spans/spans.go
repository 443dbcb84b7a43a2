// Package spans maps ranges of addresses to values.
package spans

import (
	"iter"
	"slices"
)

// Span is a value for the addresses from Start up to, but without, End.
type Span[T comparable] struct {
	Start, End uint64
	Value      T
}

// Map holds disjoint spans in order, and joins neighbours of equal value. The zero value is empty.
type Map[T comparable] struct{ spans []Span[T] }

// Len returns the number of spans.
func (m *Map[T]) Len() int { return len(m.spans) }

// search returns the position of the first span that ends after the address.
func (m *Map[T]) search(address uint64) int {
	low, high := 0, len(m.spans)
	for low < high {
		if middle := (low + high) / 2; m.spans[middle].End > address {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// At returns the span that holds an address, or the zero Span.
func (m *Map[T]) At(address uint64) (span Span[T]) {
	if i := m.search(address); i < len(m.spans) && m.spans[i].Start <= address {
		return m.spans[i]
	}
	return span
}

// Bounds returns the start of the first span and the end of the last.
func (m *Map[T]) Bounds() (start, end uint64) {
	if len(m.spans) == 0 {
		return 0, 0
	}
	return m.spans[0].Start, m.spans[len(m.spans)-1].End
}

// Set gives a range a value.
func (m *Map[T]) Set(start, end uint64, value T) {
	if start >= end {
		return
	}
	i := m.search(start)
	switch within := i < len(m.spans) && m.spans[i].Start <= start && m.spans[i].End >= end; {
	case within && m.spans[i].Value == value:
		return
	case within && m.spans[i].Start == start && m.spans[i].End == end:
		m.spans[i].Value = value
	default:
		m.Clear(start, end)
		i = m.search(start)
		m.spans = slices.Insert(m.spans, i, Span[T]{start, end, value})
	}
	m.join(i + 1)
	m.join(i)
}

// join merges the span at i into the one before, if they touch and agree.
func (m *Map[T]) join(i int) {
	if s := m.spans; i > 0 && i < len(s) && s[i-1].End == s[i].Start && s[i-1].Value == s[i].Value {
		s[i-1].End = s[i].End
		m.spans = slices.Delete(s, i, i+1)
	}
}

// Clear takes the values from a range.
func (m *Map[T]) Clear(start, end uint64) {
	i := m.search(start)
	if start >= end || i == len(m.spans) {
		return
	}
	if first := m.spans[i]; first.Start < start {
		m.spans[i].End = start
		if i++; first.End > end {
			m.spans = slices.Insert(m.spans, i, Span[T]{end, first.End, first.Value})
			return
		}
	}
	j := m.search(end)
	if j < len(m.spans) && m.spans[j].Start < end {
		m.spans[j].Start = end
	}
	// Ranges are mostly cleared in the order they were set, which must not move all the others each time.
	if i == 0 && j < len(m.spans) {
		clear(m.spans[:j])
		m.spans = m.spans[j:]
	} else {
		m.spans = slices.Delete(m.spans, i, j)
	}
}

// Remove clears the parts of a range that have the given value.
func (m *Map[T]) Remove(start, end uint64, value T) {
	for start < end {
		part := m.first(start, end)
		if start = part.End; part.Value == value {
			m.Clear(part.Start, part.End)
		}
	}
}

// first returns the span or gap with which a range begins, cut to the range.
func (m *Map[T]) first(start, end uint64) Span[T] {
	part := Span[T]{Start: start, End: end}
	if i := m.search(start); i < len(m.spans) && m.spans[i].Start <= start {
		part.End, part.Value = min(end, m.spans[i].End), m.spans[i].Value
	} else if i < len(m.spans) {
		part.End = min(end, m.spans[i].Start)
	}
	return part
}

// Parts cuts a range where its value changes. Gaps have the zero value.
func (m *Map[T]) Parts(start, end uint64) iter.Seq[Span[T]] {
	return func(yield func(Span[T]) bool) {
		for at := start; at < end; {
			part := m.first(at, end)
			if at = part.End; !yield(part) {
				return
			}
		}
	}
}

// Values visits the value of each span.
func (m *Map[T]) Values(yield func(T) bool) {
	for i := range m.spans {
		if !yield(m.spans[i].Value) {
			return
		}
	}
}
