package cl

import (
	"unsafe"

	"github.com/cltape/cltape/trace/api"
)

// A program can make tiny launches faster than a trace can be decoded, and a driver that is fed slowly goes to
// sleep between them, which costs more still. So calls whose result is not needed can be put off. They are made
// in order and in bursts, each with one step from Go into C. Any other call first makes them.

// Origin says which recorded call one that was put off stands for.
type Origin struct {
	Call, Launch int64
	Function     api.ID
	Kernel       string
}

// Failure is the first call that was put off and then failed. The ones after it were dropped.
type Failure struct {
	Origin
	Status int32
}

// laterCall has the layout of struct later in cl.go.
type laterCall struct {
	fn    uint64
	words Words
}

const burstSize = 256

var later struct {
	calls    []laterCall
	origins  []Origin  // one for each call
	cells    []*uint64 // that the calls point to
	releases []release // to follow the calls
	failure  *Failure
}

type release struct {
	fn     uint64
	handle *uint64
}

// CanPutOff reports whether a function is one for Later: the driver has it, and it returns only a status.
func (p *Platform) CanPutOff(id api.ID) bool {
	return api.Funcs[id].Result.Kind == api.Status && p.function(id) != absent
}

// Later puts off a call, and returns the place for its arguments, which the caller fills in at once. Temporaries stay
// valid for the call, and anything else that it points to must stay until the next call that is not put off.
func (p *Platform) Later(origin Origin, id api.ID) *Words {
	fn := p.function(id)
	later.calls, later.origins = append(later.calls, laterCall{}), append(later.origins, origin)
	call := &later.calls[len(later.calls)-1]
	call.fn = fn
	return &call.words
}

// Cell returns the address of a handle that one call which is put off writes, and the following ones may read.
func Cell(handle *uint64) uint64 {
	later.cells = append(later.cells, handle)
	return uint64(uintptr(unsafe.Pointer(handle)))
}

// ReleaseLater releases an object when the calls that are put off have been made, one of which may write its handle.
func (p *Platform) ReleaseLater(id api.ID, handle *uint64) {
	fn := p.function(id) // which may catch up
	later.releases = append(later.releases, release{fn, handle})
}

// Behind reports whether calls that were put off are still to come.
func Behind() bool { return len(later.calls)+len(later.releases) > 0 }

// CatchUp makes the calls that were put off.
func CatchUp() {
	if len(later.calls) > 0 && later.failure == nil {
		if made, status := invokeAll(later.calls); status != 0 {
			later.failure = &Failure{later.origins[made], status}
		}
	}
	releases := later.calls[:0]
	for _, r := range later.releases {
		if *r.handle != 0 {
			releases = append(releases, laterCall{r.fn, Words{*r.handle}})
		}
	}
	if len(releases) > 0 {
		invokeAll(releases) // a failure only leaks
	}
	later.calls, later.origins, later.cells, later.releases = releases[:0], later.origins[:0], later.cells[:0], later.releases[:0]
}

// Failed returns the failure of a call that was put off, or nil.
func Failed() *Failure { return later.failure }
