package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Fine-grained SVM and host-visible USM are read without a call, and a trace holds only their changes,
// cut up by when the recorder looked. So each side rebuilds that memory, and the two are compared
// wherever both had all their commands end after the same amount of work.
const (
	pageSize = 4096
	// maxShared bounds the memory that is rebuilt for one trace.
	maxShared = 2 << 30
)

type page struct {
	data    [pageSize]byte
	changed interval // by commands, since it was last compared
}

// pageKey is a page's allocation, by name, and offset.
type pageKey struct{ name, offset uint64 }

// mirror is the shared memory of one trace.
type mirror struct {
	walk
	pages    map[uint64]map[uint64]*page // by the name of the allocation, then by offset
	size     uint64
	changed  map[pageKey]bool
	sources  map[uint64]*Source
	work     int64 // the commands so far that could write to it
	position int64 // the latest call
	err      error
}

// settle reads on until all commands have ended. It reports whether that happened again.
func (m *mirror) settle() bool {
	for m.err == nil && m.size <= maxShared {
		switch r := m.next().(type) {
		case nil:
			return false
		case *trace.Call:
			m.addCall(r)
		case *trace.Memory:
			if r.Role == trace.Settled && len(r.Blob) == 0 {
				return true
			} else if r.Role >= trace.HostWrite {
				m.apply(r)
			}
		}
	}
	return false
}

func (m *mirror) addCall(c *trace.Call) {
	m.position = c.Index
	if kind := c.Func.Command; c.Succeeded() && slices.Contains([]api.Command{api.Launch, api.Batch, api.Read, api.Copy, api.Fill}, kind) {
		m.sawThread(c)
		m.work++
	}
	if p := m.space.find(c.Result); p != nil && p.call == c.Index {
		m.sources[p.name] = &Source{Call: c.Index, Function: c.Func.Name, Size: p.size}
	}
}

func (m *mirror) drop(p place) {
	m.size -= uint64(len(m.pages[p.name])) * pageSize
	delete(m.pages, p.name)
	delete(m.sources, p.name)
}

func (m *mirror) page(key pageKey) *page {
	if m.pages[key.name] == nil {
		m.pages[key.name] = map[uint64]*page{}
	}
	p := m.pages[key.name][key.offset]
	if p == nil {
		p, m.size = new(page), m.size+pageSize
		m.pages[key.name][key.offset] = p
	}
	return p
}

func (m *mirror) apply(r *trace.Memory) {
	a := m.space.find(r.Address)
	if a == nil {
		return
	}
	offset := r.Address - a.address
	m.err = m.file.VisitBlob(r.Blob.Slice(0, maxShared), func(piece []byte) error {
		for len(piece) > 0 {
			key, at := pageKey{a.name, offset - offset%pageSize}, offset%pageSize
			p := m.page(key)
			n := uint64(copy(p.data[at:], piece))
			if r.Role != trace.HostWrite {
				p.changed, m.changed[key] = p.changed.hull(interval{at, at + n}), true
			}
			offset, piece = offset+n, piece[n:]
		}
		return nil
	})
}

func (c *comparison) compareShared() error {
	var sides Pair[*mirror]
	for i, f := range c.files {
		sides[i] = &mirror{walk: newWalk(f, false), pages: map[uint64]map[uint64]*page{}, changed: map[pageKey]bool{}, sources: map[uint64]*Source{}}
		sides[i].freed = sides[i].drop
	}
	a, b := sides[0], sides[1]
	before, more := c.Results, Pair[bool]{a.settle(), b.settle()}
	for more[0] && more[1] {
		order := cmp.Compare(a.work, b.work)
		if order == 0 {
			c.compareMirrors(sides)
		}
		more = Pair[bool]{order > 0 || a.settle(), order < 0 || b.settle()}
	}
	for side, m := range sides {
		for more[side] {
			more[side] = m.settle()
		}
	}
	switch {
	case c.Differing > before.Differing && a.threaded && b.threaded:
		c.Results, c.gaveUp = before, true
		c.notes = append(c.notes, "shared memory was not compared, because its state at a given launch depends on the order of the threads")
	case a.size > maxShared || b.size > maxShared:
		c.gaveUp = true
		c.notes = append(c.notes, fmt.Sprintf("shared memory was compared only until it passed %d GiB", maxShared>>30))
	case len(a.changed)+len(b.changed) > 0:
		c.gaveUp = true
		c.notes = append(c.notes, "some shared memory was not compared, because the runs did not wait for it after the same commands")
	}
	return cmp.Or(a.err, b.err)
}

// compareMirrors compares what commands have changed on either side, one result for each allocation.
func (c *comparison) compareMirrors(sides Pair[*mirror]) {
	a, b := sides[0], sides[1]
	maps.Copy(a.changed, b.changed)
	clear(b.changed)
	differences := map[uint64]*Bytes{}
	for _, key := range slices.SortedFunc(maps.Keys(a.changed), func(x, y pageKey) int { return cmp.Compare(x.offset, y.offset) }) {
		if a.sources[key.name] == nil || b.sources[key.name] == nil {
			continue
		}
		delete(a.changed, key)
		x, y := a.page(key), b.page(key)
		part := x.changed.hull(y.changed)
		part.low -= part.low % wordSize
		x.changed, y.changed, c.CheckedBytes = interval{}, interval{}, c.CheckedBytes+part.size()
		if differences[key.name] == nil {
			differences[key.name] = new(Bytes)
		}
		data := Pair[[]byte]{x.data[part.low:part.high], y.data[part.low:part.high]}
		differences[key.name].add(key.offset+part.low, data, Pair[space]{a.space, b.space})
	}
	if len(a.changed) > 0 { // only one side has that allocation
		c.UncheckedBytes += uint64(len(a.changed)) * pageSize
		c.gaveUp = true
		clear(a.changed)
	}
	for _, name := range slices.Sorted(maps.Keys(differences)) {
		d := ResultDifference{Bytes: *differences[name], position: a.position}
		if d.Differing == 0 {
			c.Compared++
			continue
		}
		for side, m := range sides {
			source := *m.sources[name]
			source.After = m.launch.orNil()
			d.Sources[side] = &source
		}
		c.differ(d)
	}
}
