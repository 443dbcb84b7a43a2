// Package lookup has maps for what is looked up at every record of a trace.
//
// A Table or Hinted is a Go map behind a direct-mapped cache that grows with it. The cache makes the usual
// look-up a few instructions. Keys that collide in it, as a hostile trace's may, cost no more than the map's.
package lookup

import (
	"iter"
	"maps"
)

// minCache is the least number of slots in a cache.
const minCache = 256

// cacheFor returns the cache to use for so many entries: the given one, or a larger that is empty.
func cacheFor[T any](cache []T, entries int) []T {
	if 2*entries <= len(cache) {
		return cache
	}
	return make([]T, max(minCache, 2*len(cache)))
}

// Table maps numbers that mostly lie close together, such as those of objects. The zero value is ready.
type Table[K ~uint64 | ~int64 | ~uint32, V any] struct {
	all   map[K]*V
	cache []slot[K, V]
}

type slot[K, V any] struct {
	key   K
	value *V
}

// Get returns the value for a key, or nil.
func (t *Table[K, V]) Get(key K) *V {
	if len(t.cache) == 0 {
		return nil
	}
	s := &t.cache[int(key)&(len(t.cache)-1)]
	if s.key != key || s.value == nil {
		s.key, s.value = key, t.all[key]
	}
	return s.value
}

// Put sets the value for a key.
func (t *Table[K, V]) Put(key K, value *V) {
	if t.all == nil {
		t.all = map[K]*V{}
	}
	t.all[key] = value
	t.cache = cacheFor(t.cache, len(t.all))
	t.cache[int(key)&(len(t.cache)-1)] = slot[K, V]{key, value}
}

// Delete removes a key, if it is there.
func (t *Table[K, V]) Delete(key K) {
	if t.Get(key) != nil {
		delete(t.all, key)
		t.cache[int(key)&(len(t.cache)-1)].value = nil
	}
}

// Len returns the number of keys.
func (t *Table[K, V]) Len() int { return len(t.all) }

// Values returns the values in no order.
func (t *Table[K, V]) Values() iter.Seq[*V] { return maps.Values(t.all) }

// Hinted maps keys that are slow to hash. With each key the caller gives a hint: any number that is cheap to
// find, and mostly differs between keys. A bad hint only costs time. The zero value is ready.
type Hinted[K comparable, V any] struct {
	all   map[K]*entry[K, V]
	cache []*entry[K, V]
}

type entry[K, V any] struct {
	key   K
	value V
}

// Hint makes one hint of several numbers.
func Hint(numbers ...uint64) (hint uint64) {
	const odd = 0x9e3779b97f4a7c15
	for _, n := range numbers {
		hint = (hint + n) * odd
		hint ^= hint >> 32
	}
	return hint
}

// Get returns the value for a key, or nil.
func (h *Hinted[K, V]) Get(key *K, hint uint64) *V {
	if len(h.cache) == 0 {
		return nil
	}
	s := &h.cache[int(hint)&(len(h.cache)-1)]
	if *s == nil || (*s).key != *key {
		if *s = h.all[*key]; *s == nil {
			return nil
		}
	}
	return &(*s).value
}

// Add returns a zero value, in its place, for a key that has none.
func (h *Hinted[K, V]) Add(key K) *V {
	if h.all == nil {
		h.all = map[K]*entry[K, V]{}
	}
	e := &entry[K, V]{key: key}
	h.all[key] = e
	h.cache = cacheFor(h.cache, 4*len(h.all)) // hints collide at random, unlike a Table's keys
	return &e.value
}
