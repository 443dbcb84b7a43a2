package replay

import "testing"

// Each size has a duration of its own, so any launch that no sample stands for shows in the total.
func TestSampledTotalCountsEveryLaunch(t *testing.T) {
	for _, c := range []struct{ sizes, inARow int64 }{{1, 1}, {2, 1}, {3, 20}, {5, 700}, {100, 3}} {
		times := new(timesByKernel).of("k")
		const launches = 100_000
		var want int64
		for i := range int64(launches) {
			items := 1 + i/c.inARow%c.sizes
			want += 100 * items
			if s := times.sample(items); s.weight > 0 {
				s.add(100 * items)
			}
		}
		if got := times.summary(); got.Total != want || got.Timed > launches/2 {
			t.Errorf("%+v: %d timed launches give a total of %d, want %d", c, got.Timed, got.Total, want)
		}
	}
}
