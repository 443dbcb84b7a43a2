package viewer

import "sort"

const chunkBits = 14

// column is a long list. Unlike a slice it grows without copying, which would double the peak of memory.
type column[T any] struct {
	chunks [][]T
	len    int
}

func (c *column[T]) at(i int) *T { return &c.chunks[i>>chunkBits][i&(1<<chunkBits-1)] }

func (c *column[T]) add(value T) {
	n := c.len >> chunkBits
	if n == len(c.chunks) {
		// The first chunk starts empty, since most columns stay short.
		c.chunks = append(c.chunks, make([]T, 0, min(n, 1)<<chunkBits))
	}
	c.chunks[n] = append(c.chunks[n], value)
	c.len++
}

// search returns the first position from the given one on that passes a test, or the length. All after it
// must pass too. It looks near before it looks far, which suits a sweep from left to right.
func (c *column[T]) search(from int, passes func(i int) bool) int {
	stride := 1
	for ; from+stride <= c.len && !passes(from+stride-1); stride *= 2 {
		from += stride
	}
	return from + sort.Search(min(stride, c.len-from), func(i int) bool { return passes(from + i) })
}
