package replay

import (
	"github.com/cltape/cltape/replay/internal/pages"
	"github.com/cltape/cltape/replay/internal/spans"
	"github.com/cltape/cltape/trace"
)

// maxHostSpan bounds the host memory of one transfer.
const maxHostSpan = 64 << 30

// hostMemory stands in for the program's ordinary memory.
//
// Reads land in a mirror of the program's address space, so that a write which the program fed from a read
// still under way is fed the same way here. Other writes come from staged copies, which nothing can change.
type hostMemory struct {
	mirror   map[uint64][]byte // by the start of a range in plan.hostRanges
	mirrored uint64            // bytes used since the mirror's pages were last given back

	transfers map[int64]*transfer  // whose Output is still to come
	incoming  spans.Map[*transfer] // the latest of those reads for each address
	fed       map[int64]*transfer  // writes from the mirror whose Input will come again
	unmapping map[int64]*mapping   // by the unmap that a user event holds back
	mappings  map[uint64][]*mapping
	mapped    spans.Map[*mapping] // the latest mapping of a buffer at each address

	spare []byte
	held  int // bytes in the queues' kept lists
}

func (h *hostMemory) init() {
	h.mirror, h.transfers, h.fed, h.mappings = map[uint64][]byte{}, map[int64]*transfer{}, map[int64]*transfer{}, map[uint64][]*mapping{}
	h.unmapping = map[int64]*mapping{}
}

func (h *hostMemory) close() {
	for _, memory := range h.mirror {
		pages.Release(memory)
	}
}

// scratch returns memory that is valid until its next use.
func (h *hostMemory) scratch(size uint64) []byte {
	if uint64(cap(h.spare)) < size {
		h.spare = make([]byte, size)
		pages.WillFill(h.spare)
	}
	return h.spare[:size]
}

// mirrorOf returns the mirror of a shape in the program's memory, or nil if no record speaks of it.
func (e *engine) mirrorOf(address uint64, shape trace.Shape) ([]byte, error) {
	h, known, size := &e.host, e.plan.hostRanges.At(address), shape.Span()
	if !known.Value || size > known.End-address {
		return nil, nil
	}
	// Pages that the program freed long ago must not pile up here.
	const giveBackAfter = 4 << 30
	if h.mirrored += size; h.mirrored > giveBackAfter && len(h.transfers) == 0 && e.idle() {
		for _, memory := range h.mirror {
			pages.Discard(memory)
		}
		h.mirrored = 0
	}
	if h.mirror[known.Start] == nil {
		memory, err := pages.Reserve(known.End - known.Start)
		if err != nil {
			return nil, err
		}
		h.mirror[known.Start] = memory
	}
	memory := h.mirror[known.Start][address-known.Start:][:size]
	if size == shape.Size() {
		pages.WillFill(memory)
	}
	return memory, nil
}

// load unpacks a blob into memory of a shape, with pointers relocated for the region that it is bound for.
// It leaves alone the ranges of memory that skip holds.
func (e *engine) load(memory []byte, shape trace.Shape, blob trace.Blob, to region, skip *spans.Map[bool]) error {
	if blob.Size() != shape.Size() {
		return errUnread
	}
	data := memory[:shape.Size()]
	direct := skip == nil && shape.Span() == shape.Size()
	if !direct {
		data = make([]byte, shape.Size())
	}
	if err := e.file.ReadBlob(blob, data); err != nil {
		return err
	}
	if e.relocate(data, to.offset, to.storage); direct {
		return nil
	}
	if skip == nil {
		skip = new(spans.Map[bool])
	}
	for at, size := range runs(shape) {
		for part := range skip.Parts(at, at+size) {
			if !part.Value {
				copy(memory[part.Start:part.End], data[part.Start-at:])
			}
		}
		data = data[size:]
	}
	return nil
}

// pack returns the bytes of a shape without its padding. That is memory itself if there is none.
func pack(memory []byte, shape trace.Shape) []byte {
	if shape.Span() == shape.Size() {
		return memory[:shape.Size()]
	}
	packed := make([]byte, 0, shape.Size())
	for at, size := range runs(shape) {
		packed = append(packed, memory[at:at+size]...)
	}
	return packed
}
