package diff

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Launch names a kernel launch.
type Launch struct {
	Kernel string `json:"kernel"`
	Number int64  `json:"launch"`
}

var noLaunch = Launch{Number: -1}

func (l Launch) orNil() *Launch {
	if l == noLaunch {
		return nil
	}
	return &l
}

// walk goes through one trace and follows what every comparison needs of the program's state.
type walk struct {
	file        *trace.File
	reader      *trace.Reader
	objects     trace.Objects
	arguments   trace.KernelArgs
	allocations trace.Allocations
	launch      Launch // the latest

	anyOrder bool   // the order of creation does not tell objects apart
	made     uint64 // allocations
	space    space
	lent     bool // space has been handed out, and must be copied before it changes
	freed    func(place)

	thread   uint32
	threaded bool
}

func newWalk(file *trace.File, anyOrder bool) walk {
	return walk{file: file, reader: file.SerialReader(), anyOrder: anyOrder, freed: func(place) {}, launch: noLaunch}
}

// next returns the next record after applying it, or nil. It skips entries, Facts and Timings, and
// arguments that were set, which matter at a launch.
func (w *walk) next() trace.Record {
	for {
		switch r := w.reader.Next().(type) {
		case *trace.Call:
			if r.Func.ID == api.ClSetKernelArg && r.Status == 0 {
				w.arguments.Add(r)
			} else if w.apply(r); r.Phase != trace.Entered {
				return r
			}
		case *trace.Fact:
			w.objects.Add(r)
		case *trace.Timing:
		default:
			return r
		}
	}
}

func (w *walk) apply(c *trace.Call) {
	if c.Launch >= 0 {
		w.launch = Launch{w.objects.Get(c.Args[c.Func.Kernel].Object()).Name(), c.Launch}
		return
	}
	w.objects.AddCall(c)
	w.arguments.Add(c)
	for _, address := range trace.Frees(c) {
		if i, found := w.space.search(address); found && c.Phase != trace.Resumed && c.Status == 0 {
			w.freed(w.space[i])
			w.space = slices.Delete(w.ownSpace(), i, i+1)
		}
	}
	if a := w.allocations.Add(c); a != nil {
		w.made++
		p := place{a.Address, a.Size, w.made, a.Call}
		if w.anyOrder {
			p.name = a.Size
		}
		i, _ := w.space.search(a.Address)
		w.space = slices.Insert(w.ownSpace(), i, p)
	}
}

func (w *walk) ownSpace() space {
	if w.lent {
		w.space, w.lent = slices.Clone(w.space), false
	}
	return w.space
}

// lendSpace returns the present allocations, which later calls leave alone.
func (w *walk) lendSpace() space {
	w.lent = true
	return w.space
}

// sawThread notes the thread of a call that is compared.
func (w *walk) sawThread(c *trace.Call) {
	w.threaded = w.threaded || w.thread != 0 && w.thread != c.Thread
	w.thread = c.Thread
}

// cut reports whether the walk has ended before the recording did.
func (w *walk) cut() bool { return w.reader.Err() != nil }

// place is an allocation under a name that the other trace gives it too.
type place struct {
	address, size, name uint64
	call                int64 // that made it
}

// space is the allocations at one time, in the order of their addresses.
type space []place

func (s space) search(address uint64) (int, bool) {
	return slices.BinarySearchFunc(s, address, func(p place, address uint64) int { return cmp.Compare(p.address, address) })
}

// find returns the allocation that an address points into or just past, or nil.
func (s space) find(address uint64) *place {
	if len(s) == 0 || address < s[0].address {
		return nil
	}
	i, found := s.search(address)
	if !found {
		i--
	}
	if address-s[i].address > s[i].size {
		return nil
	}
	return &s[i]
}

// portable returns a word unchanged unless it points into an allocation. Then the result depends only on
// the allocation's name and the offset.
func (s space) portable(word uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15 // spreads the names over values that no program would store
	if p := s.find(word); p != nil {
		return (p.name+1)*odd + word - p.address
	}
	return word
}
