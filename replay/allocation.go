package replay

import (
	"cmp"
	"encoding/binary"
	"os"
	"slices"

	"github.com/cltape/cltape/replay/internal/spans"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// allocation is SVM or USM.
type allocation struct {
	*storage
	address, ours uint64 // in the recording, and in this run
	function      api.ID // that made it in this run
	usm           bool   // in this run
	hostVisible   bool   // in the recording, at least while mapped
	direct        bool   // the host may use it as it is in this run
	named         bool   // an argument or a stored pointer has led to it
	freed         bool
	sharing
}

func (a *allocation) copier() api.ID {
	if a.usm {
		return api.ClEnqueueMemcpyINTEL
	}
	return api.ClEnqueueSVMMemcpy
}

func (a *allocation) filler() api.ID {
	if a.usm {
		return api.ClEnqueueMemFillINTEL
	}
	return api.ClEnqueueSVMMemFill
}

// allocations holds the live ones by their addresses on both sides.
type allocations struct {
	recorded, ours spans.Map[*allocation]
	named          []*allocation // may include freed ones
	// version changes when one is made, freed or named.
	version int
	// recent holds the last that were freed, since pointers to them may linger in memory.
	recent    []*allocation
	heldFrees []heldFree
}

// pointee finds the allocation that an address points into or just past.
func pointee(m *spans.Map[*allocation], address uint64) *allocation {
	return cmp.Or(m.At(address).Value, m.At(address-1).Value)
}

// find returns the allocation that holds a recorded address, or nil.
func (t *allocations) find(address uint64) *allocation { return t.recorded.At(address).Value }

// resolve returns the allocation that a recorded range begins in, and the range's address in this run.
func (t *allocations) resolve(address, size uint64) (a *allocation, ours uint64, err error) {
	if a = t.find(address); a == nil || size > a.address+a.size-address {
		return a, 0, errOutside
	}
	return a, a.ours + address - a.address, nil
}

// bindAllocation gives an address parameter this run's address, and returns the region that it names.
func (e *engine) bindAllocation(c *call, name string) (region, error) {
	address, size := c.Arg(name).Word, c.Arg("size").Word
	a, ours, err := e.allocations.resolve(address, size)
	if err != nil {
		return region{}, err
	}
	c.set(name, ours)
	return region{a.storage, address - a.address, trace.Linear(size)}, nil
}

// pointer returns this run's address for a recorded one that a kernel is given, and its allocation.
func (t *allocations) pointer(address uint64) (uint64, *allocation) {
	a := pointee(&t.recorded, address)
	if a == nil {
		return address, nil
	}
	if !a.named {
		a.named, t.named = true, append(t.named, a)
		t.version++
	}
	return a.ours + address - a.address, a
}

// eachPointer visits the aligned words of data, which lies at an offset, that may point into one of m.
func eachPointer(m *spans.Map[*allocation], data []byte, offset uint64, visit func(word []byte, address uint64)) {
	low, high := m.Bounds()
	for at := int(-offset % 8); low < high && at+8 <= len(data); at += 8 {
		if address := binary.LittleEndian.Uint64(data[at:]); address-low <= high-low {
			visit(data[at:], address)
		}
	}
}

// relocate turns the recorded addresses in data, which is bound for an offset of a storage, into this run's.
func (e *engine) relocate(data []byte, offset uint64, to *storage) {
	eachPointer(&e.allocations.recorded, data, offset, func(word []byte, address uint64) {
		if ours, a := e.allocations.pointer(address); a != nil {
			binary.LittleEndian.PutUint64(word, ours)
			to.holdsPointers = to.holdsPointers || a.storage != to
		}
	})
}

// restore undoes relocate.
func (t *allocations) restore(data []byte, offset uint64) {
	eachPointer(&t.ours, data, offset, func(word []byte, ours uint64) {
		if a := pointee(&t.ours, ours); a != nil {
			binary.LittleEndian.PutUint64(word, a.address+ours-a.ours)
		}
	})
}

// reconcile replaces the words of actual that are this run's form of the expected pointers.
func (t *allocations) reconcile(expected, actual []byte, offset uint64) {
	if t.version == 0 {
		return
	}
	const lowestAddress = 1 << 20
	for at := int(-offset % 8); at+8 <= len(actual); at += 8 {
		want, got := binary.LittleEndian.Uint64(expected[at:]), binary.LittleEndian.Uint64(actual[at:])
		if want == got || want < lowestAddress || want>>56 != 0 || got>>56 != 0 {
			continue
		}
		same := func(a *allocation) bool { return a != nil && want-a.address <= a.size && got-a.ours == want-a.address }
		found := same(t.find(want)) || same(t.find(want-1))
		for i := 0; i < len(t.recent) && !found; i++ {
			found = same(t.recent[i])
		}
		if found {
			binary.LittleEndian.PutUint64(actual[at:], want)
		}
	}
}

func init() {
	handle((*engine).allocate, api.ClSVMAlloc, api.ClHostMemAllocINTEL, api.ClDeviceMemAllocINTEL, api.ClSharedMemAllocINTEL)
	handle((*engine).onFree, api.ClSVMFree, api.ClMemFreeINTEL, api.ClMemBlockingFreeINTEL, api.ClEnqueueSVMFree)
}

// usmOnSVM reports whether USM calls must be carried out with SVM's.
func (e *engine) usmOnSVM(d *device) bool {
	return !e.target.sameDriver && !d.offers(api.Funcs[api.ClMemFreeINTEL])
}

func (e *engine) allocate(c *call) error {
	if c.Result == 0 || c.Status != 0 {
		return nil
	}
	x, size := c.objects[0].(*context), c.word("size")
	a := &allocation{address: c.Result, usm: c.fn.ID != api.ClSVMAlloc, hostVisible: c.fn.ID != api.ClDeviceMemAllocINTEL}
	if size == 0 || size > trace.MaxBlob || a.address+size < size {
		return errMalformed
	}
	shared := a.usm && a.hostVisible || c.Arg("flags").Word&api.CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
	a.direct = e.adaptAllocation(c, x.device, shared)
	if err := e.invoke(c); err != nil {
		return err
	}
	x.holds++
	a.ours, a.function, a.usm = c.result, c.fn.ID, c.fn.ID != api.ClSVMAlloc
	a.storage = &storage{key: c.Index, size: size, context: x, allocation: a}
	// An allocation can end with its context, in which case no call frees it.
	for old := range e.allocations.recorded.Parts(a.address, a.address+size) {
		if old.Value != nil {
			if err := e.free(old.Value); err != nil {
				return err
			}
		}
	}
	e.allocations.recorded.Set(a.address, a.address+size, a)
	e.allocations.ours.Set(a.ours, a.ours+size, a)
	e.allocations.version++
	e.steps.add(a.storage)
	if shared {
		return e.share(a)
	}
	e.fill(a.storage)
	return nil
}

// adaptAllocation fits an allocation to the device, and reports whether the host can then use it as it is.
func (e *engine) adaptAllocation(c *call, d *device, shared bool) bool {
	if e.target.sameDriver {
		return shared
	}
	if c.fn.ID != api.ClSVMAlloc {
		if c.set("properties", 0); !e.usmOnSVM(d) {
			return shared
		}
		e.adapt("USM is carried on SVM")
		c.become(api.ClSVMAlloc)
		if c.set("flags", api.CL_MEM_READ_WRITE); shared {
			c.set("flags", api.CL_MEM_READ_WRITE|api.CL_MEM_SVM_FINE_GRAIN_BUFFER)
		}
	}
	flags := c.word("flags")
	if flags&api.CL_MEM_SVM_ATOMICS != 0 && d.svm&api.CL_DEVICE_SVM_ATOMICS == 0 {
		e.adapt("SVM atomics do not reach the host")
		flags &^= api.CL_MEM_SVM_ATOMICS
	}
	if shared && d.svm&api.CL_DEVICE_SVM_FINE_GRAIN_BUFFER == 0 {
		e.adapt("fine-grained shared memory is carried on coarse-grained SVM")
		flags, shared = flags&^api.CL_MEM_SVM_FINE_GRAIN_BUFFER, false
	}
	c.set("flags", flags)
	if c.word("alignment") > 128 {
		c.set("alignment", 0) // no driver need take more than its largest type's
	}
	return shared
}

func (e *engine) onFree(c *call) error {
	if c.Status != 0 {
		return nil
	}
	var behind *gate
	if c.Func.Command != api.NoCommand {
		if err := e.skipCommand(c); err != nil {
			return err
		}
		behind = c.queue().latest
	}
	for _, address := range trace.Frees(c.Call) {
		if a := e.allocations.find(address); a == nil || a.address != address {
			continue
		} else if behind.holder() != nil {
			e.allocations.heldFrees = append(e.allocations.heldFrees, heldFree{a, behind})
		} else if err := e.free(a); err != nil {
			return err
		}
	}
	return nil
}

// heldFree is an allocation whose freeing a user event holds back. Until then the program may use it.
type heldFree struct {
	*allocation
	behind *gate
}

// freeReleased frees the allocations whose user events have been set.
func (e *engine) freeReleased() (err error) {
	e.allocations.heldFrees = slices.DeleteFunc(e.allocations.heldFrees, func(h heldFree) bool {
		due := h.behind.holder() == nil
		if due && !h.freed {
			err = cmp.Or(err, e.free(h.allocation))
		}
		return due
	})
	return err
}

// free gives an allocation back once no command can use it. If one that is held back might, it stays.
func (e *engine) free(a *allocation) error {
	t := &e.allocations
	err := cmp.Or(e.drain(), e.abandonMappings(a.storage, nil))
	t.recorded.Clear(a.address, a.address+a.size)
	t.ours.Clear(a.ours, a.ours+a.size)
	t.version++
	const remembered = 64
	if t.recent = append(t.recent, a); len(t.recent) > remembered {
		t.recent = t.recent[1:]
	}
	if a.freed = true; len(t.named) > 2*t.recorded.Len() {
		t.named = slices.DeleteFunc(t.named, func(other *allocation) bool { return other.freed })
	}
	a.unshare()
	e.steps.remove(a.storage)
	if err != nil || !e.idle() {
		return err
	}
	free := api.ClSVMFree
	if a.usm {
		free = api.ClMemBlockingFreeINTEL
	}
	_ = a.context.platform.Do(free, a.context.handle, a.ours) // a failure only leaks
	return e.letGo(a.context)
}

// zero clears memory without touching pages that are zero already, which would make them real.
func zero(memory []byte) {
	for page := range slices.Chunk(memory, os.Getpagesize()) {
		if !isZero(page) {
			clear(page)
		}
	}
}
