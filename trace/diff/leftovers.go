package diff

import (
	"bytes"

	"github.com/cltape/cltape/trace"
)

// A trace shows what memory held, and not who wrote it. Where a kernel leaves alone part of a buffer that
// nothing filled, the program reads leftovers of the driver's heap, which differ from run to run. So bytes
// that look like leftovers are doubted: they are no mismatch, and they rule out a match.

// Doubt is a read in which two runs differ by what looks like leftovers.
type Doubt struct {
	Call   int64  `json:"call"` // in the first trace
	Offset uint64 `json:"offset"`
}

// leftovers looks at the words of two reads that only kernels can have written.
type leftovers struct {
	filled interval   // the part of the reads that is not such
	zeroed Pair[bool] // the run is a replay, whose new memory holds zeros

	agreeing  int  // words that are equal and not zero, which show that the kernels wrote something
	differing int  // words
	addresses int  // differing words that are an address in either run
	elsewhere bool // there is a difference in the filled part too
}

// isAddress reports whether a word is aligned and lies where Linux puts heaps and libraries, on amd64 or arm64.
// As floating-point values these are denormal, and few pairs of integers are such a word.
func isAddress(word uint64) bool {
	top := word >> 40
	return word%wordSize == 0 && (top >= 0x55 && top <= 0x7f || top == 0xaa || top == 0xff)
}

// blank makes two pieces equal where they look like leftovers. They lie at the given offset in their reads.
func (l *leftovers) blank(offset uint64, data Pair[[]byte]) {
	size := uint64(len(data[0]))
	filled := l.filled.from(offset)
	low, high := min(filled.low, size), min(filled.high, size)
	l.elsewhere = l.elsewhere || !bytes.Equal(data[0][low:high], data[1][low:high])
	l.blankUnfilled(Pair[[]byte]{data[0][:low], data[1][:low]})
	l.blankUnfilled(Pair[[]byte]{data[0][high:], data[1][high:]})
}

func (l *leftovers) blankUnfilled(data Pair[[]byte]) {
	for at := 0; at < len(data[0]); at += wordSize {
		x, y := trace.Number(data[0][at:]), trace.Number(data[1][at:])
		if x == y {
			l.agreeing += int(min(x, 1))
			continue
		}
		if l.differing++; isAddress(x) || isAddress(y) {
			l.addresses++
		}
		if (x == 0 || isAddress(x)) && (y == 0 || isAddress(y)) {
			end := min(at+wordSize, len(data[0]))
			clear(data[0][at:end])
			clear(data[1][at:end])
		}
	}
	for side, zeroed := range l.zeroed {
		if zeroed {
			copyOverZeros(data[side], data[1-side])
		}
	}
}

// copyOverZeros copies to those runs of zeros in dst that are too long to be a single value.
func copyOverZeros(dst, src []byte) {
	var shortest [2 * wordSize]byte
	for {
		start := bytes.Index(dst, shortest[:])
		if start < 0 {
			return
		}
		end := len(dst) - len(bytes.TrimLeft(dst[start:], "\x00"))
		copy(dst[start:end], src[start:])
		dst, src = dst[end:], src[end:]
	}
}

// isHeap reports whether the differences as a whole have as many addresses among them as a heap has.
func (l *leftovers) isHeap() bool { return !l.elsewhere && l.addresses >= max(1, l.differing/8) }

// withoutLeftovers returns what remains of the difference of two reads when leftovers are set aside.
func (c *comparison) withoutLeftovers(pair Pair[*read], difference Bytes) Bytes {
	l := &leftovers{filled: c.programsOwn(pair, func(r *read) interval { return r.filled }), zeroed: Pair[bool]{isReplay(c.files[0]), isReplay(c.files[1])}}
	if l.zeroed[0] && l.zeroed[1] || l.filled.contains(interval{0, pair[0].blob.Size()}) {
		return difference
	}
	rest, _ := c.compareReads(pair, l)
	switch {
	case l.agreeing == 0:
		return difference // a kernel that wrote nothing is not to be excused
	case l.isHeap() && c.sameWork():
		return Bytes{}
	}
	return rest
}
