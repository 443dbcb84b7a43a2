package lookup

// RingSize is how much larger a number is than the one whose place in a Ring it takes.
const RingSize = 1 << 18

// Ring has a place for each of the latest numbers of a rising series. It does not know which number a
// place holds: the caller keeps that in the value. It grows as places are used. The zero value is ready.
type Ring[T any] struct{ places []T }

// At returns the place for a number, which is valid until the next call.
func (r *Ring[T]) At(number uint64) *T {
	i := int(number % RingSize)
	if i >= len(r.places) {
		r.places = append(r.places, make([]T, min(8*i+1, RingSize)-len(r.places))...)
	}
	return &r.places[i]
}
