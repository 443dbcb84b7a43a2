package cl

import "github.com/cltape/cltape/trace/api"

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
	calls   []laterCall
	origins []Origin // one for each call
	failure *Failure
}

// Later puts off a call of a function that returns a status, and returns the place for its arguments, which
// the caller fills in at once. Temporaries stay valid for the call, and anything else that it points to must
// stay until the next call that is not put off.
func (p *Platform) Later(origin Origin) *Words {
	fn := p.function(origin.Function)
	later.calls, later.origins = append(later.calls, laterCall{}), append(later.origins, origin)
	call := &later.calls[len(later.calls)-1]
	call.fn = fn
	return &call.words
}

// Behind reports whether calls that were put off are still to come.
func Behind() bool { return len(later.calls) > 0 }

// CatchUp makes the calls that were put off.
func CatchUp() {
	if Behind() && later.failure == nil {
		if made, status := invokeAll(later.calls); status != 0 {
			later.failure = &Failure{later.origins[made], status}
		}
	}
	later.calls, later.origins = later.calls[:0], later.origins[:0]
}

// Failed returns the failure of a call that was put off, or nil.
func Failed() *Failure { return later.failure }
