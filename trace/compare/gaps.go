package compare

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/cltape/cltape/trace"
)

// Poison is the byte with which a replay can fill new memory, to see what is never written. It makes integers
// negative, so that few loops run on it, and floating-point values too large for any tolerance to hide.
const Poison = 0xf5

// Profile sums up the nonzero values of a sample: which bits they have, and how often.
type Profile struct {
	Count uint64
	ones  [64]uint64
	some  []uint64 // the first of them
}

// Add takes a value of up to 8 bytes.
func (p *Profile) Add(value []byte) {
	const kept = 256
	v := trace.Number(value)
	if v == 0 {
		return
	}
	if p.Count++; len(p.some) < kept {
		p.some = append(p.some, v)
	}
	for ; v != 0; v &= v - 1 {
		p.ones[bits.TrailingZeros64(v)]++
	}
}

// Resembles reports whether the values, of a size in bytes, could be more of the results in another profile.
// Addresses, text and fill patterns mostly cannot. A few bits may disagree, since results drift.
func (p *Profile) Resembles(results *Profile, size int) bool {
	if p.Count == 0 || results.Count == 0 {
		return false
	}
	width, chance := 8*size, 0.25+0.7/math.Sqrt(float64(min(p.Count, results.Count)))
	var always, never uint64
	disagreeing, strangers := 0, 0
	for bit := range width {
		if math.Abs(float64(p.ones[bit])/float64(p.Count)-float64(results.ones[bit])/float64(results.Count)) > chance {
			disagreeing++
		}
		switch results.ones[bit] {
		case 0:
			never |= 1 << bit
		case results.Count:
			always |= 1 << bit
		}
	}
	for _, v := range p.some {
		if bits.OnesCount64(v&never|always&^v) > width/4 {
			strangers++
		}
	}
	return disagreeing <= width/6 && strangers <= len(p.some)/4
}

// Gaps describes the values that a run on Poison left unwritten in an array.
type Gaps struct {
	Written uint64 // elements of which something was written
	Bytes   uint64 // bytes of the values in the gaps that are not expected to be zero
	// Alike says that the expected values in the gaps resemble the written ones. Regular says that they also
	// fill the gaps as densely, are too many for chance, and lie in gaps of one length.
	Alike, Regular bool
	// Samples of the expected bytes in the longest gap, and in the longest run of written values.
	Missing, Beside []byte
}

// FindGaps looks at an array that begins with an element, of which each has some values of a size.
func FindGaps(expected, actual []byte, valueSize, elementSize int) (g Gaps) {
	const fewValues, sampleSize = 16, 256
	var written, missing Profile
	var unwritten, lastElement int
	poison, even := bytes.Repeat([]byte{Poison}, valueSize), true
	isPoison := func(data []byte, at int) bool { return bytes.HasPrefix(data[at:], poison) }
	end := len(actual) - len(actual)%valueSize
	for start, at := 0, 0; start < end; start = at {
		// A value that is expected to equal the poison may be written or not, and goes with those before it.
		isGap := isPoison(actual, start) && !isPoison(expected, start)
		for ; at < end && (isPoison(actual, at) == isGap || isPoison(actual, at) && isPoison(expected, at)); at += valueSize {
			if isGap {
				missing.Add(expected[at:][:valueSize])
				continue
			}
			if written.Add(expected[at:][:valueSize]); at/elementSize+1 != lastElement {
				g.Written, lastElement = g.Written+1, at/elementSize+1
			}
		}
		longest := &g.Beside
		if isGap {
			even, unwritten, longest = even && (unwritten == 0 || at-start == len(g.Missing)), unwritten+at-start, &g.Missing
		}
		if at-start > len(*longest) {
			*longest = expected[start:at]
		}
	}
	density := func(p *Profile, size int) float64 { return float64(p.Count) * float64(valueSize) / float64(size) }
	g.Bytes, g.Alike = missing.Count*uint64(valueSize), missing.Resembles(&written, valueSize)
	g.Regular = g.Alike && even && min(missing.Count, written.Count) >= fewValues && density(&missing, unwritten) > density(&written, end-unwritten)-0.25
	middle := func(data []byte) []byte {
		start := max(0, len(data)-sampleSize) / 32 * 16
		return bytes.Clone(data[start:min(len(data), start+sampleSize)])
	}
	g.Missing, g.Beside = middle(g.Missing), middle(g.Beside)
	return g
}
