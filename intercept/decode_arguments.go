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

const (
	argumentKernel, argumentValue = 2, 3 // positions in a recArgument
	// The exit of a call that succeeded and has nothing to tell is this first word and a time.
	shortExit, shortExitWords = 8*2 | recExit<<32, 2

	// Crowd is tried after so many arguments in a row, from at most so many threads.
	crowdStreak, crowdThreads = 256, 64
	// sharedKernelPause is how many arguments pass before it is tried again on threads that share a kernel.
	sharedKernelPause = 1 << 18
)

func (r record) argument() (index uint32, size uint64, value []byte) {
	if index, size = uint32(r.detail()>>8), r.detail()&0xff; size == 0 {
		return index, r[argumentValue], nil
	}
	return index, size, bytesOf(r[argumentValue:])[:size]
}

// generalEntry returns the recEnter that a recArgument stands for.
func generalEntry(rec record) record {
	const somePointer = 1
	index, size, value := rec.argument()
	entry := record{recEnter<<32 | uint64(api.ClSetKernelArg)<<40, rec.ticks(), rec[argumentKernel], uint64(index), size}
	if value == nil {
		return append(entry, 0, spanUnread)
	}
	return append(append(entry, somePointer, size), rec[argumentValue:]...)
}

// argumentRun is the run of calls that begins at a ring's next record, as far as it has been parsed.
type argumentRun struct {
	end uint64 // the word after it
	// other is the time of the record that ends the run, if that could matter to another thread.
	other uint64
	calls *[64]trace.Argument

	// For crowd.
	encoded trace.ArgumentRun
	kernels []trace.Object
}

func (r *ring) beginRun() {
	r.run.end, r.run.other = r.tail/8-uint64(len(r.next)), math.MaxUint64
	if r.run.calls == nil {
		r.run.calls = new([64]trace.Argument)
	}
}

func (r *ring) skipRun() {
	r.tail = 8 * r.run.end
	r.advance()
}

// parse returns the next few calls of a run that are older than until. It changes nothing but r.run, so
// rings can be parsed side by side.
func (d *decoder) parse(r *ring, until uint64) []trace.Argument {
	words, mask := r.words, uint64(len(r.words)-1)
	at, head, calls, n := r.run.end, r.head/8, r.run.calls, 0
	for ; n < len(calls); n++ {
		start := r.pastPadding(at)
		if start >= head {
			break
		}
		entry := record(words[start&mask:])
		if entry.kind() != recArgument {
			r.run.other = words[(at-1)&mask] // bulk data has no time, so take the last exit's
			break
		}
		exitAt := r.pastPadding(start + uint64(uint32(entry[0])/8))
		if exitAt >= head || entry.ticks() >= until {
			break
		}
		exit, kernel := record(words[exitAt&mask:]), d.names.find(entry[argumentKernel])
		if exit[0] != shortExit || !kernel.made {
			r.run.other = entry.ticks()
			break
		}
		a := &calls[n]
		a.Index, a.Size, a.Value = entry.argument()
		a.Kernel, a.Object = kernel.id, trace.Object(d.candidate(a.Value))
		a.Start, a.End = d.clock.nanoseconds(entry.ticks()), d.clock.nanoseconds(exit.ticks())
		at = exitAt + shortExitWords
	}
	r.run.end = at
	return calls[:n]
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

// arguments decodes the start of a run, unless the recArgument that is next has to take the general path.
func (d *decoder) arguments(r *ring, until uint64) bool {
	r.beginRun()
	calls := d.parse(r, max(until, r.next.ticks()+1))
	if len(calls) == 0 {
		return false
	}
	d.streak, d.pause = d.streak+len(calls), d.pause-len(calls)
	d.announce()
	d.out.WriteArguments(r.thread, calls)
	r.skipRun()
	return true
}

// crowded reports whether several threads seem to be setting arguments and doing nothing else.
func (d *decoder) crowded(rings int) bool {
	return d.streak >= crowdStreak && d.pause <= 0 && rings > 1 && rings <= crowdThreads
}

// crowd decodes the runs of several threads at once, without merging them call by call. That is sound
// up to the first other record of any thread, if no two of the threads use one kernel. It reports
// whether it advanced any ring.
func (d *decoder) crowd(rings []*ring, horizon uint64) bool {
	d.streak, d.pause = 0, 0
	if other := d.encodeRuns(rings, horizon); other < horizon {
		for _, r := range rings {
			d.pause += r.run.encoded.Len() // so that no more work is thrown away than is done
		}
		d.encodeRuns(rings, other)
	}
	var kernels []trace.Object
	for _, r := range rings {
		kernels = append(kernels, r.run.kernels...)
	}
	count := len(kernels)
	if slices.Sort(kernels); len(slices.Compact(kernels)) < count {
		d.pause = sharedKernelPause
		return false
	} else if count == 0 {
		return false
	}
	d.announce()
	// The threads get their room back first, since writing may have to wait for the disk.
	for _, r := range rings {
		if r.run.encoded.Len() > 0 {
			r.skipRun()
		}
	}
	for _, r := range rings {
		d.out.WriteArgumentRun(&r.run.encoded)
	}
	return true
}

// encodeRuns fills each ring's run with its calls before until, and returns the time of the first other record.
func (d *decoder) encodeRuns(rings []*ring, until uint64) uint64 {
	var encoding sync.WaitGroup
	for _, r := range rings[1:] {
		encoding.Go(func() { d.encodeRun(r, until) })
	}
	d.encodeRun(rings[0], until)
	encoding.Wait()
	return slices.MinFunc(rings, func(a, b *ring) int { return cmp.Compare(a.run.other, b.run.other) }).run.other
}

func (d *decoder) encodeRun(r *ring, until uint64) {
	run := &r.run
	run.kernels = run.kernels[:0]
	run.encoded.Reset()
	if r.next.kind() != recArgument {
		run.other = r.next.ticks()
		return
	}
	r.beginRun()
	last := trace.Object(0)
	for calls := d.parse(r, until); len(calls) > 0; calls = d.parse(r, until) {
		run.encoded.Add(r.thread, calls)
		for i := range calls {
			if kernel := calls[i].Kernel; kernel != last {
				if at, known := slices.BinarySearch(run.kernels, kernel); !known {
					run.kernels = slices.Insert(run.kernels, at, kernel)
				}
				last = kernel
			}
		}
	}
}
