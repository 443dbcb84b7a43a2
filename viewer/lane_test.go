package viewer

import (
	"testing"

	"pgregory.net/rapid"
)

func TestSweepShowsEverySpanOnceAndCostsByPixels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, now := new(lane), rapid.Int64Range(-500, 500).Draw(t, "first")
		n := 10 * rapid.IntRange(0, 40).Draw(t, "length")
		for i, size := range rapid.SliceOfN(rapid.Int64Range(0, 300), n, n).Draw(t, "gaps and durations") {
			if i%2 == 1 {
				l.put(now, now+size, 0, uint32(i))
			}
			now += size
		}
		from, step := rapid.Float64Range(-1000, 20000).Draw(t, "from"), rapid.Float64Range(0.1, 2000).Draw(t, "step")
		pixels := rapid.IntRange(2, 100).Draw(t, "pixels")

		seen, visits := make([]int, l.len), 0
		l.sweep(from, step, pixels, func(first, end int) {
			visits++
			if typical := l.typical(first, end); typical < first || typical >= end {
				t.Fatalf("span %d stands for %d to %d", typical, first, end)
			}
			for i := first; i < end; i++ {
				if seen[i]++; end-first > 1 && float64(l.duration(i)) >= step+1 {
					t.Fatalf("span %d is longer than a pixel, and was merged", i)
				}
			}
		})
		if visits > 2*pixels+4 {
			t.Fatalf("%d visits for %d pixels", visits, pixels)
		}
		for i, times := range seen {
			inView := float64(l.end(i)) >= from && float64(l.at(i).start) < from+step*float64(pixels-1)
			if times > 1 || inView && times == 0 {
				t.Fatalf("span %d was visited %d times", i, times)
			}
		}
	})
}

func TestColumnAcrossChunks(t *testing.T) {
	const n = 3<<chunkBits + 5
	var c column[int]
	for i := range n {
		c.add(2 * i)
	}
	for _, from := range []int{0, 7, 1 << chunkBits, n} {
		for _, position := range []int{0, 7, 8, 1<<chunkBits - 1, 1 << chunkBits, n - 1, n} {
			for _, guess := range []int{0, 1, 7, 1000, n - 1, 2 * n} {
				want(t, "search", c.searchNear(from, guess, func(i int) bool { return *c.at(i) >= 2*position }), max(from, position))
			}
		}
	}
}
