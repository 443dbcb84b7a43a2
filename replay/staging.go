package replay

import (
	"slices"
	"sort"

	"github.com/cltape/cltape/replay/internal/pages"
	"github.com/cltape/cltape/trace"
)

// The recorded program had its uploads' bytes in memory, where a replay must unpack them from the trace. To
// keep up, it keeps those that will be written again, reuses the memory of the others, and unpacks the next
// large one while the driver takes this one.
const (
	worthKeeping  = 16 << 10
	worthFetching = 1 << 20
)

// uploads is what a plan knows of the Input records.
type uploads struct {
	lastUse map[blobHint]int64 // by call
	large   []trace.Memory     // the first use of each large one
}

// blobHint is equal for equal blobs, and rarely for others.
type blobHint struct {
	first, last trace.Extent
	extents     int
}

func hintOf(b trace.Blob) blobHint { return blobHint{b[0], b[len(b)-1], len(b)} }

func (u *uploads) add(m *trace.Memory) {
	const maxKnown = 1 << 16
	size := m.Blob.Size()
	if size < worthKeeping {
		return
	}
	if u.lastUse == nil {
		u.lastUse = map[blobHint]int64{}
	}
	_, known := u.lastUse[hintOf(m.Blob)]
	if !known && len(u.lastUse) >= maxKnown {
		return
	}
	u.lastUse[hintOf(m.Blob)] = m.Call
	const maxExtents = 256
	if !known && size >= worthFetching && m.Shape == trace.Linear(size) && len(m.Blob) <= maxExtents {
		u.large = append(u.large, cloneMemory(m))
	}
}

// staged is the source of a write.
type staged struct {
	blob    trace.Blob
	shape   trace.Shape
	data    []byte
	users   []ticket   // the latest command of each queue that reads it
	loading chan error // while it is being fetched
}

// staging holds sources that may be of use again, the most recently used last.
type staging struct{ sources []*staged }

// use adds a command that reads the bytes.
func (s *staged) use(t ticket) {
	s.users = append(slices.DeleteFunc(s.users, func(old ticket) bool { return old.queue == t.queue }), t)
}

func (s *staged) idle() bool {
	return s.loading == nil && !slices.ContainsFunc(s.users, func(t ticket) bool { return !t.ended() })
}

// find returns the position of a source, or -1.
func (g *staging) find(blob trace.Blob, shape trace.Shape) int {
	return slices.IndexFunc(g.sources, func(s *staged) bool { return s.shape == shape && slices.Equal(s.blob, blob) })
}

// stage returns memory that holds the source of a call's write.
func (e *engine) stage(call int64, blob trace.Blob, shape trace.Shape, to region) (s *staged, err error) {
	g := &e.staging
	// Bytes with relocated pointers are good for one use.
	if blob.Size() < worthKeeping || e.allocations.recorded.Len() > 0 {
		s = g.take(call, nil, shape, &e.plan.uploads)
		return s, e.load(s.data, shape, blob, to, nil)
	}
	if i := g.find(blob, shape); i >= 0 {
		s = g.sources[i]
		g.sources = append(slices.Delete(g.sources, i, i+1), s)
	} else {
		s = g.take(call, blob, shape, &e.plan.uploads)
		err = e.load(s.data, shape, blob, to, nil)
	}
	if s.loading != nil {
		err, s.loading = <-s.loading, nil
	}
	// The plan may not know this source, and then nothing would keep the next from taking its memory.
	if len(s.data) >= worthFetching && e.plan.uploads.lastUse[hintOf(blob)] >= call && !e.writesInPlace(e.target.used[0]) {
		e.fetchAfter(call)
	}
	return s, err
}

// take returns memory for a source that a call needs, which the caller loads. It is remembered as the blob's.
func (g *staging) take(call int64, blob trace.Blob, shape trace.Shape, u *uploads) *staged {
	const maxSources, maxBytes = 32, 512 << 20
	// A driver may touch the padding after the last row.
	size := shape.Span() + min(shape.RowPitch-shape.RowBytes, shape.Span())
	s := &staged{blob: slices.Clone(blob), shape: shape}
	if size < worthKeeping {
		s.data = make([]byte, size)
		return s
	}
	total := size
	g.sources = slices.DeleteFunc(g.sources, func(old *staged) bool {
		spent := old.blob == nil || u.lastUse[hintOf(old.blob)] < call
		if spent && s.data == nil && old.idle() && uint64(cap(old.data)) >= size && uint64(cap(old.data))/4 <= size {
			s.data = old.data[:size]
			return true
		}
		total += uint64(cap(old.data))
		return false
	})
	for len(g.sources) >= maxSources || len(g.sources) > 1 && total > maxBytes {
		total -= uint64(cap(g.sources[0].data))
		g.sources = slices.Delete(g.sources, 0, 1)
	}
	if s.data == nil {
		s.data = make([]byte, size)
		pages.WillFill(s.data[:shape.Size()])
	}
	g.sources = append(g.sources, s)
	return s
}

// fetchAfter begins to unpack the next large source after a call's, unless that is done.
func (e *engine) fetchAfter(call int64) {
	large := e.plan.uploads.large
	i := sort.Search(len(large), func(i int) bool { return large[i].Call > call })
	if i == len(large) || e.staging.find(large[i].Blob, large[i].Shape) >= 0 {
		return
	}
	s := e.staging.take(call, large[i].Blob, large[i].Shape, &e.plan.uploads)
	done := make(chan error, 1)
	s.loading = done
	go func() { done <- e.file.ReadBlob(s.blob, s.data) }()
}
