package trace

import (
	"slices"
	"sort"
)

// Pending holds a value for each command whose Timing is still to come, keyed by call index.
// Commands mostly end in the order they began, which makes this several times faster than a map.
type Pending[T any] struct {
	items      []pendingItem[T] // ascending; taken ones stay until they are the majority
	head, live int
	// places holds, by call, where an item probably is. It is made when one is first taken out of order.
	places *[pendingPlaces]int32
}

const pendingPlaces = 1 << 15

type pendingItem[T any] struct {
	call  int64
	taken bool
	value T
}

func (p *Pending[T]) place(call int64) *int32 { return &p.places[uint64(call)%pendingPlaces] }

// search returns the position of the first item whose call is not earlier.
func (p *Pending[T]) search(call int64) int {
	return p.head + sort.Search(len(p.items)-p.head, func(i int) bool { return p.items[p.head+i].call >= call })
}

func (p *Pending[T]) holds(i int, call int64) bool {
	return i < len(p.items) && p.items[i].call == call
}

// find returns the position of a call that is not the first, if it is there.
func (p *Pending[T]) find(call int64) int {
	if p.places == nil {
		p.places = new([pendingPlaces]int32)
	}
	if i := int(*p.place(call)); p.holds(i, call) && !p.items[i].taken {
		return i
	}
	return p.search(call)
}

// Put adds the value for a call that has none.
func (p *Pending[T]) Put(call int64, value T) {
	if p.live == 0 {
		p.items, p.head = p.items[:0], 0
	} else if len(p.items) == cap(p.items) && p.live < len(p.items)/2 {
		p.items, p.head = slices.DeleteFunc(p.items, func(item pendingItem[T]) bool { return item.taken }), 0
	}
	i := len(p.items)
	if i == p.head || p.items[i-1].call < call {
		p.items = append(p.items, pendingItem[T]{})
	} else {
		i = p.search(call)
		p.items = slices.Insert(p.items, i, pendingItem[T]{})
	}
	p.items[i].call, p.items[i].value = call, value
	if p.live++; p.places != nil {
		*p.place(call) = int32(i)
	}
}

// Take removes and returns the value for a call.
func (p *Pending[T]) Take(call int64) (value T, ok bool) {
	i := p.head
	if !p.holds(i, call) && p.live > 0 {
		i = p.find(call)
	}
	if !p.holds(i, call) || p.items[i].taken {
		return value, false
	}
	item := &p.items[i]
	value, item.value, item.taken = item.value, value, true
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

// Spares keeps values for reuse, such as those that a Pending points to. The zero value is ready.
type Spares[T any] []*T

// Get returns a value as it was put back, or a new one.
func (s *Spares[T]) Get() *T {
	n := len(*s) - 1
	if n < 0 {
		return new(T)
	}
	value := (*s)[n]
	*s = (*s)[:n]
	return value
}

// Put takes back a value.
func (s *Spares[T]) Put(value *T) { *s = append(*s, value) }
