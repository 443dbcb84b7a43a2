package intercept

import (
	"math/bits"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// names maps handles to the object that last had each. An entry outlives its object, because a query or
// a callback can still bring that up. Drivers reuse addresses, which bounds the size, but events are so many
// that they may reach every address of a heap, so those released long ago are forgotten. It is searched for
// nearly every argument, where a built-in map would be most of the recorder's time.
type names struct {
	entries []name
	used    int
	last    trace.Object
}

const minNames = 4096

type name struct {
	handle uint64
	id     trace.Object
	kind   api.ObjectKind
	made   bool  // by a recorded call
	refs   int32 // the program's, and for an event the callbacks that are still to come
	// released is the last Object that had been named when refs last fell.
	released trace.Object
}

// find returns the handle's entry, or the empty one where it belongs.
func (n *names) find(handle uint64) *name {
	mask := uint64(len(n.entries) - 1)
	for i := handle * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		if e := &n.entries[i&mask]; e.handle == handle || e.handle == 0 {
			return e
		}
	}
}

// longAgo is how many objects must have been named since an event's release before it is forgotten.
const longAgo = 1 << 16

// rebuild leaves the table at most a quarter full.
func (n *names) rebuild() {
	kept := slices.DeleteFunc(n.entries, func(e name) bool {
		return e.handle == 0 || e.kind == api.Event && e.refs <= 0 && n.last-e.released > longAgo
	})
	n.entries, n.used = make([]name, max(minNames, 4<<bits.Len(uint(max(1, len(kept))-1)))), len(kept)
	for _, e := range kept {
		*n.find(e.handle) = e
	}
}

// rename gives a handle a new Object.
func (n *names) rename(handle uint64, kind api.ObjectKind) *name {
	if n.used >= len(n.entries)/2 {
		n.rebuild()
	}
	e := n.find(handle)
	if e.handle == 0 {
		n.used++
	}
	n.last++
	*e = name{handle: handle, id: n.last, kind: kind}
	return e
}

// release takes one from a handle's references, and returns its entry.
func (n *names) release(handle uint64) *name {
	e := n.find(handle)
	e.refs, e.released = e.refs-1, n.last
	return e
}

// create names an object that a call has made.
func (n *names) create(handle uint64, kind api.ObjectKind) uint64 {
	if handle == 0 {
		return 0
	}
	e := n.find(handle)
	// A link's callback may have used the program before the link returned it.
	if kind != api.Program || e.kind != kind || e.made {
		e = n.rename(handle, kind)
	}
	e.made = true
	e.refs++
	return uint64(e.id)
}
