package replay

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
	"golang.org/x/sys/unix"
)

// The host and the device both write shared allocations, and a trace shows their changes without saying
// whose they are. The host's must be made again here, and the device's must not, or a wrong kernel would
// pass. So a change is the host's for certain only if no command under way could make it. Otherwise it is
// taken for the host's where this run's commands left the bytes alone. That is a guess, and is reported.

// sharing is the state of a fine-grained SVM or host-visible USM allocation.
type sharing struct {
	// view is the recorded contents when no command was under way, with the host's changes since. This
	// run's memory equals it except where a command has written since. It is nil for other allocations.
	view []byte
	// What has happened since then.
	touched bool
	// The latest command of each queue that could write it: by being given it, and by following pointers.
	users, reachers []ticket
	gates           []*gate // that hold those back; the last is nil once one was free to run
	changes         []trace.Memory
	guess           guess
}

// guess is the bytes that were taken for the host's without proof, with the first of them.
type guess struct {
	bytes, offset    uint64
	expected, actual [4]byte
	overwrote        bool // some were results of this run
	// unexplained is those that changed with nothing submitted since, and alike says that they look like results.
	unexplained *compare.Profile
	alike       bool
}

type sharedMemory struct {
	touched []*allocation
	// elsewhere says that those commands could write other memory too.
	elsewhere bool
}

