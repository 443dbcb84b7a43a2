package signature

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRacing(t *testing.T) {
	got := Racing([]byte(`
int take(volatile global int *n) { return atomic_inc(n); }
kernel void allocates(global int *a, global int *n) { a[take(n)] = 1; }
kernel void casts(global int *a) { uint at = (uint)atom_add(a, 2); a[at] = 1; }
kernel void swaps(global int *a) { atomic_xchg(a, get_global_id(0)); }
kernel void counts(global int *a) { atomic_inc(a); if (a[1]) atomic_fetch_add(a + 2, 1); else (void)atomic_max(a, 1); }
kernel void plain(global int *a) { /* a[0] = atomic_inc(a); */ a[0] = min(a[1], 2); }`))
	want := map[string]string{"take": "atomic_inc", "allocates": "atomic_inc", "casts": "atom_add", "swaps": "atomic_xchg"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got := Racing([]byte("#define NEXT(n) atomic_inc(n)\nkernel void k(global int *a) { a[NEXT(a)] = 1; }")); got["k"] == "" {
		t.Error("an atomic in a macro is missed")
	}
}
