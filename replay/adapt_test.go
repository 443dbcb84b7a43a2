package replay

import (
	"slices"
	"testing"
)

func TestOtherVendorsOptionsAreDropped(t *testing.T) {
	e := &engine{target: &target{}}
	got := e.adaptOptions(`-cl-nv-maxrregcount=32 -D N=-1 -DS="a -O3 b" -mllvm unroll -I -odd -cl-mad-enable -O3`)
	if want := `-D N=-1 -DS="a -O3 b" -I -odd -cl-mad-enable`; got != want || len(e.report.Adaptations) != 3 {
		t.Errorf("got %q with %q, want %q", got, e.report.Adaptations, want)
	}
}

func TestGroupsAreFitted(t *testing.T) {
	for _, c := range []struct{ global, local, want []uint64 }{
		{[]uint64{8192}, []uint64{4096}, []uint64{1024}},
		{[]uint64{1000}, []uint64{64}, []uint64{50}},
		{[]uint64{128, 128}, []uint64{64, 64}, []uint64{32, 32}},
		{[]uint64{2, 2, 256}, []uint64{1, 1, 128}, []uint64{1, 1, 64}},
	} {
		if got := fitGroup(c.global, slices.Clone(c.local), []uint64{1024, 1024, 64}, 1024); !slices.Equal(got, c.want) {
			t.Errorf("%v in %v: got %v, want %v", c.local, c.global, got, c.want)
		}
	}
}
