// Package compare compares memory by the type of its elements.
//
// Integers and bytes of unknown type must be equal. Floating-point values may differ by a tolerance, but a
// NaN equals only a NaN, and an infinity only itself.
package compare

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/cltape/cltape/trace"
)

// Tolerance says how far apart two floating-point values may be.
type Tolerance struct {
	Exact    bool    // every bit must be equal
	Relative float64 // if not 0, replaces the default of each kind
	Absolute float64 // an error up to this always passes
	Assume   string  // the type of results that kernels declare as bytes
}

// Check returns an error if the settings are no tolerance.
func (t *Tolerance) Check() error {
	switch {
	case !(t.Relative >= 0) || !(t.Absolute >= 0):
		return errors.New("the tolerances cannot be negative")
	case t.Exact && t.Relative+t.Absolute > 0:
		return errors.New("--exact allows no tolerance; give one or the other")
	case t.Assume != "" && Named(t.Assume) == nil:
		return fmt.Errorf("%q is not a type of OpenCL C; use one such as half, float or double", t.Assume)
	}
	return nil
}

var defaultRelative = [kinds]float64{Half: 1e-2, Float: 1e-4, Double: 1e-10}

// Poison is the byte with which a replay can fill new memory, to see what is never written.
const Poison = 0xa5

// Result sums up the comparison of some arrays.
type Result struct {
	Compared  uint64 // values
	Differing uint64 // values beyond the tolerance
	Bytes     uint64 // in those values
	Zeros     uint64 // those of them whose differing bytes are all zero in the actual data
	Tolerated uint64 // values that differ within the tolerance
	MaxError  float64
	// Hash covers the differing values other than zeros and poison, so it tells whether two runs computed
	// the same wrong thing.
	Hash uint64

	// The first differing value.
	Offset           uint64
	Kind             Kind
	Expected, Actual string
}

// Array is two versions of part of an array.
type Array struct {
	Type             Type
	Offset           uint64 // of the part, for Result.Offset
	Base             uint64 // an offset at which an element begins
	Expected, Actual []byte
}

// each visits the scalars from one position up to another. What an end cuts off counts as bytes.
func (a *Array) each(from, to int, visit func(at int, k Kind)) {
	size := int64(a.Type.size())
	at := from - int(((int64(a.Offset-a.Base)+int64(from))%size+size)%size)
	for i := 0; at < to; i++ {
		if i == len(a.Type) {
			i = 0
		}
		k := a.Type[i]
		if at >= from && at+k.Size() <= len(a.Expected) {
			visit(at, k)
		} else if at < 0 || at >= from {
			for b := max(at, from); b < min(at+k.Size(), len(a.Expected)); b++ {
				visit(b, Byte)
			}
		}
		at += k.Size()
	}
}

// floor returns the power of two below which a tenth of the nonzero floating-point values lie. A sum
// that cancels keeps the absolute error of its terms, so a smaller value is judged as if it were that large.
func (a *Array) floor() float64 {
	const bias = 1100
	var exponents [2 * bias]int
	count := 0
	a.each(0, len(a.Expected), func(at int, k Kind) {
		if v := k.value(a.Expected[at : at+k.Size()]); k.floating() && v != 0 && v-v == 0 {
			exponents[math.Ilogb(v)+bias]++
			count++
		}
	})
	below := 0
	for exponent, n := range exponents {
		if below += n; below > count/10 {
			return math.Ldexp(1, exponent-bias)
		}
	}
	return 0
}

// Add compares one more array.
func (r *Result) Add(a Array, tolerance Tolerance) {
	if len(a.Type) == 0 {
		a.Type = Type{Byte}
	}
	r.Compared += uint64(len(a.Expected) * len(a.Type) / a.Type.size())
	floor := -1.0
	tolerated := func(want, got float64, k Kind) bool {
		limit, distance := cmp.Or(tolerance.Relative, defaultRelative[k]), math.Abs(want-got)
		if math.IsNaN(want) || math.IsNaN(got) || math.IsInf(distance, 0) {
			return math.IsNaN(want) && math.IsNaN(got)
		}
		if distance <= max(limit*math.Abs(want), tolerance.Absolute) {
			return true
		}
		if floor < 0 {
			floor = a.floor()
		}
		return distance <= limit*floor
	}
	visit := func(at int, k Kind) {
		want, got := a.Expected[at:at+k.Size()], a.Actual[at:at+k.Size()]
		switch {
		case k == Padding || bytes.Equal(want, got):
		case k.floating() && !tolerance.Exact && tolerated(k.value(want), k.value(got), k):
			r.Tolerated++
		default:
			r.differ(a.Offset+uint64(at), k, want, got)
		}
	}
	const block = 1024
	for from := 0; from < len(a.Expected); from += block {
		// A scalar belongs to the block in which it begins, and may reach into the next.
		if reach := min(from+block+Double.Size(), len(a.Expected)); !bytes.Equal(a.Expected[from:reach], a.Actual[from:reach]) {
			a.each(from, min(from+block, len(a.Expected)), visit)
		}
	}
}

func (r *Result) differ(offset uint64, k Kind, want, got []byte) {
	if r.Differing == 0 {
		r.Offset, r.Kind, r.Expected, r.Actual = offset, k, k.Format(want), k.Format(got)
	}
	r.Differing++
	r.Bytes += uint64(len(want))
	distance := math.Abs(k.value(want) - k.value(got))
	if !k.floating() {
		distance = max(distance, 1) // large integers round to the same float
	}
	if math.IsNaN(distance) {
		distance = math.Inf(1)
	}
	r.MaxError = max(r.MaxError, distance)
	zero, poison := true, true
	for i := range want {
		if want[i] != got[i] {
			zero, poison = zero && got[i] == 0, poison && got[i] == Poison
		}
	}
	if zero {
		r.Zeros++
	} else if !poison {
		const odd = 0x9e3779b97f4a7c15
		r.Hash = ((r.Hash^offset)*odd ^ trace.Number(got)) * odd
		r.Hash ^= r.Hash >> 32
	}
}
