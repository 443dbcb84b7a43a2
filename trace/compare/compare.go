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

// Result sums up the comparison of some arrays.
type Result struct {
	Compared  uint64 // values
	Differing uint64 // values beyond the tolerance
	Bytes     uint64 // in those values
	Zeros     uint64 // those of them whose differing bytes are all zero in the actual data
	Poisoned  uint64 // those whose differing bytes are all Poison
	Tolerated uint64 // values that differ within the tolerance
	MaxError  float64
	// Hash covers the differing values other than zeros and poison, so it tells whether two runs computed
	// the same wrong thing.
	Hash uint64

	// The first differing value.
	Offset           uint64
	Kind             Kind
	Expected, Actual string
	// Index counts values of its kind. In an array of a Mixed type it counts elements, and Member is the
	// value's offset in its element.
	Index, Member uint64
	Mixed         bool
}

// Array is two versions of part of an array.
type Array struct {
	Type             Type
	Offset           uint64 // of the part, for Result.Offset
	Base             uint64 // an offset at which an element begins
	Expected, Actual []byte
	Whole            *Whole // that it is a part of; nil if it stands alone
}

// Whole is an array that is compared in parts.
type Whole struct {
	parts    []Array
	floor    float64
	hasFloor bool
}

// Include makes an array a part. All parts must be included before any is compared.
func (w *Whole) Include(part *Array) { part.Whole, w.parts = w, append(w.parts, *part) }

// within returns how far into its element a position is.
func (a *Array) within(at int) int {
	size := int64(a.Type.Size())
	return int(((int64(a.Offset-a.Base)+int64(at))%size + size) % size)
}

// each visits the scalars from one position up to another. What an end cuts off counts as bytes.
func (a *Array) each(from, to int, visit func(at int, k Kind)) {
	at := from - a.within(from)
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

// floorAs returns the power of two below which a tenth of the nonzero floating-point values lie. A sum
// that cancels keeps the absolute error of its terms, so a smaller value is judged as if it were that large.
func (w *Whole) floorAs(t Type) float64 {
	if w.hasFloor {
		return w.floor
	}
	const bias = 1100
	var exponents [2 * bias]int
	count := 0
	for _, a := range w.parts {
		a.Type = t
		a.each(0, len(a.Expected), func(at int, k Kind) {
			if v := k.value(a.Expected[at : at+k.Size()]); k.floating() && v != 0 && !math.IsNaN(v) && !math.IsInf(v, 0) {
				exponents[math.Ilogb(v)+bias]++
				count++
			}
		})
	}
	below := 0
	for exponent, n := range exponents {
		if below += n; below > count/10 {
			w.floor = math.Ldexp(1, exponent-bias)
			break
		}
	}
	w.hasFloor = true
	return w.floor
}

// Add compares one more array.
func (r *Result) Add(a Array, tolerance Tolerance) {
	if len(a.Type) == 0 {
		a.Type = Type{Byte}
	}
	r.Compared += uint64(len(a.Expected) * len(a.Type) / a.Type.Size())
	tolerated := func(want, got float64, k Kind) bool {
		limit, distance := cmp.Or(tolerance.Relative, defaultRelative[k]), math.Abs(want-got)
		if math.IsNaN(want) || math.IsNaN(got) || math.IsInf(distance, 0) {
			return math.IsNaN(want) && math.IsNaN(got)
		}
		if distance <= max(limit*math.Abs(want), tolerance.Absolute) {
			return true
		}
		if a.Whole == nil {
			new(Whole).Include(&a)
		}
		return distance <= limit*a.Whole.floorAs(a.Type)
	}
	visit := func(at int, k Kind) {
		want, got := a.Expected[at:at+k.Size()], a.Actual[at:at+k.Size()]
		switch {
		case k == Padding || bytes.Equal(want, got):
		case k.floating() && !tolerance.Exact && tolerated(k.value(want), k.value(got), k):
			r.Tolerated++
		default:
			if r.Differing == 0 {
				r.locate(&a, at, k)
			}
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

// locate describes the first differing value.
func (r *Result) locate(a *Array, at int, k Kind) {
	r.Offset, r.Kind = a.Offset+uint64(at), k
	r.Expected, r.Actual = k.Format(a.Expected[at:at+k.Size()]), k.Format(a.Actual[at:at+k.Size()])
	if r.Index, r.Mixed = r.Offset/uint64(k.Size()), a.Type.Mixed(); r.Mixed {
		r.Member = uint64(a.within(at))
		r.Index = (r.Offset - min(r.Member, r.Offset)) / uint64(a.Type.Size())
	}
}

func (r *Result) differ(offset uint64, k Kind, want, got []byte) {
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
	} else if poison {
		r.Poisoned++
	} else {
		const odd = 0x9e3779b97f4a7c15
		r.Hash = ((r.Hash^offset)*odd ^ trace.Number(got)) * odd
		r.Hash ^= r.Hash >> 32
	}
}
