// Package api describes the OpenCL API: each function's parameters, and the constants they take.
//
// The description is the two .api files beside this one. The shim's wrappers are generated from it,
// and the recorder, the trace codec, the dumper and the replay loop interpret it, so none of them
// holds code for a regular function.
package api

import _ "embed"

//go:generate go run ./gen

//go:embed functions.api
var functionsText string

// Funcs lists every known function, indexed by ID.
var Funcs = must(parseFunctions(functionsText))

// ID identifies a function within one build of cltape. Traces store signatures instead.
type ID int

// Unknown is the ID of a function that a trace describes and this build does not.
const Unknown ID = -1

// MaxParams is the most parameters a function may have.
const MaxParams = 16

// Func describes one function.
type Func struct {
	ID     ID
	Name   string
	Params []Param
	Result Type

	Version string // the OpenCL version that added it, or its extension's name
	Below   uint32 // if not 0, this form serves extension revisions under this cl_version
	Slot    int    // position in the loader's dispatch table, or -1
	Command Command

	Retain, Release bool   // of the first parameter
	Query           bool   // changes no OpenCL state
	Blocks          bool   // always waits for commands
	Creates         bool   // may return new objects
	Unsupported     string // why it cannot be replayed

	// Positions of the parameters that most analyses need, or -1. Event is the output event.
	Queue, Kernel, Blocking, WaitList, Event int

	Hot   bool
	Hooks []Hook
}

// Param returns the position of the named parameter, or -1.
func (f *Func) Param(name string) int {
	for i := range f.Params {
		if f.Params[i].Name == name {
			return i
		}
	}
	return -1
}

// Pseudo reports whether f stands for something that the shim saw, not for an OpenCL function.
func (f *Func) Pseudo() bool { return f.Version == "cltape" }

// Param describes one parameter.
type Param struct {
	Name string
	Type
	Out      bool   // written by the driver
	Indirect bool   // a pointer whose target is recorded: elements of Type
	Length   string // C expression for the number of elements
	Written  string // the output that says how many elements the driver had
}

// Hook is irregular work that the shim does in one phase of a call.
type Hook struct{ Phase, Name, Args string }

// Type is the type of a value, or of the elements behind a pointer.
type Type struct {
	Kind   Kind
	Object ObjectKind // of a Handle
	Group  *Group     // of an Enum, Flags or Props
}

// Kind is a word of the type vocabulary; functions.api explains each.
type Kind uint8

// The kinds.
const (
	Void Kind = iota
	Status
	U32
	I32
	U64
	Bool
	Enum
	Flags
	Handle
	Address
	Opaque
	Errcode
	String
	Bytes
	Props
	Argument
	Info
	ImageFormat
	ImageDesc
)

var kindNames = []string{"void", "status", "u32", "i32", "u64", "bool", "enum", "flags", "", "address",
	"opaque", "errcode", "string", "bytes", "props", "argument", "info", "image_format", "image_desc"}

// Size returns the bytes in one element.
func (k Kind) Size() int {
	switch k {
	case String, Bytes, Argument, Info:
		return 1
	case Status, U32, I32, Bool, Enum:
		return 4
	case ImageDesc:
		return 72
	}
	return 8
}

// The 8-byte words of a cl_image_desc.
const (
	DescType = iota
	DescWidth
	DescHeight
	DescDepth
	DescArraySize
	DescRowPitch
	DescSlicePitch
	DescLevelsAndSamples
	DescMem
)

// ObjectKind is the kind of object that a handle names.
type ObjectKind uint8

// The object kinds.
const (
	NoObject ObjectKind = iota
	Platform
	Device
	Context
	Queue
	Mem
	Sampler
	Program
	Kernel
	Event
	CommandBuffer
	Semaphore
)

var objectNames = []string{"", "platform", "device", "context", "queue", "mem", "sampler", "program",
	"kernel", "event", "command_buffer", "semaphore"}

func (k ObjectKind) String() string { return objectNames[k] }

// Command is the kind of command that a function enqueues.
type Command uint8

// The command kinds.
const (
	NoCommand Command = iota
	Launch
	Read
	Write
	Copy
	Fill
	Map
	Unmap
	Migrate
	Sync
	Batch // a command buffer
	Other
)

var commandNames = []string{"", "kernel", "read", "write", "copy", "fill", "map", "unmap", "migrate",
	"sync", "batch", "other"}

func (c Command) String() string { return commandNames[c] }

// String returns the type as the description spells it.
func (t Type) String() string {
	switch {
	case t.Kind == Handle:
		return t.Object.String()
	case t.Group != nil:
		return kindNames[t.Kind] + "." + t.Group.Name
	}
	return kindNames[t.Kind]
}

// must is for the embedded description, whose errors the package's tests catch.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
