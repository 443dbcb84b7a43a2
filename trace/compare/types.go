package compare

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cltape/cltape/trace"
)

// Kind is a scalar type of OpenCL C.
type Kind uint8

// The kinds. Byte stands for anything unknown, and Padding for a byte whose value means nothing.
const (
	Byte Kind = iota
	Padding
	Char
	UChar
	Short
	UShort
	Int
	UInt
	Long
	ULong
	Half
	Float
	Double
	kinds
)

var (
	kindNames = []string{"byte", "padding", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"}
	kindSizes = [kinds]int{1, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8}
)

func (k Kind) String() string { return kindNames[k] }

// Size returns the bytes in one value.
func (k Kind) Size() int { return kindSizes[k] }

func (k Kind) floating() bool { return k >= Half }

// value returns the number that data holds, as nearly as a float64 can.
func (k Kind) value(data []byte) float64 {
	switch k {
	case Half:
		return halfValue(binary.LittleEndian.Uint16(data))
	case Float:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	case Double:
		return math.Float64frombits(binary.LittleEndian.Uint64(data))
	case Char, Short, Int, Long:
		return float64(signed(data))
	}
	return float64(trace.Number(data))
}

// Format returns the number that data holds, with the digits that tell it from any other.
func (k Kind) Format(data []byte) string {
	switch k {
	case Half, Float:
		return strconv.FormatFloat(k.value(data), 'g', -1, 32)
	case Double:
		return strconv.FormatFloat(k.value(data), 'g', -1, 64)
	case Char, Short, Int, Long:
		return strconv.FormatInt(signed(data), 10)
	}
	return strconv.FormatUint(trace.Number(data), 10)
}

func signed(data []byte) int64 {
	unused := 64 - 8*len(data)
	return int64(trace.Number(data)) << unused >> unused
}

func halfValue(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	v := math.Ldexp(fraction+1024, exponent-25)
	switch {
	case exponent == 0:
		v = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		v = math.Inf(1)
	case exponent == 31:
		v = math.NaN()
	}
	return math.Copysign(v, float64(int16(bits)))
}

// Type is the layout of an array's element: its scalars, in order and without gaps. Nil is unknown.
type Type []Kind

// Size returns the bytes in one element.
func (t Type) Size() (size int) {
	for _, k := range t {
		size += k.Size()
	}
	return size
}

// Floating reports whether the element has a scalar to which a tolerance applies.
func (t Type) Floating() bool { return slices.ContainsFunc(t, Kind.floating) }

// Mixed reports whether the element has scalars of several kinds.
func (t Type) Mixed() bool {
	return slices.ContainsFunc(t, func(k Kind) bool { return k != t[0] && k != Padding })
}

// Named returns the layout of a built-in scalar or vector type, such as "uint" or "float4", or nil.
func Named(name string) Type {
	name = strings.Replace(name, "unsigned ", "u", 1)
	scalar := strings.TrimRight(name, "0123456789")
	k := Kind(max(0, slices.Index(kindNames, scalar)))
	if k < Char {
		return nil
	}
	switch name[len(scalar):] {
	case "", "2", "4", "8", "16":
		return Type{k}
	case "3":
		return append(Type{k, k, k}, slices.Repeat(Type{Padding}, k.Size())...)
	}
	return nil
}

// Lanes returns how many scalars a built-in type takes up in memory, which for a 3-vector is 4.
func Lanes(name string) int {
	n, _ := strconv.Atoi(name[len(strings.TrimRight(name, "0123456789")):]) // a scalar has no number
	if n == 3 {
		return 4
	}
	return max(n, 1)
}

// FromSamples returns the layout of an element from two samples, with each scalar set to 1 and to -1. That does
// not show which integers have a sign, or which bytes are padding.
func FromSamples(one, minusOne []byte) (t Type) {
	for at := 0; at < len(one); at += t[len(t)-1].Size() {
		kind := Byte
		for _, k := range []Kind{Double, Float, Half, ULong, UInt, UShort, UChar} {
			end := at + k.Size()
			if at%k.Size() != 0 || end > len(one) || k.value(one[at:end]) != 1 {
				continue
			}
			if k.floating() && k.value(minusOne[at:end]) == -1 || !k.floating() && signed(minusOne[at:end]) == -1 {
				kind = k
				break
			}
		}
		t = append(t, kind)
	}
	return t
}
