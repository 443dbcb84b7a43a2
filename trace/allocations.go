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
	// Live is in the order of addresses.
	Live []*Allocation
}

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
			if i := t.after(address) - 1; i >= 0 && t.Live[i].Address == address {
				t.Live = slices.Delete(t.Live, i, i+1)
			}
		}
	}
	if !Allocates(c.Func) || !c.Succeeded() || c.Result == 0 {
		return nil
	}
	a := &Allocation{Address: c.Result, Size: c.Arg("size").Word, Call: c.Index, Shared: c.Func.ID != api.ClDeviceMemAllocINTEL}
	if c.Func.ID == api.ClSVMAlloc {
		a.Shared = c.Arg("flags").Word&api.CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
	}
	t.Live = slices.Insert(t.Live, t.after(a.Address), a)
	return a
}

func (t *Allocations) after(address uint64) int {
	return sort.Search(len(t.Live), func(i int) bool { return t.Live[i].Address > address })
}

// Find returns the allocation that an address points into or just past, or nil.
func (t *Allocations) Find(address uint64) *Allocation {
	if i := t.after(address) - 1; i >= 0 && address-t.Live[i].Address <= t.Live[i].Size {
		return t.Live[i]
	}
	return nil
}
