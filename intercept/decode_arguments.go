package intercept

import (
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// The words of a clSetKernelArg entry, and the headers of that and of an exit with no outputs.
const (
	argumentKernel = 2 + iota
	argumentIndex
	_
	_
	argumentSize // of the span, which says unread for a null value
	argumentValue

	argumentEntry = recEnter | uint64(api.ClSetKernelArg)<<8 // the upper half of the first word
	exitWords     = 4
	plainExit     = 8*exitWords | recExit<<32
)

// arguments is a short cut through the run of successful clSetKernelArg calls, older than until, that
// begins at the ring's next record. The driver takes a dozen nanoseconds for each, so here the general
// path could not keep up with a program. It reports whether there was such a call.
func (d *decoder) arguments(r *ring, until uint64) bool {
	// A long record may have come in parts, and then does not lie in the ring.
	if r.next[0]>>32 != argumentEntry || len(r.next) > argumentValue+32 {
		return false
	}
	start := r.tail - 8*uint64(len(r.next))
	words := r.words[start/8&uint64(len(r.words)-1):]
	words = words[:min(uint64(len(words)), (r.head-start)/8)]

	at, count := 0, 0
	for count < len(d.run) && at+argumentValue+exitWords <= len(words) && words[at]>>32 == argumentEntry {
		entry := (*[argumentValue]uint64)(words[at:])
		exit, size := at+int(uint32(entry[0])/8), entry[argumentSize]
		if exit+exitWords > len(words) || size == spanUnread || words[exit] != plainExit || words[exit+2] != 0 || count > 0 && entry[1] >= until {
			break
		}
		kernel := d.names.find(entry[argumentKernel])
		if !kernel.made {
			break
		}
		value := bytesOf(words[at+argumentValue : exit])[:size]
		a := &d.run[count]
		a.Kernel, a.Index, a.Value, a.Object = kernel.id, uint32(entry[argumentIndex]), value, trace.Object(d.candidate(value))
		a.Start, a.End = d.clock.nanoseconds(entry[1]), d.clock.nanoseconds(words[exit+1])
		at, count = exit+exitWords, count+1
	}
	if count > 0 {
		d.announce()
		d.out.WriteArguments(r.thread, d.run[:count])
		r.tail = start + 8*uint64(at)
	}
	return count > 0
}
