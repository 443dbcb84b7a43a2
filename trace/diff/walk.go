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

	anyOrder bool // the order of creation does not tell objects apart
	names    map[*trace.Allocation]uint64
	made     uint64 // allocations
	space    space  // nil after a change

	thread   uint32
	threaded bool
}

func newWalk(file *trace.File, anyOrder bool) walk {
	return walk{file: file, reader: file.Reader(), anyOrder: anyOrder, names: map[*trace.Allocation]uint64{}, launch: noLaunch}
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
		if a := w.allocations.Find(address); a != nil && a.Address == address && c.Phase != trace.Resumed && c.Status == 0 {
			delete(w.names, a)
			w.space = nil
		}
	}
	if a := w.allocations.Add(c); a != nil {
		if w.made++; w.anyOrder {
			w.names[a] = a.Size
		} else {
			w.names[a] = w.made
		}
		w.space = nil
	}
}

// sawThread notes the thread of a call that is compared.
func (w *walk) sawThread(c *trace.Call) {
	w.threaded = w.threaded || w.thread != 0 && w.thread != c.Thread
	w.thread = c.Thread
}

// cut reports whether the walk has ended before the recording did.
func (w *walk) cut() bool { return w.reader.Err() != nil }

// place is an allocation under a name that the other trace gives it too.
type place struct{ address, size, name uint64 }

// space is the allocations at one time, in the order of their addresses. It never changes.
type space []place

func (w *walk) currentSpace() space {
	if w.space == nil {
		for _, a := range w.allocations.Live {
			w.space = append(w.space, place{a.Address, a.Size, w.names[a]})
		}
	}
	return w.space
}

// portable returns a word unchanged unless it points into an allocation. Then the result depends only on
// the allocation's name and the offset.
func (s space) portable(word uint64) uint64 {
	if len(s) == 0 || word < s[0].address {
		return word
	}
	i, found := slices.BinarySearchFunc(s, word, func(p place, word uint64) int { return cmp.Compare(p.address, word) })
	if !found {
		i--
	}
	if offset := word - s[i].address; offset <= s[i].size {
		return portableAddress(s[i].name, offset)
	}
	return word
}

func portableAddress(name, offset uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15 // spreads the names over values that no program would store
	return (name+1)*odd + offset
}

// portableAt is portable for the present time.
func (w *walk) portableAt(word uint64) uint64 {
	if a := w.allocations.Find(word); a != nil {
		return portableAddress(w.names[a], word-a.Address)
	}
	return word
}
