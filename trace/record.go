package trace

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/cltape/cltape/trace/api"
)

// Record is one of *Call, *Memory, *Timing, *Fact, *Include, *Stack, *Note and *End.
type Record interface{ code(*codec) }

// Object names an OpenCL object within one trace. 0 is the null handle.
type Object uint64

// Phase says how much of a call a record covers.
type Phase uint8

// The phases.
const (
	Whole      Phase = iota // nothing was recorded between its entry and its exit
	Entered                 // its entry only: End, Status, Result and outputs are not known yet
	Resumed                 // the whole of a call that was Entered earlier, at the point of its exit
	Unfinished              // an Entered call that never returned, at the end of the trace
)

// Call is one call of an OpenCL function.
type Call struct {
	Index      int64 // counts calls from 0, in the order of their entries
	Func       *api.Func
	Phase      Phase
	Timed      bool   // it enqueued a command whose Timing will follow, if the command ends in time
	Thread     uint32 // the system's thread id
	Stack      uint32 // the ID of an earlier Stack, or 0
	Status     int32  // the OpenCL status, however the function reports it
	Start, End int64  // nanoseconds since Header.Start
	Result     uint64 // an Object or an address, as Func.Result says
	Launch     int64  // counts successful kernel launches from 0, then Unfinished ones; -1 for other calls. Set by the reader
	Args       []Arg  // one per parameter
}

// Arg is one argument. A direct parameter has its value in Word: handles as Objects, opaque pointers
// as 0 or 1. An indirect one has its little-endian elements in Data, with handles as Objects too.
//
// A kernel argument keeps its raw bytes in Data. If they equal the handle of a memory object, sampler
// or queue, Word names that object; only the kernel's signature can tell whether that was meant.
type Arg struct {
	Word    uint64
	Data    []byte
	Pointer Pointer
}

// Pointer says what became of an indirect argument.
type Pointer uint8

// The states of a pointer.
const (
	Null   Pointer = iota
	Unread         // not null, but unreadable, absurdly long, or an output that the driver did not write
	Read
)

// Object returns a direct handle, or the first of a list.
func (a Arg) Object() Object { return a.object() }

func (a *Arg) object() Object {
	if a.Pointer == Read && a.Word == 0 && len(a.Data) >= 8 {
		return Object(binary.LittleEndian.Uint64(a.Data))
	}
	return Object(a.Word)
}

// Len returns the number of 8-byte elements.
func (a Arg) Len() int { return len(a.Data) / 8 }

// At returns the 8-byte element i, or 0 past the end.
func (a Arg) At(i int) uint64 {
	if i >= len(a.Data)/8 {
		return 0
	}
	return binary.LittleEndian.Uint64(a.Data[8*i:])
}

// Words returns a copy of the 8-byte elements.
func (a Arg) Words() []uint64 {
	words := make([]uint64, a.Len())
	for i := range words {
		words[i] = a.At(i)
	}
	return words
}

// Property returns the value of a name in a property list, or 0.
func (a Arg) Property(name uint64) uint64 {
	for i := 0; i+1 < a.Len(); i += 2 {
		if a.At(i) == name {
			return a.At(i + 1)
		}
	}
	return 0
}

// Text returns a string argument.
func (a Arg) Text() string { return Text(a.Data) }

// Text returns the bytes before the first zero as a string.
func Text(data []byte) string {
	data, _, _ = bytes.Cut(data, []byte{0})
	return string(data)
}

