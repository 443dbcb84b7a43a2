package trace

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// ChunkSize is the unit in which equal data is found. A BlobWriter copies least when given multiples.
const ChunkSize = 64 << 10

const (
	dataBlockSize = 1 << 20
	// chunksRemembered bounds the writer's memory. It forgets a chunk only after that many others
	// (16 GiB of full ones) have passed without it recurring.
	chunksRemembered = 1 << 18
)

// dataWriter stores each distinct chunk once.
type dataWriter struct {
	out           *pipeline
	job           *job   // the block being filled
	start, size   uint64 // of that block in the data, and of all the data
	recent, older map[xxh3.Uint128]uint64
}

// store returns the chunk's offset in the data.
func (d *dataWriter) store(chunk []byte) uint64 {
	hash := xxh3.Hash128(chunk)
	offset, known := d.recent[hash]
	if known {
		return offset
	}
	if offset, known = d.older[hash]; !known {
		if d.size-d.start+uint64(len(chunk)) > dataBlockSize {
			d.cut()
		}
		if d.job == nil {
			d.job = d.out.take()
		}
		if raw := d.job.raw; len(chunk) == ChunkSize {
			d.job.raw = slices.Grow(raw, blockHeaderSize+dataBlockSize-len(raw))
		}
		d.job.raw = append(d.job.raw, chunk...)
		offset = d.size
		d.size += uint64(len(chunk))
	}
	if d.recent == nil || len(d.recent) >= chunksRemembered {
		d.recent, d.older = map[xxh3.Uint128]uint64{}, d.recent
	}
	d.recent[hash] = offset
	return offset
}

func (d *dataWriter) cut() {
	if d.job != nil {
		d.out.send(block{kind: dataBlock, position: d.start}, d.job)
		d.job, d.start = nil, d.size
	}
}

// Store stores bytes and returns their Blob.
func (w *Writer) Store(data []byte) Blob {
	b := w.NewBlob()
	b.add(data, true)
	return b.blob
}

// BlobWriter stores bytes that arrive in pieces. Several may be in use at once.
type BlobWriter struct {
	data *dataWriter
	rest []byte // less than a chunk
	blob Blob
}

// NewBlob returns an empty BlobWriter.
func (w *Writer) NewBlob() *BlobWriter { return &BlobWriter{data: &w.data} }

// Write adds bytes. It never fails: errors stick to the Writer.
func (b *BlobWriter) Write(data []byte) (int, error) {
	size := len(data)
	if len(b.rest) > 0 {
		n := min(len(data), ChunkSize-len(b.rest))
		b.rest, data = append(b.rest, data[:n]...), data[n:]
		b.rest = b.rest[:len(b.add(b.rest, false))]
	}
	b.rest = append(b.rest, b.add(data, false)...)
	return size, nil
}

// Finish returns the Blob of what was written, and makes b empty again.
func (b *BlobWriter) Finish() Blob {
	b.add(b.rest, true)
	blob := b.blob
	b.rest, b.blob = b.rest[:0], nil
	return blob
}

// add stores the whole chunks in data, and the remainder too if last. It returns what is left.
func (b *BlobWriter) add(data []byte, last bool) []byte {
	for len(data) >= ChunkSize || last && len(data) > 0 {
		size := min(len(data), ChunkSize)
		offset := b.data.store(data[:size])
		if n := len(b.blob) - 1; n >= 0 && b.blob[n].Offset+b.blob[n].Size == offset {
			b.blob[n].Size += uint64(size)
		} else {
			b.blob = append(b.blob, Extent{offset, uint64(size)})
		}
		data = data[size:]
	}
	return data
}
