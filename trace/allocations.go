package trace

import (
	"slices"
	"sort"

	"github.com/cltape/cltape/trace/api"
)

// Allocation is a live SVM or USM allocation.
type Allocation struct {
	Address, Size uint64
	Call          int64 // that made it
	Shared        bool  // the host may use it without mapping it
}

// Allocations follows the SVM and USM allocations of a trace. The zero value is ready.
type Allocations struct {
	// pages holds them in the order of addresses, and none is empty. In one list, each change would move
	// half of what may be millions.
	pages []allocationPage
}

type allocationPage struct {
	first       uint64 // the lowest address
	addresses   []uint64
	allocations []*Allocation
}

const maxAllocationPage = 256

// Allocates reports whether a function returns SVM or USM.
func Allocates(f *api.Func) bool { return f.Result.Kind == api.Address && f.Command == api.NoCommand }

// Frees returns the addresses that a call frees.
func Frees(c *Call) []uint64 {
	switch c.Func.ID {
	case api.ClSVMFree, api.ClMemFreeINTEL, api.ClMemBlockingFreeINTEL:
		return []uint64{c.Arg("ptr").Word}
	case api.ClEnqueueSVMFree:
		// A callback takes over the freeing, and calls clSVMFree itself.
		if c.Arg("pfn_notify").Word == 0 {
			return c.Arg("pointers").Words()
		}
	}
	return nil
}

// Add applies a call of any kind, and returns the allocation that it made, if any.
func (t *Allocations) Add(c *Call) *Allocation {
	// A free counts at its entry, because another thread may get the address before it returns.
	if c.Phase == Entered || c.Phase == Whole && c.Status == 0 {
		for _, address := range Frees(c) {
			t.remove(address)
		}
	}
	if !Allocates(c.Func) || !c.Succeeded() || c.Result == 0 {
		return nil
	}
	a := &Allocation{Address: c.Result, Size: c.Arg("size").Word, Call: c.Index, Shared: c.Func.ID != api.ClDeviceMemAllocINTEL}
	if c.Func.ID == api.ClSVMAlloc {
		a.Shared = c.Arg("flags").Word&api.CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
	}
	t.insert(a)
	return a
}

// locate returns the page and position of the last allocation that begins at or before an address. If there
// is none they are 0 and -1.
func (t *Allocations) locate(address uint64) (page, i int) {
	page = sort.Search(len(t.pages), func(i int) bool { return t.pages[i].first > address }) - 1
	if page < 0 {
		return 0, -1
	}
	addresses := t.pages[page].addresses
	return page, sort.Search(len(addresses), func(i int) bool { return addresses[i] > address }) - 1
}

func (t *Allocations) insert(a *Allocation) {
	page, i := t.locate(a.Address)
	if len(t.pages) == 0 {
		t.pages = make([]allocationPage, 1)
	}
	p := &t.pages[page]
	p.addresses, p.allocations = slices.Insert(p.addresses, i+1, a.Address), slices.Insert(p.allocations, i+1, a)
	if p.first = p.addresses[0]; len(p.addresses) == maxAllocationPage {
		const half = maxAllocationPage / 2
		upper := allocationPage{p.addresses[half], slices.Clone(p.addresses[half:]), slices.Clone(p.allocations[half:])}
		p.addresses, p.allocations = p.addresses[:half], p.allocations[:half]
		t.pages = slices.Insert(t.pages, page+1, upper)
	}
}

func (t *Allocations) remove(address uint64) {
	page, i := t.locate(address)
	if i < 0 || t.pages[page].addresses[i] != address {
		return
	}
	p := &t.pages[page]
	if p.addresses, p.allocations = slices.Delete(p.addresses, i, i+1), slices.Delete(p.allocations, i, i+1); len(p.addresses) > 0 {
		p.first = p.addresses[0]
	} else {
		t.pages = slices.Delete(t.pages, page, page+1)
	}
}

// Find returns the allocation that an address points into or just past, or nil.
func (t *Allocations) Find(address uint64) *Allocation {
	if page, i := t.locate(address); i >= 0 {
		if a := t.pages[page].allocations[i]; address-a.Address <= a.Size {
			return a
		}
	}
	return nil
}
