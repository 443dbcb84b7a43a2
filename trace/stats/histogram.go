package stats

import "math/bits"

const (
	// keptBits is how many leading binary digits of a value choose its bucket in a histogram.
	keptBits = 10
	// exactBelow is the first value that shares its bucket.
	exactBelow = 1 << keptBits
	perOctave  = exactBelow / 2
	pageSize   = 64
)

// histogram counts values in buckets, which it allocates a page at a time. A negative value counts as 0.
type histogram struct{ pages []*[pageSize]int64 }

func (h *histogram) add(value, count int64) {
	bucket := uint64(max(value, 0))
	if bucket >= exactBelow {
		dropped := bits.Len64(bucket) - keptBits
		bucket = uint64(dropped)*perOctave + bucket>>dropped
	}
	page := int(bucket / pageSize)
	if missing := page + 1 - len(h.pages); missing > 0 {
		h.pages = append(h.pages, make([]*[pageSize]int64, missing)...)
	}
	if h.pages[page] == nil {
		h.pages[page] = new([pageSize]int64)
	}
	h.pages[page][bucket%pageSize] += count
}

// all visits the buckets that are not empty, each as the value in its middle.
func (h *histogram) all(yield func(valueCount) bool) {
	for n, page := range h.pages {
		for i := 0; page != nil && i < pageSize; i++ {
			if page[i] != 0 && !yield(valueCount{middle(int64(n*pageSize + i)), page[i]}) {
				return
			}
		}
	}
}

func middle(bucket int64) int64 {
	if bucket < exactBelow {
		return bucket
	}
	dropped := bucket/perOctave - 1
	return (perOctave+bucket%perOctave)<<dropped | 1<<(dropped-1)
}
