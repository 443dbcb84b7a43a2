package replay

import (
	"bytes"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/internal/pages"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
)

// The host and the device both write shared allocations, and a trace shows their changes without saying
// whose they are. The host's must be made again here, and the device's must not, or a wrong kernel would
// pass. So a change is the host's for certain only if no command under way could make it. Otherwise it is
// taken for the host's where this run's commands left the bytes alone. That is a guess, and is reported.

// sharing is the state of a fine-grained SVM or host-visible USM allocation.
type sharing struct {
	// view is the recorded contents when no command was under way, with the host's changes since. This
	// run's memory equals it except where a command has written since. It is nil for other allocations.
	view    []byte
	settles uint // how often it has been compared with view
	tracker pages.Tracker
	activity
}

// activity is what has happened to a shared allocation since all commands had last ended.
type activity struct {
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

// largeShared is the size from which an allocation's view is kept outside the heap, and its pages are tracked.
const largeShared = 1 << 20

func (e *engine) share(a *allocation) (err error) {
	if a.size < largeShared {
		a.view = make([]byte, a.size)
	} else if a.view, err = pages.Reserve(a.size); err != nil {
		return err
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
	if a.tracker.Stop(); len(a.view) >= largeShared {
		pages.Release(a.view)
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
		pages.WillFill(a.view[offset:][:size])
		if err := e.file.ReadBlob(m.Blob, a.view[offset:][:size]); err != nil {
			return err
		}
		return e.publish(a, offset, size)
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

// differs reports whether this run's bytes, which lie at an offset, differ from recorded ones by more than their pointers.
func (e *engine) differs(recorded, ours []byte, offset uint64) bool {
	const step = 64 << 10
	for len(ours) > 0 {
		n := min(step-offset%step, uint64(len(ours)))
		if !bytes.Equal(recorded[:n], ours[:n]) {
			reconciled := append(e.host.scratch(n)[:0], ours[:n]...)
			if e.allocations.reconcile(recorded[:n], reconciled, offset); !bytes.Equal(recorded[:n], reconciled) {
				return true
			}
		}
		recorded, ours, offset = recorded[n:], ours[n:], offset+n
	}
	return false
}

// publish makes a range of an allocation as the view has it, with this run's pointers.
func (e *engine) publish(a *allocation, offset, size uint64) error {
	if a.direct {
		ours := cl.At(a.ours+offset, size)
		copy(ours, a.view[offset:])
		e.relocate(ours, offset, a.storage)
		return nil
	}
	data := bytes.Clone(a.view[offset:][:size])
	e.relocate(data, offset, a.storage)
	return a.write(offset, data)
}

// applyHostChanges makes those changes of a record that seem to be the host's.
func (e *engine) applyHostChanges(a *allocation, offset uint64, m *trace.Memory) error {
	size := m.Shape.Size()
	if a.direct {
		// Nearly always the change is a command's, which has made it here too.
		if equal, err := e.file.EqualBlob(m.Blob, cl.At(a.ours+offset, size)); equal || err != nil {
			return err
		}
	}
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
