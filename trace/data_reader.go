package trace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// index lists the blocks of a file. Headers chain to each other, so it needs no stored table.
type index struct {
	events, data []block
	dataSize     uint64
	err          error // why the list ends, unless at the end of the file
}

func (f *File) blocks() *index {
	f.indexOnce.Do(func() {
		x := &f.index
		for offset := f.firstEnd; ; {
			b, err := f.readBlock(offset)
			if err != nil {
				if err != io.EOF {
					x.err = err
				}
				return
			}
			if b.kind == eventBlock {
				x.events = append(x.events, b)
			} else if b.kind == dataBlock && b.position == x.dataSize && b.size > 0 {
				x.data = append(x.data, b)
				x.dataSize += uint64(b.size)
			}
			offset = b.end()
		}
	})
	return &f.index
}

// dataCache keeps the data blocks read last, since small blobs share blocks.
type dataCache struct {
	sync.Mutex
	slots [16]struct {
		payload
		offset int64
		data   []byte
		used   uint64
	}
	clock uint64
}

func (c *dataCache) get(f *File, b block) ([]byte, error) {
	slot := &c.slots[0]
	for i := range c.slots {
		s := &c.slots[i]
		if s.offset == b.offset {
			slot = s
			break
		} else if s.used < slot.used {
			slot = s
		}
	}
	c.clock++
	slot.used = c.clock
	if slot.offset != b.offset {
		slot.offset = 0
		data, err := slot.read(f, b)
		if err != nil {
			return nil, err
		}
		slot.offset, slot.data = b.offset, data
	}
	return slot.data, nil
}

// part is a stretch of a blob that lies in one block.
type part struct {
	*block
	from, size uint64 // within the block
	at         uint64 // within the blob
}

func (p part) isWholeBlock() bool { return p.size == uint64(p.block.size) }

// eachPart calls visit for the parts of a blob in order.
func (f *File) eachPart(blob Blob, visit func(part) error) error {
	x, at := f.blocks(), uint64(0)
	for _, e := range blob {
		if e.Offset+e.Size > x.dataSize {
			return fmt.Errorf("%s: %w", f.Path, errors.Join(errors.New("a record refers to data that the file does not hold"), x.err))
		}
		i := sort.Search(len(x.data), func(i int) bool { return x.data[i].position > e.Offset }) - 1
		for ; e.Size > 0; i++ {
			from := e.Offset - x.data[i].position
			size := min(uint64(x.data[i].size)-from, e.Size)
			if err := visit(part{&x.data[i], from, size, at}); err != nil {
				return err
			}
			e.Offset, e.Size, at = e.Offset+size, e.Size-size, at+size
		}
	}
	return nil
}

// visitCached calls visit with the bytes of a part, which are valid only during that call.
func (f *File) visitCached(p part, visit func(piece []byte) error) error {
	f.cache.Lock()
	defer f.cache.Unlock()
	data, err := f.cache.get(f, *p.block)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return visit(data[p.from:][:p.size])
}

// VisitBlob calls visit with each piece of a blob in order. A piece is valid only during that call,
// which must not read from f.
func (f *File) VisitBlob(blob Blob, visit func(piece []byte) error) error {
	return f.eachPart(blob, func(p part) error { return f.visitCached(p, visit) })
}

// ReadBlob fills dst with the start of a blob.
func (f *File) ReadBlob(blob Blob, dst []byte) error {
	if size := blob.Size(); uint64(len(dst)) > size {
		return fmt.Errorf("%s: %d bytes are needed where the trace holds %d", f.Path, len(dst), size)
	} else if uint64(len(dst)) < size {
		blob = blob.Slice(0, uint64(len(dst)))
	}
	return f.overlay(blob, dst, copying)
}

// EqualBlob reports whether a blob holds exactly the given bytes.
func (f *File) EqualBlob(blob Blob, data []byte) (bool, error) {
	if blob.Size() != uint64(len(data)) {
		return false, nil
	}
	err := f.overlay(blob, data, comparing)
	if err == errUnequal {
		return false, nil
	}
	return err == nil, err
}

