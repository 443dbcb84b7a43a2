package cl

import (
	"sync/atomic"

	"github.com/cltape/cltape/trace/api"
)

// A program can make tiny launches faster than a trace can be decoded on the same thread. So calls whose
// result is not needed can be put off. They are made in order and in bursts, by a second thread while the
// caller goes on. Any other call first waits for them, so the driver never sees two at once.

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

type burst struct {
	calls   []laterCall
	origins []Origin
	temps   [][]byte // that the calls point into
}

const burstSize, burstsInFlight = 256, 4

var later struct {
	current    burst
	inFlight   int
	todo, done chan burst
	failure    atomic.Pointer[Failure]
}

// Later puts off a call of a function that returns a status. Temporaries stay valid for it, and anything
// else that it points to must stay until the next call that is not put off.
func (p *Platform) Later(words *Words, origin Origin) {
	fn, b := p.function(origin.Function), &later.current
	b.calls, b.origins = append(b.calls, laterCall{fn, *words}), append(b.origins, origin)
	if len(b.calls) < burstSize {
		return
	}
	if later.todo == nil {
		later.todo, later.done = make(chan burst, burstsInFlight), make(chan burst, burstsInFlight)
		go func() {
			for b := range later.todo {
				b.run()
				later.done <- b
			}
		}()
	}
	b.temps = append(overflow, arena)
	later.todo <- *b
	if later.inFlight++; later.inFlight < burstsInFlight && len(later.done) == 0 {
		*b, arena = burst{}, make([]byte, arenaSize)
	} else {
		*b = <-later.done
		later.inFlight--
		b.calls, b.origins, arena = b.calls[:0], b.origins[:0], b.temps[len(b.temps)-1]
	}
	used, overflow = 0, nil
}

func (b *burst) run() {
	if later.failure.Load() != nil {
		return
	}
	if made, status := invokeAll(b.calls); status != 0 {
		later.failure.Store(&Failure{b.origins[made], status})
	}
}

// Behind reports whether calls that were put off may still be to come.
func Behind() bool { return len(later.current.calls)+later.inFlight > 0 }

// CatchUp makes or waits for all the calls that were put off.
func CatchUp() {
	for ; later.inFlight > 0; later.inFlight-- {
		<-later.done
	}
	if b := &later.current; len(b.calls) > 0 {
		b.run()
		b.calls, b.origins = b.calls[:0], b.origins[:0]
	}
}

// Failed returns the failure that is known so far, or nil.
func Failed() *Failure { return later.failure.Load() }