// Number returns the little-endian number in the first 8 bytes of data, or in all if it has fewer.
func Number(data []byte) (n uint64) {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data)
	}
	for i, b := range data {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// Arg returns the named argument, or the zero Arg if the function has none of that name.
func (c *Call) Arg(name string) Arg { return c.At(c.Func.Param(name)) }

// At returns the argument at a position such as Func.Queue, or the zero Arg for -1.
func (c *Call) At(position int) Arg {
	if position < 0 {
		return Arg{}
	}
	return c.Args[position]
}

// ObjectAt is At(position).Object() without the copy of an Arg, which shows in a loop over every call.
func (c *Call) ObjectAt(position int) Object {
	if position < 0 {
		return 0
	}
	return c.Args[position].object()
}

// WordsAt visits the 8-byte elements of the argument at a position, or none for -1. It too makes no copy.
func (c *Call) WordsAt(position int) iter.Seq[uint64] {
	var data []byte
	if position >= 0 {
		data = c.Args[position].Data
	}
	return func(yield func(uint64) bool) {
		for rest := data; len(rest) >= 8 && yield(binary.LittleEndian.Uint64(rest)); rest = rest[8:] {
		}
	}
}

// Returned reports whether the record holds the call's outcome.
func (c *Call) Returned() bool { return c.Phase == Whole || c.Phase == Resumed }

// Succeeded reports whether the call returned without an error.
func (c *Call) Succeeded() bool { return c.Status == 0 && c.Returned() }

// Blocks reports whether the call waits for commands.
func (c *Call) Blocks() bool {
	return c.Func.Blocks || c.Func.Blocking >= 0 && c.Args[c.Func.Blocking].Word != 0
}

// Clone returns a copy that outlives the next read.
func (c *Call) Clone() *Call {
	clone, size := *c, 0
	clone.Args = slices.Clone(c.Args)
	for i := range c.Args {
		size += len(c.Args[i].Data)
	}
	data := make([]byte, size) // one allocation for all
	for i := range clone.Args {
		if a := &clone.Args[i]; a.Data != nil {
			n := copy(data, a.Data)
			a.Data, data = data[:n:n], data[n:]
		}
	}
	return &clone
}

// Role says what the bytes of a Memory record are.
type Role uint8

// The roles.
const (
	// Input is what Call takes from the host: a write's source, a new object's host_ptr, a mapped
	// region at its unmap. Bytes that an earlier command has yet to deliver (its Output is still to
	// come) are stale in it. For a write or unmap held back by a user event, Input comes again before
	// each clSetUserEventStatus that may let it start, and the last one counts.
	Input Role = iota
	// Element is item number Address of the call's list of sources, binaries or header names, or its
	// IL. For clGetProgramInfo it is a binary that the driver handed out.
	Element
	// Output is what Call delivered to the host by a read, a copy or a map, when the program learnt
	// of it. Bytes that another command with an Output still to come also delivers may be either's.
	Output
	// Dropped stands in for an Output that the program never saw, as the command failed or its memory
	// went away first. It has no bytes.
	Dropped
	// HostWrite is the new content of part of a fine-grained SVM or host-visible USM allocation,
	// changed while no command was outstanding. Allocations count as zero until then. Like the next two
	// roles it comes in whole granules, unchanged bytes included, and has no Call.
	HostWrite
	// Racing is such a change seen while commands were outstanding: the host's, or a command's
	// unfinished work.
	Racing
	// Settled is such a change seen once all commands had ended: the host's meanwhile, or their final
	// result. One with no bytes closes the series, and then all allocations are as recorded.
	Settled
	roles
)

var roleNames = [roles]string{"input", "element", "output", "dropped", "host write", "racing", "settled"}

func (r Role) String() string { return roleNames[r] }

// Memory is the content of some of the program's memory.
type Memory struct {
	Role    Role
	Call    int64 // index of the call it belongs to, or -1
	Address uint64
	Shape   Shape
	Blob    Blob // the rows without their padding; empty under --no-data
}

// Shape is how bytes lie in the program's memory. A plain range is one row.
type Shape struct{ RowBytes, Rows, Slices, RowPitch, SlicePitch uint64 }

// Linear returns the shape of a plain range.
func Linear(size uint64) Shape { return Shape{size, 1, 1, size, size} }

// Size returns the number of bytes, padding aside.
func (s Shape) Size() uint64 { return s.RowBytes * s.Rows * s.Slices }

// Span returns the distance from the first byte to just past the last.
func (s Shape) Span() uint64 {
	if s.Size() == 0 {
		return 0
	}
	return (s.Slices-1)*s.SlicePitch + (s.Rows-1)*s.RowPitch + s.RowBytes
}

// Blob locates bytes in a trace's data. Equal contents stored near enough in time get equal Blobs.
type Blob []Extent

// Extent is a range of the data that all of a trace's data blocks make up together.
type Extent struct{ Offset, Size uint64 }

// Size returns the number of bytes.
func (b Blob) Size() (size uint64) {
	for _, e := range b {
		size += e.Size
	}
	return size
}

// Timing is what the device reported of one command, on the device's own clock.
type Timing struct {
	Call                       int64
	Status                     int32  // negative if the command failed or the driver gave no times
	Weight                     uint32 // how many commands it stands for: above 1 only under sampling
	Queued, Submit, Start, End uint64
}

// Valid reports whether Start and End are a measurement. Some drivers answer with small constants.
func (t *Timing) Valid() bool {
	const constants, month = 16, 30 * 24 * 3600e9
	return t.Status >= 0 && t.End > constants && t.Start > 0 && t.End-t.Start < month
}

// Duration returns the command's running time in nanoseconds, if it is Valid.
func (t *Timing) Duration() int64 { return int64(t.End - t.Start) }

// Fact is the answer to a query that the shim made itself, such as a device's name. Handles in it are
// Objects.
type Fact struct {
	Object Object
	Device Object // for a fact about a program or kernel on one device
	Name   uint32 // such as api.CL_DEVICE_NAME
	Value  []byte
}

// Include is a file that the build in Call could read through #include.
type Include struct {
	Call int64
	Dir  WorkingDir
	Path string // absolute
	Blob Blob
}

// Clone returns a copy that outlives the next read.
func (f *Include) Clone() Include { return Include{f.Call, f.Dir, f.Path, slices.Clone(f.Blob)} }

// WorkingDir is the folder that a process was in at a build.
type WorkingDir struct {
	Path  string
	First bool // the driver searches it ahead of the -I folders, as PoCL does
}

// Stack is a host call stack, innermost frame first. It comes before the first call that has its ID.
type Stack struct {
	ID     uint32
	Frames []Frame
}

// Frame is one function in a stack. Any field may be empty.
type Frame struct {
	Function string `json:"function"` // as the linker spells it
	File     string `json:"file"`
	Line     uint32 `json:"line"`
	Module   string `json:"module"`
	Address  uint64 `json:"address"` // within the module
	Inlined  bool   `json:"inlined"` // into the next frame
}

// Fidelity says how well a trace replays.
type Fidelity uint8

// The levels of fidelity, from best to worst.
const (
	Faithful Fidelity = iota
	Approximate
	Unreplayable
	fidelities
)

var fidelityNames = []string{"faithful", "approximate", "no"}

func (f Fidelity) String() string { return fidelityNames[f] }

// MarshalText gives the level's name.
func (f Fidelity) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText reads a level's name. One from a later release counts as the worst.
func (f *Fidelity) UnmarshalText(text []byte) error {
	*f = min(Fidelity(slices.Index(fidelityNames, string(text))), Unreplayable)
	return nil
}

// Note is something that the recorder knows and the calls do not show.
type Note struct {
	Fidelity Fidelity // the best that a trace with this note can be
	Text     string
}

// End is the end of the recorded process.
type End struct {
	Time   int64
	Abrupt bool // it was killed, called exec or _exit, or outlived its recorder
}