// operation is what is done with the bytes of a blob and the memory that corresponds to them.
type operation int

const (
	copying operation = iota
	comparing
)

var errUnequal = errors.New("the bytes differ")

func (op operation) apply(memory, piece []byte) error {
	if op == copying {
		copy(memory, piece)
	} else if !bytes.Equal(memory, piece) {
		return errUnequal
	}
	return nil
}

// overlay applies an operation to a blob and to memory of its size.
func (f *File) overlay(blob Blob, memory []byte, op operation) error {
	if len(memory) < 2*dataBlockSize {
		return f.eachPart(blob, func(p part) error { return f.overlayCached(p, memory, op) })
	}
	const mostAtOnce = 1 << 14
	var parts []part
	err := f.eachPart(blob, func(p part) (err error) {
		if parts = append(parts, p); len(parts) == mostAtOnce {
			parts, err = parts[:0], f.overlayAll(parts, memory, op)
		}
		return err
	})
	if err != nil {
		return err
	}
	return f.overlayAll(parts, memory, op)
}

// overlayAll works on several cores, and in the order of the file: memory that changed here and there over time
// has its chunks all over the data, and would otherwise make the cache read each block many times.
func (f *File) overlayAll(parts []part, memory []byte, op operation) error {
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.offset, b.offset) })
	var taken atomic.Int64
	work := func() (err error) {
		buffers := payloads.Get().(*payload)
		defer payloads.Put(buffers)
		for i := taken.Add(1) - 1; i < int64(len(parts)) && err == nil; i = taken.Add(1) - 1 {
			if repeated := i > 0 && parts[i-1].block == parts[i].block; parts[i].isWholeBlock() && !repeated {
				err = f.overlayBlock(parts[i], memory, op, buffers)
			} else {
				err = f.overlayCached(parts[i], memory, op)
			}
		}
		taken.Store(int64(len(parts))) // after an error, the others stop too
		return err
	}
	var others errgroup.Group
	for range min(runtime.GOMAXPROCS(0), blocksInFlight, len(parts)) - 1 {
		others.Go(work)
	}
	return cmp.Or(work(), others.Wait())
}

var payloads = sync.Pool{New: func() any { return new(payload) }}

func (f *File) overlayCached(p part, memory []byte, op operation) error {
	return f.visitCached(p, func(piece []byte) error { return op.apply(memory[p.at:][:p.size], piece) })
}

// overlayBlock does without the cache. A block that is to be copied is read or unpacked straight into its place.
func (f *File) overlayBlock(p part, memory []byte, op operation, buffers *payload) error {
	place := memory[p.at:][:p.size:p.size]
	switch {
	case op == comparing:
	case p.compressed:
		defer func(own []byte) { buffers.unpacked = own }(buffers.unpacked)
		buffers.unpacked = place
	default:
		buffers = &payload{stored: place}
	}
	data, err := buffers.read(f, *p.block)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	} else if op == comparing {
		return op.apply(place, data)
	}
	return nil
}

// MaxLoad is the largest blob that LoadBlob takes.
const MaxLoad = 512 << 20

// LoadBlob returns the bytes of a source, a binary or another blob that belongs in memory whole.
func (f *File) LoadBlob(blob Blob) ([]byte, error) {
	if blob.Size() > MaxLoad {
		return nil, fmt.Errorf("%s holds a program or file of %d bytes; the limit is %d", f.Path, blob.Size(), MaxLoad)
	}
	data := make([]byte, blob.Size())
	return data, f.ReadBlob(blob, data)
}

// Slice returns the part of b that begins at offset and has at most size bytes.
func (b Blob) Slice(offset, size uint64) Blob {
	var part Blob
	for _, e := range b {
		if offset >= e.Size {
			offset -= e.Size
		} else if n := min(e.Size-offset, size); n > 0 {
			part = append(part, Extent{e.Offset + offset, n})
			offset, size = 0, size-n
		}
	}
	return part
}
