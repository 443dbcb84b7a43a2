package diff

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
	"github.com/zeebo/xxh3"
)

const (
	wordSize  = 8
	pieceSize = 256 << 10 // in which contents are read
)

// Bytes is how two stretches of memory differ.
type Bytes struct {
	Differing uint64 `json:"differing_bytes"`
	// Offset is that of the first byte or value that differs, and Words holds the four aligned bytes there.
	Offset uint64       `json:"offset"`
	Words  Pair[uint32] `json:"words"`

	// For floating-point values: their type, the first two that differ, and the largest distance.
	Type      string   `json:"type,omitempty"`
	Values    []string `json:"values,omitempty"`
	MaxError  float64  `json:"max_error,omitempty"` // math.MaxFloat64 if it is infinite or NaN
	tolerated uint64
}

// addFloats compares two pieces of an array by a tolerance.
func (b *Bytes) addFloats(a compare.Array, tolerance compare.Tolerance) {
	var r compare.Result
	if r.Add(a, tolerance); r.Differing > 0 && b.Differing == 0 {
		at := r.Offset - a.Offset
		b.Offset, b.Words = r.Offset, Pair[uint32]{uint32(trace.Number(a.Expected[at:])), uint32(trace.Number(a.Actual[at:]))}
		b.Type, b.Values = r.Kind.String(), []string{r.Expected, r.Actual}
	}
	b.Differing, b.tolerated = b.Differing+r.Bytes, b.tolerated+r.Tolerated
	b.MaxError = min(max(b.MaxError, r.MaxError), math.MaxFloat64)
}

// add compares two pieces of one length that lie at a multiple of wordSize. Pointers to the same place
// are equal.
func (b *Bytes) add(offset uint64, data Pair[[]byte], spaces Pair[space]) {
	if bytes.Equal(data[0], data[1]) {
		return
	}
	for at := 0; at < len(data[0]); at += wordSize {
		x, y := trace.Number(data[0][at:]), trace.Number(data[1][at:])
		if x == y || spaces[0].portable(x) == spaces[1].portable(y) {
			continue
		}
		for i := range wordSize {
			if byte(x>>(8*i)) == byte(y>>(8*i)) {
				continue
			}
			if b.Differing++; b.Differing == 1 {
				b.Offset, b.Words = offset+uint64(at+i), Pair[uint32]{uint32(x >> (i / 4 * 32)), uint32(y >> (i / 4 * 32))}
			}
		}
	}
}

// contents reads the blobs of one trace.
type contents struct {
	file   *trace.File
	buffer []byte
	hashes map[string]uint64 // of large blobs, which programs send and read again and again
	err    error             // the first
}

// piece returns the bytes of a blob from an offset on, at most pieceSize of them. They last until the next.
func (c *contents) piece(blob trace.Blob, offset uint64) []byte {
	c.buffer = c.buffer[:0]
	if c.err == nil {
		c.err = c.file.VisitBlob(blob.Slice(offset, pieceSize), func(piece []byte) error {
			c.buffer = append(c.buffer, piece...)
			return nil
		})
	}
	return c.buffer
}

// hash returns the same for equal bytes in any trace.
func (c *contents) hash(blob trace.Blob, s space) (hash uint64) {
	const maxHashes = 1 << 10
	size, key := blob.Size(), ""
	if size >= pieceSize && len(s) == 0 {
		if key = blob.Key(); c.hashes[key] != 0 {
			return c.hashes[key]
		}
	}
	for offset := uint64(0); offset < size && c.err == nil; offset += pieceSize {
		data := c.piece(blob, offset)
		for at := 0; len(s) > 0 && at+wordSize <= len(data); at += wordSize {
			binary.LittleEndian.PutUint64(data[at:], s.portable(binary.LittleEndian.Uint64(data[at:])))
		}
		hash = xxh3.HashSeed(data, hash)
	}
	if key != "" {
		if c.hashes == nil || len(c.hashes) == maxHashes {
			c.hashes = map[string]uint64{}
		}
		c.hashes[key] = hash
	}
	return hash
}
