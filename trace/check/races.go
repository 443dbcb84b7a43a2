package check

import (
	"fmt"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/signature"
)

// access is one command's use of part of a storage.
type access struct {
	origin
	point
	region
	effect  signature.Effect
	shifted bool  // a launch with a global offset, which is how programs divide a buffer among launches
	gate    int64 // the latest user event that it waits for
}

const (
	maxAccesses = 32  // remembered for one storage
	maxSuspects = 256 // races that await the setting of a user event
)

// suspect is a race unless the program ends one command before it lets the other begin.
type suspect struct {
	storage        *storage
	earlier, later access
}

func (a *access) setCommand(o *origin, at *stamp) {
	a.origin = *o
	a.point, a.gate = at.point, at.after[gates]
}

// touch compares a new access with the earlier ones that the program does not know to be over.
func (k *checker) touch(s *storage, a *access, after clock, c *trace.Call) {
	if a.low >= a.high {
		return
	}
	// A kernel may have one buffer in several arguments.
	if n := len(s.accesses) - 1; n >= 0 && s.accesses[n].call == a.call && s.accesses[n].effect >= a.effect && s.accesses[n].region == a.region {
		return
	}
	s.overwrite(&a.region, a.effect)
	kept := 0
	for i := range s.accesses {
		old := &s.accesses[i]
		ordered := after.covers(old.point)
		// Whatever would race with an access that the new one follows and includes races with that too.
		if k.order.ended.covers(old.point) || ordered && a.effect >= old.effect && a.encloses(&old.region) {
			continue
		}
		if !ordered && max(a.effect, old.effect) > signature.Reads && a.mayOverlap(&old.region) {
			k.unordered(s, old, a, c)
		}
		if kept != i {
			s.accesses[kept] = *old
		}
		kept++
	}
	if s.accesses = s.accesses[:kept]; kept == maxAccesses {
		s.accesses = slices.Delete(s.accesses, 0, maxAccesses/2)
	}
	s.accesses = append(s.accesses, *a)
}

func (k *checker) unordered(s *storage, earlier, later *access, c *trace.Call) {
	if max(earlier.gate, later.gate) <= k.order.allOpen {
		if f, first := k.reportRace(s, earlier, later); first {
			k.attach(f, c)
		}
	} else if len(k.memory.suspects) < maxSuspects {
		k.memory.suspects = append(k.memory.suspects, suspect{s, *earlier, *later})
	}
}

// clearSuspects runs when a user event is set.
func (k *checker) clearSuspects() {
	k.memory.suspects = slices.DeleteFunc(k.memory.suspects, func(s suspect) bool {
		return k.order.cancelled || k.order.ended.covers(s.earlier.point) || k.order.ended.covers(s.later.point)
	})
}

func (k *checker) reportSuspects() {
	for _, s := range k.memory.suspects {
		k.reportRace(s.storage, &s.earlier, &s.later)
	}
	k.memory.suspects = k.memory.suspects[:0]
}

func (k *checker) reportRace(s *storage, a, b *access) (f *Finding, first bool) {
	const order = "make one wait for the other's event"
	level, hint := Error, order
	if !a.surelyOverlaps(&b.region) {
		level, hint = Warning, "unless they keep to different parts of it, "+order
		if a.shifted || b.shifted {
			level = Advice
		}
	} else if max(a.effect, b.effect) == signature.MayWrite {
		level, hint = Warning, "declare the kernel's parameter const if it only reads, or else "+order
	}
	if level != Advice {
		k.onRace(a.call, b.call)
	}
	if f, first = k.note(group{rule: Race, level: level, subject: a.name(), variant: int64(a.stack)}, &b.origin); first {
		f.Message = fmt.Sprintf("%v %v %v, which %v (call %d) %v, and nothing orders the two", b.origin, b.effect, s, a.origin, a.call, a.effect)
		f.Related, f.Hint = a.call, hint
	}
	return f, first
}