func (e *engine) share(a *allocation) (err error) {
	a.view, err = unix.Mmap(-1, 0, int(a.size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return fmt.Errorf("cannot get %d bytes of memory: %w", a.size, err)
	}
	a.defined.Set(0, a.size, true)
	e.shared.elsewhere = e.shared.elsewhere && len(e.shared.touched) > 0
	if !a.direct {
		return a.write(0, a.view)
	}
	zero(cl.At(a.ours, a.size))
	return nil
}

func (a *allocation) unshare() {
	if a.view != nil {
		_ = unix.Munmap(a.view)
	}
	a.sharing = sharing{}
}

// touch takes note that a queue's latest command can write a storage.
func (e *engine) touch(s *storage, q *queue) { e.reach(s, q, true) }

// reach is touch for a command that may only be able to get there by following pointers.
func (e *engine) reach(s *storage, q *queue, given bool) {
	a := s.allocation
	if a == nil || a.view == nil {
		e.shared.elsewhere = true
		return
	}
	if !a.touched {
		a.touched, e.shared.touched = true, append(e.shared.touched, a)
	}
	list := &a.reachers
	if given {
		list = &a.users
	}
	if i := slices.IndexFunc(*list, func(t ticket) bool { return t.queue == q }); i >= 0 {
		(*list)[i].command = q.submitted
	} else {
		*list = append(*list, ticket{q, q.submitted})
	}
	if n := len(a.gates); n == 0 || a.gates[n-1] != nil && a.gates[n-1] != q.latest {
		a.gates = append(a.gates, q.latest)
	}
}

// untouched reports whether no command can have written the allocation since all was settled.
func (a *allocation) untouched() bool {
	if n := len(a.gates); n > 0 && a.gates[n-1] == nil {
		return false
	}
	return !slices.ContainsFunc(a.gates, func(g *gate) bool { return g.holder() == nil })
}

func (e *engine) onSharedChange(m *trace.Memory) error {
	size := m.Shape.Size()
	if m.Role == trace.Settled && size == 0 {
		return e.settleShared()
	}
	a, _, err := e.allocations.resolve(m.Address, size)
	if a == nil || a.view == nil {
		return nil // another thread was freeing it
	} else if err != nil {
		return err
	}
	offset := m.Address - a.address
	if a.untouched() && m.Role != trace.HostWrite && a.direct {
		if err := e.noticeStrayWrites(a, offset, m); err != nil {
			return err
		}
	}
	if a.untouched() {
		if err := e.file.ReadBlob(m.Blob, a.view[offset:][:size]); err != nil {
			return err
		}
		return e.publish(a, offset, bytes.Clone(a.view[offset:][:size]))
	}
	a.changes = append(a.changes, cloneMemory(m))
	// A replay that stopped after each launch wrote nothing while one ran.
	if e.job.NoGuesses || e.isolated() && m.Role == trace.Settled && !e.job.steps() {
		return nil
	}
	if err := e.drain(); err != nil {
		return err
	}
	return e.applyHostChanges(a, offset, m)
}

// noticeStrayWrites finds a kernel that got to an allocation in a way that it did not declare.
func (e *engine) noticeStrayWrites(a *allocation, offset uint64, m *trace.Memory) error {
	if m.Role == trace.Settled {
		if err := e.drain(); err != nil {
			return err
		}
	}
	if size := m.Shape.Size(); e.differs(a.view[offset:][:size], cl.At(a.ours+offset, size), offset) {
		if a.gates = append(a.gates, nil); !a.touched {
			a.touched, e.shared.touched = true, append(e.shared.touched, a)
		}
	}
	return nil
}

// differs reports whether this run's bytes differ from recorded ones by more than their pointers.
func (e *engine) differs(recorded, ours []byte, offset uint64) bool {
	if bytes.Equal(recorded, ours) {
		return false
	}
	ours = bytes.Clone(ours)
	e.allocations.reconcile(recorded, ours, offset)
	return !bytes.Equal(recorded, ours)
}

// publish writes recorded bytes to an allocation. It relocates data in place.
func (e *engine) publish(a *allocation, offset uint64, data []byte) error {
	e.relocate(data, offset, a.storage)
	return a.write(offset, data)
}

// applyHostChanges makes those changes of a record that seem to be the host's.
func (e *engine) applyHostChanges(a *allocation, offset uint64, m *trace.Memory) error {
	size := m.Shape.Size()
	recorded, before := make([]byte, size), a.view[offset:][:size]
	raw, err := a.read(offset, size)
	if err == nil {
		err = e.file.ReadBlob(m.Blob, recorded)
	}
	if err != nil || bytes.Equal(raw, recorded) {
		return err
	}
	ours := bytes.Clone(raw)
	e.allocations.reconcile(recorded, ours, offset)
	e.allocations.reconcile(before, ours, offset)
	// If the program had waited for every command that could write here, and then submitted another, it
	// may have changed their results in between. Some runtimes let every launch follow pointers, so that
	// says little where other launches were given the allocation.
	users := a.users
	if len(users) == 0 {
		users = a.reachers
	}
	finished := m.Role == trace.Racing && len(users) > 0 && !slices.ContainsFunc(users, func(t ticket) bool { return t.command > t.queue.seen })
	applied := false
	for at := 0; at < len(ours); at += 8 {
		end := min(at+8, len(ours))
		if bytes.Equal(ours[at:end], recorded[at:end]) {
			continue
		}
		unit := a.writers.At(offset + uint64(at)).Value.element.storeSize()
		if !hostsWord(before[at:end], ours[at:end], recorded[at:end], unit) {
			if !finished {
				continue
			}
			a.guess.overwrote = true
		}
		// The rest of the word may be a kernel's result, and is still to be checked.
		for i := at; i < end; i += unit {
			if stop := min(i+unit, end); !bytes.Equal(ours[i:stop], recorded[i:stop]) {
				if a.guess.bytes == 0 {
					a.guess.offset = offset + uint64(i)
					copy(a.guess.expected[:], recorded[i:])
					copy(a.guess.actual[:], ours[i:])
				}
				if m.Role == trace.Settled {
					a.guess.addUnexplained(recorded[i:stop])
				}
				a.guess.bytes += uint64(copy(before[i:stop], recorded[i:stop]))
			}
		}
		copy(raw[at:end], recorded[at:end])
		e.relocate(raw[at:end], offset+uint64(at), a.storage)
		applied = true
	}
	if !applied {
		return nil
	}
	return a.write(offset, raw)
}

// hostsWord reports whether each unit of a word is either as recorded, or as it was before.
func hostsWord(before, ours, recorded []byte, unit int) bool {
	for at := 0; at < len(ours); at += unit {
		if end := min(at+unit, len(ours)); !bytes.Equal(ours[at:end], before[at:end]) && !bytes.Equal(ours[at:end], recorded[at:end]) {
			return false
		}
	}
	return true
}

// settleShared checks what commands could write, at a moment when all had ended.
func (e *engine) settleShared() error {
	if err := e.drain(); err != nil {
		return err
	}
	for _, q := range e.queues {
		q.seen = q.ended
	}
	first, changed := len(e.report.Differences), false
	for _, a := range e.shared.touched {
		if a.freed {
			continue
		}
		wrote, err := e.settleAllocation(a)
		if err != nil {
			return err
		}
		changed = changed || wrote
		a.sharing = sharing{view: a.view}
	}
	for i := range e.report.Differences[first:] {
		d := &e.report.Differences[first+i]
		d.Untouched = d.Guessed && !changed && !e.shared.elsewhere
	}
	e.shared = sharedMemory{touched: e.shared.touched[:0]}
	return nil
}

// settleAllocation compares an allocation with the recording, and then makes it the same, so that the next
// check starts from known contents. It reports whether this run's commands changed it.
func (e *engine) settleAllocation(a *allocation) (changed bool, err error) {
	ours := cl.At(a.ours, a.size)
	if !a.direct {
		if ours, err = a.read(0, a.size); err != nil {
			return false, err
		}
	}
	a.guess.alike = a.guess.unexplained != nil && a.resemblesResults(ours)
	for _, m := range a.changes {
		offset, size := m.Address-a.address, m.Shape.Size()
		changed = changed || e.differs(a.view[offset:][:size], ours[offset:][:size], offset)
	}
	for _, m := range a.changes {
		if err := e.file.ReadBlob(m.Blob, a.view[m.Address-a.address:][:m.Shape.Size()]); err != nil {
			return false, err
		}
	}
	whole := region{a.storage, 0, trace.Linear(a.size)}
	k := check{region: whole, history: whole.pieces(), exposed: true, expected: a.view, actual: ours}
	equal := bytes.Equal(ours, a.view)
	if !equal {
		k.actual = bytes.Clone(ours)
		e.allocations.reconcile(a.view, k.actual, 0)
		equal = bytes.Equal(k.actual, a.view)
	}
	if e.job.Peer == nil {
		e.compare(k, equal)
		e.reportGuess(a)
	}
	if !equal {
		err = e.publish(a, 0, bytes.Clone(a.view))
	}
	return changed, err
}
