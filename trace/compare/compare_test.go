package compare

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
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

func TestFromSamples(t *testing.T) {
	type mixed struct {
		Flag    int8
		_       int8
		Scale   uint16
		Tag     int32
		Weight  float32
		_       int32
		Sum     float64
		Address int64
	}
	got := FromSamples(encode(mixed{Flag: 1, Scale: 0x3c00, Tag: 1, Weight: 1, Sum: 1, Address: 1}),
		encode(mixed{Flag: -1, Scale: 0xbc00, Tag: -1, Weight: -1, Sum: -1, Address: -1}))
	if want := (Type{UChar, Byte, Half, UInt, Float, Byte, Byte, Byte, Byte, Double, ULong}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPartsShareTheirFloor(t *testing.T) {
	large := encode(slices.Repeat([]float32{4}, 20))
	parts := []Array{{Type: Type{Float}, Expected: large, Actual: large},
		{Type: Type{Float}, Expected: encode(float32(1e-7)), Actual: encode(float32(-2e-6))}}
	var whole Whole
	whole.Include(&parts[0])
	whole.Include(&parts[1])
	var r Result
	if r.Add(parts[1], Tolerance{}); r.Tolerated != 1 {
		t.Errorf("a sum that cancels is judged as %+v", r)
	}
}

func TestGapsThatLookLikeResults(t *testing.T) {
	var random *rand.Rand
	ramp, hash := func(i int) uint32 { return uint32(i) }, func(int) uint32 { return random.Uint32() }
	normal := func(int) uint32 { return math.Float32bits(float32(random.NormFloat64())) }
	text := func(int) uint32 { return 0x61616161 + random.Uint32()&0x0f0f0f0f }
	addresses := func(i int) uint32 { return []uint32{random.Uint32() &^ 15, 0x5603, 0, 0}[i%4] }
	for name, c := range map[string]struct {
		written, missing func(int) uint32
		alike            bool
	}{
		"a ramp goes on":          {ramp, ramp, true},
		"hashes go on":            {hash, hash, true},
		"floats go on":            {normal, normal, true},
		"addresses after a ramp":  {ramp, addresses, false},
		"addresses after floats":  {normal, addresses, false},
		"text after hashes":       {hash, text, false},
		"a pattern after hashes":  {hash, func(int) uint32 { return 0xdeadbeef }, false},
		"floats after a ramp":     {ramp, normal, false},
		"hashes after the floats": {normal, hash, false},
	} {
		const half = 128
		random = rand.New(rand.NewPCG(1, 2)) // afresh, since the cases come in no order
		var values []uint32
		for i := range half {
			values = append(values, c.written(i))
		}
		actual := append(encode(values), bytes.Repeat([]byte{Poison}, 4*half)...)
		for i := range half {
			values = append(values, c.missing(half+i))
		}
		if g := FindGaps(encode(values), actual, 4, 8); g.Alike != c.alike || g.Regular != c.alike || g.Written != half/2 {
			t.Errorf("%s: alike %t, regular %t, %d elements written", name, g.Alike, g.Regular, g.Written)
		}
	}
}

func TestResultThatEqualsThePoisonIsNoGap(t *testing.T) {
	results := []byte{Poison, 0xf4, Poison, 0xf7, Poison}
	if g := FindGaps(results, results, 1, 1); g.Alike || len(g.Missing) > 0 || g.Written != 5 {
		t.Errorf("found %+v", g)
	}
}
