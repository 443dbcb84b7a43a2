package intercept

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/cltape/cltape/trace"
)

// ring is the reader's side of one ring, and what is known of the thread that writes it.
type ring struct {
	words                  []uint64
	sharedHead, sharedTail *atomic.Uint64
	waiting                *atomic.Uint32
	rule                   *atomic.Uint64

	head      uint64 // as of the start of the pass
	tail      uint64 // just past next
	publishAt uint64
	next      record // the oldest record with a time that is not yet decoded, or nil
	parts     []byte // of an oversized record

	run    argumentRun
	thread uint32
	calls  []*frame // under way, outermost first; a callback's calls nest
	blob   *trace.BlobWriter
	inputs []trace.Memory // for the call under way or about to be entered
	text   text           // likewise
	stack  uint32         // of the call about to be entered
}

// record is the words of one record, as shim/protocol.h lays them out.
type record []uint64

func (r record) kind() uint8    { return uint8(r[0] >> 32) }
func (r record) detail() uint64 { return r[0] >> 40 }
func (r record) ticks() uint64  { return r[1] }

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

func wordsOf(data []byte) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/8)
}

// publishEvery is how far the reader gets before it hands the room back. A small ring does so sooner.
const publishEvery = 128 << 10

// advance sets next to the following record with a time, taking in the bulk data before it.
func (r *ring) advance() {
	mask := uint64(len(r.words)) - 1
	for r.tail != r.head {
		if r.tail >= r.publishAt {
			r.publish()
		}
		at := r.tail / 8 & mask
		size := uint64(uint32(r.words[at]))
		rec := record(r.words[at : at+size/8])
		r.tail += size
		switch kind := rec.kind(); {
		case kind > recPart:
			r.next = rec
			return
		case kind == recBulk:
			r.blob.Write(bytesOf(rec[1:])[:rec.detail()])
		case kind == recText:
			r.text.add(bytesOf(rec[1:])[:rec.detail()])
		case kind == recPart:
			r.parts = append(r.parts, bytesOf(rec[1:])[:rec.detail()]...)
			if whole := wordsOf(r.parts); len(r.parts) >= int(uint32(whole[0])) {
				r.next, r.parts = whole, nil
				return
			}
		}
	}
	r.next = nil
	r.publish()
}

// publish hands back the room up to tail. next must have been decoded.
func (r *ring) publish() {
	for _, f := range r.calls {
		f.detach()
	}
	r.publishAt = r.tail + min(publishEvery, 2*uint64(len(r.words)))
	r.sharedTail.Store(r.tail)
	clearAndWake(r.waiting)
}

// ringHeap orders rings by the time of their next record.
type ringHeap []*ring

// ordered drops the rings that have no next record, and makes a heap of the rest.
func (h ringHeap) ordered() ringHeap {
	h = slices.DeleteFunc(h, func(r *ring) bool { return r.next == nil })
	for i := len(h) / 2; i >= 0; i-- {
		h.down(i)
	}
	return h
}

// second returns the time of the oldest record in any ring but the first, or limit if that is older.
func (h ringHeap) second(limit uint64) uint64 {
	for _, r := range h[1:min(3, len(h))] {
		limit = min(limit, r.next.ticks())
	}
	return limit
}

func (h ringHeap) down(i int) {
	for {
		child := 2*i + 1
		if child+1 < len(h) && h[child+1].next.ticks() < h[child].next.ticks() {
			child++
		}
		if child >= len(h) || h[i].next.ticks() <= h[child].next.ticks() {
			return
		}
		h[i], h[child], i = h[child], h[i], child
	}
}
