package trace

import (
	"cmp"
	"slices"
)

// Pending holds a value for each command whose Timing is still to come, keyed by call index.
// Commands mostly end in the order they began, which makes this several times faster than a map.
type Pending[T any] struct {
	items      []pendingItem[T] // ascending; taken ones stay until they are the majority
	head, live int
}

type pendingItem[T any] struct {
	call  int64
	taken bool
	value T
}

func (p *Pending[T]) search(call int64) (int, bool) {
	i, found := slices.BinarySearchFunc(p.items[p.head:], call, func(item pendingItem[T], call int64) int { return cmp.Compare(item.call, call) })
	return p.head + i, found
}

// Put adds the value for a call that has none.
func (p *Pending[T]) Put(call int64, value T) {
	if p.live == 0 {
		p.items, p.head = p.items[:0], 0
	} else if len(p.items) == cap(p.items) && p.live < len(p.items)/2 {
		p.items, p.head = slices.DeleteFunc(p.items, func(item pendingItem[T]) bool { return item.taken }), 0
	}
	item := pendingItem[T]{call: call, value: value}
	p.live++
	if n := len(p.items); n == p.head || p.items[n-1].call < call {
		p.items = append(p.items, item)
		return
	}
	i, _ := p.search(call)
	p.items = slices.Insert(p.items, i, item)
}

// Take removes and returns the value for a call.
func (p *Pending[T]) Take(call int64) (value T, ok bool) {
	i := p.head
	if ok = i < len(p.items) && p.items[i].call == call; !ok {
		i, ok = p.search(call)
	}
	if !ok || p.items[i].taken {
		return value, false
	}
	value, p.items[i] = p.items[i].value, pendingItem[T]{call: call, taken: true}
	p.live--
	for p.head < len(p.items) && p.items[p.head].taken {
		p.head++
	}
	return value, true
}

// All visits the values that were never taken, in the order of their calls.
func (p *Pending[T]) All(yield func(call int64, value T) bool) {
	for _, item := range p.items[p.head:] {
		if !item.taken && !yield(item.call, item.value) {
			return
		}
	}
}
