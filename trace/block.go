package trace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"
)

// FormatVersion is the version of the file format that this release writes.
const FormatVersion = 1

// magic begins every trace. Its line endings and high bit expose a transfer in text mode.
const magic = "\x89cltape\r\n\x1a\n\x00"

const (
	preambleSize    = len(magic) + 4
	blockHeaderSize = 44
)

// The limits of the format. A reader checks each before it allocates.
const (
	MaxBlob   = 1 << 40 // bytes in one Memory or Include record
	MaxFrames = 1024    // frames in one Stack

	maxBlock   = 32 << 20 // bytes in a block, stored or unpacked
	maxExtents = 1 << 20
	maxFuncs   = 4096
	maxOpen    = 1 << 16 // calls under way at once
	// maxRatio is how many times larger an event block may be unpacked than stored. Readers keep names,
	// facts and calls under way, so without it a tiny file could fill any memory.
	maxRatio = 256
)

type blockKind uint16

const (
	headerBlock blockKind = iota + 1
	eventBlock
	dataBlock
	summaryBlock
	trailerBlock
)

// block is a block's header.
type block struct {
	kind         blockKind
	compressed   bool
	size, stored uint32
	tail         uint32 // bytes at the end that are never compressed: an event block's times
	// position is an event block's first call, a data block's offset in the data, and for the trailer
	// the summary's offset in the file.
	position uint64
	launches uint64 // before an event block
	checksum uint64

	offset int64 // in the file
}

func (b *block) end() int64 { return b.offset + blockHeaderSize + int64(b.stored) }

// seal completes the header for a payload that follows blockHeaderSize spare bytes in raw. It returns
// the bytes to write, which lie in raw or in *spare.
func (b block) seal(raw []byte, spare *[]byte) []byte {
	payload := raw[blockHeaderSize:]
	front, tail := payload[:len(payload)-int(b.tail)], payload[len(payload)-int(b.tail):]
	*spare = slices.Grow((*spare)[:0], blockHeaderSize+s2.MaxEncodedLen(len(front))+len(tail))
	packed := s2.Encode((*spare)[blockHeaderSize:cap(*spare)], front)
	if least := len(payload) / maxRatio; b.kind == eventBlock && len(packed)+len(tail) < least {
		packed = packLoosely(packed[:0], front, least)
	}
	out, codec := raw, uint16(0)
	if len(packed) < len(front)-len(front)/16 {
		out, codec = append((*spare)[:blockHeaderSize+len(packed)], tail...), 1
	}
	le := binary.LittleEndian
	le.PutUint16(out[0:], uint16(b.kind))
	le.PutUint16(out[2:], codec)
	le.PutUint32(out[4:], uint32(len(payload)))
	le.PutUint32(out[8:], uint32(len(out)-blockHeaderSize))
	le.PutUint32(out[12:], b.tail)
	le.PutUint64(out[16:], b.position)
	le.PutUint64(out[24:], b.launches)
	le.PutUint64(out[32:], xxh3.Hash(out[blockHeaderSize:]))
	le.PutUint32(out[40:], uint32(xxh3.Hash(out[:40])))
	return out
}

// packLoosely appends an S2 block to dst that holds the first n bytes of data as they are.
func packLoosely(dst, data []byte, n int) []byte {
	const longLiteral = 62 << 2 // a tag that three bytes of length follow
	dst = binary.AppendUvarint(dst, uint64(len(data)))
	dst = append(binary.LittleEndian.AppendUint32(dst, longLiteral|uint32(n-1)<<8), data[:n]...)
	rest := s2.Encode(nil, data[n:])
	_, lengthSize := binary.Uvarint(rest)
	return append(dst, rest[lengthSize:]...)
}

// DamageError says where a trace stops making sense.
type DamageError struct {
	Offset int64 // of the damaged block in the file
	Cause  error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the block at byte %d is damaged: %v", e.Offset, e.Cause)
}

var errChecksum = errors.New("its checksum does not match")

// readBlock reads the header at offset. It returns io.EOF if the file ends before the block does.
func (f *File) readBlock(offset int64) (block, error) {
	var h [blockHeaderSize]byte
	if offset+blockHeaderSize > f.Size {
		return block{}, io.EOF
	}
	if _, err := f.source.ReadAt(h[:], offset); err != nil {
		return block{}, err
	}
	le := binary.LittleEndian
	b := block{blockKind(le.Uint16(h[0:])), le.Uint16(h[2:]) == 1, le.Uint32(h[4:]), le.Uint32(h[8:]), le.Uint32(h[12:]),
		le.Uint64(h[16:]), le.Uint64(h[24:]), le.Uint64(h[32:]), offset}
	switch {
	case le.Uint32(h[40:]) != uint32(xxh3.Hash(h[:40])):
		return b, &DamageError{offset, errChecksum}
	case b.size > maxBlock || b.stored > b.size || b.tail > b.stored || b.kind == dataBlock && b.size > dataBlockSize,
		b.kind == eventBlock && b.size/maxRatio > b.stored:
		return b, &DamageError{offset, errors.New("it is larger than the format allows")}
	case b.end() > f.Size:
		return b, io.EOF
	}
	return b, nil
}

// payload holds the buffers for reading one block at a time.
type payload struct{ stored, unpacked []byte }

// load reads and verifies what is stored of b.
func (p *payload) load(f *File, b block) error {
	p.stored = slices.Grow(p.stored[:0], int(b.stored))[:b.stored]
	if _, err := f.source.ReadAt(p.stored, b.offset+blockHeaderSize); err != nil && b.stored > 0 {
		return &DamageError{b.offset, err}
	}
	if xxh3.Hash(p.stored) != b.checksum {
		return &DamageError{b.offset, errChecksum}
	}
	return nil
}

// read returns the verified contents of b, valid until the next read.
func (p *payload) read(f *File, b block) ([]byte, error) {
	if err := p.load(f, b); err != nil {
		return nil, err
	}
	front, tail := p.stored[:b.stored-b.tail], p.stored[b.stored-b.tail:]
	size := len(front)
	if b.compressed {
		size, _ = s2.DecodedLen(front)
	}
	if size+len(tail) != int(b.size) {
		return nil, &DamageError{b.offset, errors.New("its sizes disagree")}
	}
	if !b.compressed {
		return p.stored, nil
	}
	data, err := s2.Decode(slices.Grow(p.unpacked[:0], int(b.size))[:size], front)
	if err != nil {
		return nil, &DamageError{b.offset, err}
	}
	p.unpacked = append(data, tail...)
	return p.unpacked, nil
}
