package trace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sort"
	"sync"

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

// eachPart calls visit for each part of a blob that lies in one block, with its range in the block.
func (f *File) eachPart(blob Blob, visit func(b block, from, to uint64) error) error {
	x := f.blocks()
	for _, e := range blob {
		if e.Offset+e.Size > x.dataSize {
			return fmt.Errorf("%s: %w", f.Path, errors.Join(errors.New("a record refers to data that the file does not hold"), x.err))
		}
		i := sort.Search(len(x.data), func(i int) bool { return x.data[i].position > e.Offset }) - 1
		for ; e.Size > 0; i++ {
			from := e.Offset - x.data[i].position
			size := min(uint64(x.data[i].size)-from, e.Size)
			if err := visit(x.data[i], from, from+size); err != nil {
				return err
			}
			e.Offset += size
			e.Size -= size
		}
	}
	return nil
}

// visitCached calls visit with a range of a block, which is valid only during that call.
func (f *File) visitCached(b block, from, to uint64, visit func(piece []byte) error) error {
	f.cache.Lock()
	defer f.cache.Unlock()
	data, err := f.cache.get(f, b)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return visit(data[from:to])
}

// VisitBlob calls visit with each piece of a blob in order. A piece is valid only during that call,
// which must not read from f.
func (f *File) VisitBlob(blob Blob, visit func(piece []byte) error) error {
	return f.eachPart(blob, func(b block, from, to uint64) error { return f.visitCached(b, from, to, visit) })
}

// ReadBlob fills dst with the start of a blob.
func (f *File) ReadBlob(blob Blob, dst []byte) error {
	if uint64(len(dst)) > blob.Size() {
		return fmt.Errorf("%s: %d bytes are needed where the trace holds %d", f.Path, len(dst), blob.Size())
	}
	// The whole blocks of a large blob go straight to their place, several at once.
	var direct errgroup.Group
	large := len(dst) >= 2*dataBlockSize
	if large {
		direct.SetLimit(min(runtime.GOMAXPROCS(0), blocksInFlight))
	}
	err := f.eachPart(blob.Slice(0, uint64(len(dst))), func(b block, from, to uint64) error {
		place := dst[: to-from : to-from]
		if dst = dst[to-from:]; !large || len(place) < int(b.size) {
			return f.visitCached(b, from, to, func(piece []byte) error { copy(place, piece); return nil })
		}
		direct.Go(func() error {
			p := payload{stored: place}
			if b.compressed {
				p = payload{unpacked: place}
			}
			if _, err := p.read(f, b); err != nil {
				return fmt.Errorf("%s: %w", f.Path, err)
			}
			return nil
		})
		return nil
	})
	return cmp.Or(err, direct.Wait())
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
