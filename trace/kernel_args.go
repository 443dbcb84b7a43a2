package trace

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/lookup"
)

// KernelArg is the value that a kernel's argument was last given.
type KernelArg struct {
	Index uint32
	Call  int64  // that set it
	Size  uint64 // of the value, or of the local memory
	// Arg is the value given to clSetKernelArg, whose Pointer is Null for local memory. For an SVM or USM
	// pointer, Data holds the address.
	Arg
	IsAddress bool // it was set as an SVM or USM pointer
}

// ExecInfo is a setting made with clSetKernelExecInfo.
type ExecInfo struct {
	Name  uint32
	Value Arg
}

// KernelState is what the next launch of a kernel would be given. Later calls change it in place.
type KernelState struct {
	Args     []KernelArg // those that are set, in the order of their indexes
	ExecInfo []ExecInfo

	refs int
}

// Clone returns a copy that later calls leave alone.
func (k *KernelState) Clone() *KernelState {
	clone := &KernelState{Args: slices.Clone(k.Args), ExecInfo: slices.Clone(k.ExecInfo)}
	for i := range clone.Args {
		clone.Args[i].Data = bytes.Clone(clone.Args[i].Data)
	}
	return clone
}

// These bound the work per call, and lie above what any driver accepts.
const maxKernelArgs, maxExecInfo = 4096, 64

// KernelArgs follows the arguments of the kernels that are alive. The zero value is ready.
type KernelArgs struct {
	live lookup.Table[Object, KernelState]
}

// Get returns a kernel's state, which is empty if the kernel is unknown or gone.
func (t *KernelArgs) Get(kernel Object) *KernelState {
	if k := t.live.Get(kernel); k != nil {
		return k
	}
	return new(KernelState)
}

// Add applies a call of any kind.
func (t *KernelArgs) Add(c *Call) {
	if !c.Succeeded() {
		return
	}
	switch c.Func.ID {
	case api.ClSetKernelArg:
		t.set(c, c.Args[2].Word, &c.Args[3], false)
	case api.ClSetKernelArgSVMPointer, api.ClSetKernelArgMemPointerINTEL:
		var address [8]byte
		binary.LittleEndian.PutUint64(address[:], c.Args[2].Word)
		t.set(c, uint64(len(address)), &Arg{Pointer: Read, Data: address[:]}, true)
	case api.ClSetKernelExecInfo:
		k, name := t.Get(c.ObjectAt(0)), uint32(c.Arg("param_name").Word)
		k.ExecInfo = slices.DeleteFunc(k.ExecInfo, func(old ExecInfo) bool { return old.Name == name })
		if len(k.ExecInfo) < maxExecInfo {
			k.ExecInfo = append(k.ExecInfo, ExecInfo{name, Arg{Pointer: Read, Data: bytes.Clone(c.Arg("param_value").Data)}})
		}
	case api.ClCreateKernel, api.ClCreateKernelsInProgram:
		for id := range Created(c) {
			t.keep(id, new(KernelState))
		}
	case api.ClCloneKernel:
		t.keep(Object(c.Result), t.Get(c.ObjectAt(0)).Clone())
	case api.ClRetainKernel:
		t.Get(c.ObjectAt(0)).refs++
	case api.ClReleaseKernel:
		k := t.Get(c.ObjectAt(0))
		if k.refs--; k.refs == 0 {
			t.live.Delete(c.ObjectAt(0))
		}
	}
}

func (t *KernelArgs) keep(id Object, k *KernelState) {
	k.refs = 1
	t.live.Put(id, k)
}

func (t *KernelArgs) set(c *Call, size uint64, value *Arg, isAddress bool) {
	k, index := t.Get(c.ObjectAt(0)), uint32(c.Args[1].Word)
	if index >= maxKernelArgs {
		return
	}
	i, found := int(index), int(index) < len(k.Args) && k.Args[index].Index == index
	if !found {
		i, found = slices.BinarySearchFunc(k.Args, index, func(a KernelArg, index uint32) int { return cmp.Compare(a.Index, index) })
	}
	if !found {
		k.Args = slices.Insert(k.Args, i, KernelArg{Index: index})
	}
	a := &k.Args[i]
	a.Call, a.Size, a.IsAddress = c.Index, size, isAddress
	a.Word, a.Pointer, a.Data = value.Word, value.Pointer, append(a.Data[:0], value.Data...)
}
