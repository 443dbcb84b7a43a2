// Package snapshot describes some launches of a recording apart from the rest: their programs, the memory
// that they can reach, and what it holds before and after. A replay takes the snapshot; [Snapshot.Write]
// makes an ordinary trace of it.
//
// Invariants:
//
//  1. The launches run one after another on one device, each with all its arguments.
//  2. Every byte that a launch can reach is written before it and checked after it, or after a later launch
//     if nothing else changes it in between. No result can then depend on memory that nothing wrote.
//  3. Pointers, in arguments and in data, are the recorded program's, and Memory.Address says what they
//     point into.
//  4. A Memory comes after its parent, and lives no longer.
//  5. Blobs refer to the data of the trace that the snapshot is written to.
package snapshot

import (
	"fmt"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/compare"
)

// Snapshot is launches with all that they need.
type Snapshot struct {
	// The device that computed the outputs, and its platform. The facts' objects are not set.
	Device, Platform []trace.Fact
	Programs         []Program
	Memory           []Memory
	Launches         []Launch
	// Remarks say where it departs from the recording.
	Remarks []string
}

// Program is what a kernel is built from.
type Program struct {
	Units  []Unit
	Binary trace.Blob // the driver's own, if there are no units
	// Linked says that the units are compiled one by one. Options are then the linker's, or else the binary's.
	Linked  bool
	Options string
}

// Unit is a source, or IL with its specialization constants.
type Unit struct {
	trace.Unit
	Constants []Constant
}

// Constant is a specialization constant.
type Constant struct {
	ID    uint64
	Value []byte
}

// None stands for no position in Snapshot.Memory.
const None = -1

// Memory is a buffer, an image or an allocation.
type Memory struct {
	Name string // as a replay of the recording calls it
	// Function makes it: clCreateBuffer, clCreateSubBuffer, clCreateImage, or one that allocates.
	Function api.ID
	Flags    uint64
	// Parent is the memory whose bytes it shares from Offset on, or None.
	Parent       int
	Offset, Size uint64
	Address      uint64 // of an allocation
	Image        *Image
	First, Last  int          // the positions of the launches between which it lives
	ID           trace.Object // set by Write, unless it is an allocation
}

// IsAllocation reports whether it is SVM or USM.
func (m *Memory) IsAllocation() bool { return m.Address != 0 }

// IsUSM reports whether it is one of Intel's allocations.
func (m *Memory) IsUSM() bool { return m.IsAllocation() && m.Function != api.ClSVMAlloc }

// Image is an image's format and geometry.
type Image struct {
	Order, Channel       uint32
	Type                 uint64
	Extent               [3]uint64 // as a command's region gives it
	RowPitch, SlicePitch uint64    // within a parent
}

// Desc returns the words of the image's cl_image_desc, without its memory object.
func (m *Image) Desc() []uint64 {
	desc := make([]uint64, api.DescMem+1)
	desc[api.DescType], desc[api.DescWidth] = m.Type, m.Extent[0]
	desc[api.DescRowPitch], desc[api.DescSlicePitch] = m.RowPitch, m.SlicePitch
	switch m.Type {
	case api.CL_MEM_OBJECT_IMAGE1D_ARRAY:
		desc[api.DescArraySize] = m.Extent[1]
	case api.CL_MEM_OBJECT_IMAGE2D:
		desc[api.DescHeight] = m.Extent[1]
	case api.CL_MEM_OBJECT_IMAGE2D_ARRAY:
		desc[api.DescHeight], desc[api.DescArraySize] = m.Extent[1], m.Extent[2]
	case api.CL_MEM_OBJECT_IMAGE3D:
		desc[api.DescHeight], desc[api.DescDepth] = m.Extent[1], m.Extent[2]
	}
	return desc
}

// Launch is one run of a kernel.
type Launch struct {
	Selected
	Program               int
	Offset, Global, Local []uint64 // the first and the last may be nil
	Args                  []Arg
	// Indirect holds the allocations that it may reach other than as an argument.
	Indirect       []int
	Writes, Checks []Data // before it, and after it
}

// ArgKind says what an argument is.
type ArgKind uint8

// The kinds of argument.
const (
	Value   ArgKind = iota // the bytes in Data, which may hold pointers
	Local                  // Size bytes of local memory
	Object                 // the buffer or image that Memory names
	Pointer                // to Offset in the allocation that Memory names
	Sampler
)

// Arg is a kernel's argument.
type Arg struct {
	Kind       ArgKind
	Name, Type string // as the kernel declares them, if the driver says
	Data       []byte
	Size       uint64
	Memory     int
	Offset     uint64
	// For a sampler.
	Normalized, Addressing, Filter uint64
}

// Data is the content of a range of a Memory that has no parent. That of an image is all its pixels.
type Data struct {
	Memory int
	Offset uint64
	Blob   trace.Blob
	// For a check, the type of an element, and an offset in the memory at which one begins. Without a type,
	// every byte must be equal.
	Layout compare.Type
	Base   uint64
}

// Root returns the memory that owns the bytes of another, and where they begin in it.
func (s *Snapshot) Root(memory int) (root int, offset uint64) {
	for ; s.Memory[memory].Parent != None; memory = s.Memory[memory].Parent {
		offset += s.Memory[memory].Offset
	}
	return memory, offset
}

// Lifetimes returns, for each launch, the memory that is made before it and that which is released after
// it, each in the order in which that must happen.
func (s *Snapshot) Lifetimes() (made, released [][]int) {
	made, released = make([][]int, len(s.Launches)), make([][]int, len(s.Launches))
	for i := range s.Memory {
		first, back := s.Memory[i].First, len(s.Memory)-1-i
		made[first] = append(made[first], i)
		released[s.Memory[back].Last] = append(released[s.Memory[back].Last], back)
	}
	return made, released
}

// Title says which launches a snapshot holds, as in "launch 3 (kernel blur)".
func (s *Snapshot) Title() string {
	first, last := s.Launches[0], s.Launches[len(s.Launches)-1]
	if len(s.Launches) == 1 {
		return fmt.Sprintf("launch %d (kernel %s)", first.Number, first.Kernel)
	}
	return fmt.Sprintf("%d launches from %d to %d", len(s.Launches), first.Number, last.Number)
}
