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
type Map[T comparable] struct {
	// The spans lie in pages, so that a change moves few of them. Only a sole page can be empty.
	pages [][]Span[T]
	count int
}

// pageSize is the number of spans at which a page is split. Tests lower it.
var pageSize = 128

// Len returns the number of spans.
func (m *Map[T]) Len() int { return m.count }

// search returns the position of the first span that ends after an address, or the one past the last span.
// There must be a page.
func (m *Map[T]) search(address uint64) (page, index int) {
	for high := len(m.pages) - 1; page < high; {
		middle := (page + high) / 2
		if spans := m.pages[middle]; spans[len(spans)-1].End > address {
			high = middle
		} else {
			page = middle + 1
		}
	}
	spans := m.pages[page]
	for high := len(spans); index < high; {
		if middle := (index + high) / 2; spans[middle].End > address {
			high = middle
		} else {
			index = middle + 1
		}
	}
	return page, index
}

// after returns the first span that ends after an address, or nil. It is valid until a span comes or goes.
func (m *Map[T]) after(address uint64) *Span[T] {
	if m.count > 0 {
		if page, i := m.search(address); i < len(m.pages[page]) {
			return &m.pages[page][i]
		}
	}
	return nil
}

// insert adds a span that overlaps no other.
func (m *Map[T]) insert(span Span[T]) {
	if m.pages == nil {
		m.pages = make([][]Span[T], 1)
	}
	page, i := m.search(span.Start)
	spans := slices.Insert(m.pages[page], i, span)
	if m.count++; len(spans) >= pageSize {
		m.pages = slices.Insert(m.pages, page+1, slices.Clone(spans[pageSize/2:]))
		spans = slices.Delete(spans, pageSize/2, len(spans))
	}
	m.pages[page] = spans
}

// delete removes the span that begins at an address.
func (m *Map[T]) delete(start uint64) {
	page, i := m.search(start)
	m.pages[page] = slices.Delete(m.pages[page], i, i+1)
	if m.count--; len(m.pages[page]) == 0 && m.count > 0 {
		m.pages = slices.Delete(m.pages, page, page+1)
	}
}

// At returns the span that holds an address, or the zero Span.
func (m *Map[T]) At(address uint64) (span Span[T]) {
	if s := m.after(address); s != nil && s.Start <= address {
		return *s
	}
	return span
}

// Bounds returns the start of the first span and the end of the last.
func (m *Map[T]) Bounds() (start, end uint64) {
	if m.count == 0 {
		return 0, 0
	}
	last := m.pages[len(m.pages)-1]
	return m.pages[0][0].Start, last[len(last)-1].End
}

// Set gives a range a value.
func (m *Map[T]) Set(start, end uint64, value T) {
	s := m.after(start)
	switch within := s != nil && s.Start <= start && s.End >= end; {
	case within && m.count == 1 && s.Start == start && s.End == end:
		s.Value = value // as each launch does to most buffers
		return
	case start >= end, within && s.Value == value:
		return
	}
	m.Clear(start, end)
	if left := m.after(start - 1); left != nil && left.End == start && left.Value == value {
		start = left.Start
		m.delete(start)
	}
	if right := m.after(end); right != nil && right.Start == end && right.Value == value {
		right.Start = start
	} else {
		m.insert(Span[T]{start, end, value})
	}
}

// Clear takes the values from a range.
func (m *Map[T]) Clear(start, end uint64) {
	for s := m.after(start); s != nil && max(s.Start, start) < end; s = m.after(start) {
		switch old := *s; {
		case old.Start < start:
			if s.End = start; old.End > end {
				m.insert(Span[T]{end, old.End, old.Value})
			}
		case old.End > end:
			s.Start = end
		default:
			m.delete(old.Start)
		}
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
	if s := m.after(start); s != nil && s.Start <= start {
		part.End, part.Value = min(end, s.End), s.Value
	} else if s != nil {
		part.End = min(end, s.Start)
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
	for _, spans := range m.pages {
		for i := range spans {
			if !yield(spans[i].Value) {
				return
			}
		}
	}
}
