package compare

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func encode(values any) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

func TestTolerance(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for name, c := range map[string]struct {
		typeName         string
		expected, actual any
		tolerance        Tolerance
		differing        uint64
	}{
		"rounding":             {"float", []float32{1, 100}, []float32{1.000001, 100.001}, Tolerance{}, 0},
		"exact":                {"float", []float32{1, 0}, []float32{1.000001, float32(math.Copysign(0, -1))}, Tolerance{Exact: true}, 2},
		"error":                {"float4", []float32{1, 100}, []float32{1.001, 100}, Tolerance{}, 1},
		"cancellation":         {"float", append(slices.Repeat([]float32{4}, 20), 1e-7), append(slices.Repeat([]float32{4}, 20), -2e-6), Tolerance{}, 0},
		"small beside large":   {"float", []float32{1e9, 1e9, 1e-3, 1e-3}, []float32{1e9, 1e9, 1e-3, 2e-3}, Tolerance{}, 1},
		"only zeros":           {"float", []float32{0, 0}, []float32{0, 1e-30}, Tolerance{}, 1},
		"absolute":             {"float", []float32{0, 0}, []float32{0, 1e-30}, Tolerance{Absolute: 1e-20}, 0},
		"not finite":           {"float", []float32{nan, 1, inf, inf, 1}, []float32{-nan, nan, -inf, 3e38, inf}, Tolerance{Relative: 1e9}, 4},
		"double":               {"double", []float64{1, 1}, []float64{1 + 1e-12, 1 + 1e-8}, Tolerance{}, 1},
		"half":                 {"half", []uint16{0x3c00, 0x3c00, 0x3c00}, []uint16{0x3c01, 0x3c40, 0x7e00}, Tolerance{}, 2},
		"integers":             {"ulong", []uint64{1 << 60}, []uint64{1<<60 + 1}, Tolerance{Relative: 1}, 1},
		"unknown":              {"Thing", []float32{1}, []float32{1.000001}, Tolerance{}, 1},
		"fourth lane of three": {"int3", []int32{1, 2, 3, 4, 5}, []int32{1, 2, 3, 9, 6}, Tolerance{}, 1},
	} {
		var r Result
		if r.Add(Array{Type: Named(c.typeName), Expected: encode(c.expected), Actual: encode(c.actual)}, c.tolerance); r.Differing != c.differing {
			t.Errorf("%s: %d values differ, want %d", name, r.Differing, c.differing)
		}
	}
}

// Whatever the layout and wherever a read begins in it, one changed byte is one differing value.
func TestEveryByteIsCompared(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := Array{Type: rapid.SliceOfN(rapid.SampledFrom([]Kind{Byte, Short, UInt, Long, Half, Float, Double}), 1, 4).Draw(t, "type"),
			Offset: rapid.Uint64Range(0, 99).Draw(t, "offset"), Base: rapid.Uint64Range(0, 99).Draw(t, "base"),
			Expected: make([]byte, rapid.IntRange(1, 3000).Draw(t, "size"))}
		a.Actual = bytes.Clone(a.Expected)
		at := rapid.IntRange(0, len(a.Actual)-1).Draw(t, "at")
		a.Actual[at] = 1
		var r Result
		if r.Add(a, Tolerance{}); r.Differing != 1 || a.Offset+uint64(at)-r.Offset >= uint64(r.Kind.Size()) {
			t.Fatalf("%+v", r)
		}
	})
}

func TestFromSample(t *testing.T) {
	mixed := encode(struct {
		Tag    int32
		Weight float32
		Sum    float64
	}{1, 1.5, 1.5})
	for want, sample := range map[*Type][]byte{
		{Byte, Byte, Byte, Byte, Float, Double}: mixed,
		{UInt}:                                  encode(int32(1)),
		{Half, Half}:                            encode([]uint16{0x3e00, 0x3e00}),
	} {
		if got := FromSample(sample); !slices.Equal(got, *want) {
			t.Errorf("got %v, want %v", got, *want)
		}
	}
}
