package intercept

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// The driver takes a dozen nanoseconds for a clSetKernelArg, so the general path could not keep up with
// a program that makes little else. This file has the short cuts for runs of successful ones.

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

// argumentRun is the run of calls that begins at a ring's next record.
type argumentRun struct {
	calls []trace.Argument
	end   uint64 // the ring's position after them
	// other is the time of the record that ends the run, if that could matter to another thread.
	other uint64
}

// parse reads at most limit calls, all but the first older than until. It changes nothing but r.run,
// so rings can be parsed side by side.
func (d *decoder) parse(r *ring, until uint64, limit int) {
	calls, other := r.run.calls[:0], r.next.ticks()
	words, mask := r.words, uint64(len(r.words)-1)
	at, head := r.tail/8-uint64(len(r.next)), r.head/8
	// A long record may have come in parts, and then does not lie in the ring.
	begins := r.next[0]>>32 == argumentEntry && len(r.next) < 64
	for begins && len(calls) < limit {
		other = math.MaxUint64
		start := r.pastPadding(at)
		if start >= head {
			break
		}
		if first := words[start&mask]; first>>32 != argumentEntry {
			other = words[(at-exitWords+1)&mask] // bulk data has no time, so take the last exit's
			break
		}
		entry := (*[argumentValue]uint64)(words[start&mask:])
		size, length := entry[argumentSize], uint64(uint32(entry[0])/8)
		exitAt := r.pastPadding(start + length)
		if exitAt >= head || len(calls) > 0 && entry[1] >= until {
			break
		}
		exit, kernel := words[exitAt&mask:], d.names.find(entry[argumentKernel])
		if other = entry[1]; exit[0] != plainExit || exit[2] != 0 || size == spanUnread || !kernel.made {
			break
		}
		value := bytesOf(words[start&mask+argumentValue : start&mask+length])[:size]
		calls = slices.Grow(calls, 1)[:len(calls)+1]
		a := &calls[len(calls)-1]
		a.Kernel, a.Index, a.Value, a.Object = kernel.id, uint32(entry[argumentIndex]), value, trace.Object(d.candidate(value))
		a.Start, a.End = d.clock.nanoseconds(entry[1]), d.clock.nanoseconds(exit[1])
		at = exitAt + exitWords
	}
	r.run.calls, r.run.end, r.run.other = calls, 8*at, other
}

// pastPadding returns the word at which the first record from at on begins. What lies at or after the
// head is stale, and the result is then no less than the head either.
func (r *ring) pastPadding(at uint64) uint64 {
	mask := uint64(len(r.words) - 1)
	if uint8(r.words[at&mask]>>32) == recPad {
		return (at | mask) + 1
	}
	return at
}

func (r *ring) skipRun() {
	r.tail = r.run.end
	r.advance()
}

// arguments decodes a run at the ring's next record, if there is one.
func (d *decoder) arguments(r *ring, until uint64) bool {
	if r.next[0]>>32 != argumentEntry {
		d.streak = min(d.streak, 0)
		return false
	}
	if d.parse(r, until, 64); len(r.run.calls) == 0 {
		return false
	}
	d.streak += len(r.run.calls)
	d.announce()
	d.out.WriteArguments(r.thread, r.run.calls)
	r.skipRun()
	return true
}

// crowded reports whether several threads seem to be setting arguments and doing nothing else.
func (d *decoder) crowded(rings int) bool { return d.streak >= 256 && rings > 1 && rings <= 64 }

// crowd decodes the runs of several threads at once, without merging them call by call. That is sound
// up to the first other record of any thread, if no two of the threads use one kernel. It reports
// whether it advanced any ring.
func (d *decoder) crowd(rings []*ring, horizon uint64) bool {
	kernels := make([][]trace.Object, len(rings))
	parseAll := func(until uint64) (other uint64) {
		var parsing sync.WaitGroup
		for i, r := range rings {
			parsing.Go(func() {
				limit := math.MaxInt
				if r.next.ticks() >= until {
					limit = 0
				}
				d.parse(r, until, limit)
				kernels[i] = kernelsOf(r.run.calls)
			})
		}
		parsing.Wait()
		return slices.MinFunc(rings, func(a, b *ring) int { return cmp.Compare(a.run.other, b.run.other) }).run.other
	}
	if other := parseAll(horizon); other < horizon {
		parseAll(other)
		d.streak = 0
	}

	all := slices.Sorted(slices.Values(slices.Concat(kernels...)))
	if count := len(all); count == 0 {
		d.streak = 0
		return false
	} else if len(slices.Compact(all)) < count {
		d.streak = -1 << 18 // the threads will most likely go on sharing a kernel
		return false
	}
	var list []trace.ArgumentRun
	for _, r := range rings {
		if len(r.run.calls) > 0 {
			list = append(list, trace.ArgumentRun{Thread: r.thread, Calls: r.run.calls})
		}
	}
	d.announce()
	d.out.WriteArgumentRuns(list)
	for _, r := range rings {
		if len(r.run.calls) > 0 {
			r.skipRun()
		}
	}
	return true
}

// kernelsOf returns each kernel in a run once.
func kernelsOf(calls []trace.Argument) (kernels []trace.Object) {
	for i := range calls {
		if i == 0 || calls[i].Kernel != calls[i-1].Kernel {
			kernels = append(kernels, calls[i].Kernel)
		}
	}
	slices.Sort(kernels)
	return slices.Compact(kernels)
}
