package check

import (
	"fmt"
	"slices"

	"github.com/cltape/cltape/trace"
)

// access is one command's use of part of a storage.
type access struct {
	origin
	point
	region
	effect  effect
	shifted bool  // a launch with a global offset, which is how programs divide a buffer among launches
	gate    int64 // the latest user event that it waits for
	after   clock // valid only while the command is the newest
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

func (k *checker) newAccess(o *origin, at *stamp) access {
	return access{origin: *o, point: at.point, gate: at.after[gates], after: at.after}
}

// touch compares a new access with the earlier ones that the program does not know to be over.
func (k *checker) touch(s *storage, a *access, c *trace.Call) {
	if a.low >= a.high {
		return
	}
	s.overwrite(&a.region, a.effect)
	kept := 0
	for i := range s.accesses {
		old := &s.accesses[i]
		ordered := a.after.covers(old.point)
		// Whatever would race with an access that the new one follows and includes races with that too.
		if k.order.ended.covers(old.point) || ordered && a.effect >= old.effect && a.encloses(&old.region) {
			continue
		}
		if !ordered && max(a.effect, old.effect) > reads && a.mayOverlap(&old.region) {
			k.unordered(suspect{s, *old, *a}, c)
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

func (k *checker) unordered(s suspect, c *trace.Call) {
	if max(s.earlier.gate, s.later.gate) <= k.order.allOpen {
		if f, first := k.reportRace(&s); first {
			k.attach(f, c)
		}
	} else if len(k.memory.suspects) < maxSuspects {
		k.memory.suspects = append(k.memory.suspects, s)
	}
}

// clearSuspects runs when a user event is set.
func (k *checker) clearSuspects() {
	k.memory.suspects = slices.DeleteFunc(k.memory.suspects, func(s suspect) bool {
		return k.order.cancelled || k.order.ended.covers(s.earlier.point) || k.order.ended.covers(s.later.point)
	})
}

func (k *checker) reportSuspects() {
	for i := range k.memory.suspects {
		k.reportRace(&k.memory.suspects[i])
	}
	k.memory.suspects = k.memory.suspects[:0]
}

func (k *checker) reportRace(s *suspect) (f *Finding, first bool) {
	a, b := &s.earlier, &s.later
	level, hint := Error, "make one wait for the other's event"
	if sure := a.surelyOverlaps(&b.region); !sure {
		level, hint = Warning, "unless they keep to different parts of it, "+hint
		if a.shifted || b.shifted {
			level = Advice
		}
	} else if max(a.effect, b.effect) == mayWrite {
		level, hint = Warning, "declare the kernel's parameter const if it only reads, or else "+hint
	}
	if f, first = k.note(group{rule: Race, level: level, subject: a.name(), variant: int64(a.stack)}, &b.origin); first {
		f.Message = fmt.Sprintf("%v %v %v, which %v (call %d) %v, and nothing orders the two", &b.origin, b.effect, s.storage, &a.origin, a.call, a.effect)
		f.Related, f.Hint = a.call, hint
	}
	return f, first
}
