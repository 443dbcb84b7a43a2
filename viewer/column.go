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
// must pass too.
func (c *column[T]) search(from int, passes func(i int) bool) int {
	return c.searchNear(from, 0, passes)
}

// searchNear is search with a guess of the distance. In a long column each look is a miss of the cache, and
// it needs few if the guess is good, as that from the pixel before mostly is.
func (c *column[T]) searchNear(from, guess int, passes func(i int) bool) int {
	end, stride := c.len, 1+guess/16
	if at := from + guess; at < end && passes(at) {
		for end = at; end-stride >= from && passes(end-stride); stride *= 2 {
			end -= stride
		}
		from = max(from, end-stride)
	} else if at < end {
		for from = at + 1; from+stride <= end && !passes(from+stride-1); stride *= 2 {
			from += stride
		}
		end = min(end, from+stride)
	}
	return from + sort.Search(end-from, func(i int) bool { return passes(from + i) })
}
