// Package tracetest builds traces without a driver, for tests and benchmarks of what reads them.
package tracetest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// DeviceEpoch is what the device's clock shows when the host's shows 0.
const DeviceEpoch = 1_700_000_000e9

// Builder writes the trace of an imaginary program. It begins with a device, a context and a program.
type Builder struct {
	*trace.Writer
	Device, Context, Program trace.Object

	// These apply to the calls that follow.
	Now    int64 // the host's clock, which each call advances by Cost
	Cost   int64
	Thread uint32
	Stack  uint32

	last   trace.Object
	setArg *trace.Call // reused, since benchmarks write millions
	buffer *bytes.Buffer
}

// New begins a trace in memory, which File completes.
func New(header trace.Header) *Builder {
	buffer := new(bytes.Buffer)
	b := NewOn(buffer, header)
	b.buffer = buffer
	return b
}

// NewOn begins a trace on out, which Close completes.
func NewOn(out io.Writer, header trace.Header) *Builder {
	if header.Command == nil {
		header.Command = []string{"./app"}
	}
	if header.Timing == "" {
		header.Timing = "all"
	}
	b := &Builder{Writer: trace.NewWriter(out, header), Now: 1000, Cost: 100, Thread: 1}
	b.Device = b.NewDevice("Test GPU", api.CL_DEVICE_TYPE_GPU)
	b.Context = b.Create(api.ClCreateContext, Args{"num_devices": 1, "devices": []trace.Object{b.Device}})
	b.Program = b.Create(api.ClCreateProgramWithSource, Args{"context": b.Context})
	b.Call(api.ClBuildProgram, Args{"program": b.Program, "options": "-DN=1"})
	return b
}

// Bytes completes a trace from New and returns its content.
func (b *Builder) Bytes(t testing.TB) []byte {
	t.Helper()
	b.Write(&trace.End{Time: b.Now})
	if _, err := b.Close(); err != nil {
		t.Fatal(err)
	}
	return b.buffer.Bytes()
}

// File completes a trace from New and opens it.
func (b *Builder) File(t testing.TB) *trace.File {
	t.Helper()
	return Open(t, b.Bytes(t))
}

// Open opens a trace that is in memory.
func Open(t testing.TB, data []byte) *trace.File {
	t.Helper()
	f, err := trace.NewFile("test.cltape", bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// Args gives arguments by the names of their parameters; others are 0 or null. A value is an int,
// uint64, bool, trace.Object, string, []byte, []uint64, []trace.Object or trace.Arg.
type Args map[string]any

// Words returns the bytes of 8-byte elements.
func Words[T ~uint64](words ...T) (data []byte) {
	for _, w := range words {
		data = binary.LittleEndian.AppendUint64(data, uint64(w))
	}
	return data
}

func argOf(value any, p *api.Param) trace.Arg {
	switch v := value.(type) {
	case trace.Arg:
		return v
	case bool:
		if v {
			return trace.Arg{Word: 1}
		}
		return trace.Arg{}
	case int:
		return argOf(uint64(v), p)
	case trace.Object:
		if p.Kind == api.Argument {
			return trace.Arg{Pointer: trace.Read, Data: Words(v), Word: uint64(v)}
		}
		return argOf(uint64(v), p)
	case uint64:
		if p.Indirect {
			return argOf(Words(v), p)
		}
		return trace.Arg{Word: v}
	case string:
		return argOf(append([]byte(v), 0), p)
	case []uint64:
		return argOf(Words(v...), p)
	case []trace.Object:
		return argOf(Words(v...), p)
	case []byte:
		return trace.Arg{Pointer: trace.Read, Data: v}
	}
	panic(fmt.Sprintf("tracetest: %s cannot be a %T", p.Name, value))
}

// Prepare returns a successful call, to adjust and give to Emit. A command is Timed.
func (b *Builder) Prepare(id api.ID, args Args) *trace.Call {
	f := api.Funcs[id]
	c := &trace.Call{Func: f, Timed: f.Command != api.NoCommand, Args: make([]trace.Arg, len(f.Params))}
	for name, value := range args {
		i := f.Param(name)
		if i < 0 {
			panic("tracetest: " + f.Name + " has no parameter " + name)
		}
		c.Args[i] = argOf(value, &f.Params[i])
	}
	return c
}

// Emit writes a call at the present time, and returns it.
func (b *Builder) Emit(c *trace.Call) *trace.Call {
	c.Thread, c.Stack, c.Start, c.End = b.Thread, b.Stack, b.Now, b.Now+b.Cost
	b.Now = c.End
	b.WriteCall(c)
	return c
}

// Call writes a successful call.
func (b *Builder) Call(id api.ID, args Args) *trace.Call { return b.Emit(b.Prepare(id, args)) }

// NewObject returns an unused name, such as for an "event" argument.
func (b *Builder) NewObject() trace.Object {
	b.last++
	return b.last
}

// Create writes a call that returns a new object.
func (b *Builder) Create(id api.ID, args Args) trace.Object {
	c := b.Prepare(id, args)
	c.Result = uint64(b.NewObject())
	return trace.Object(b.Emit(c).Result)
}

// NewDevice describes another device.
func (b *Builder) NewDevice(name string, deviceType uint64) trace.Object {
	device := b.NewObject()
	b.Write(&trace.Fact{Object: device, Name: api.CL_DEVICE_NAME, Value: append([]byte(name), 0)})
	b.Write(&trace.Fact{Object: device, Name: api.CL_DEVICE_TYPE, Value: Words(deviceType)})
	return device
}

// Queue makes a queue on Device.
func (b *Builder) Queue(flags uint64) trace.Object {
	return b.Create(api.ClCreateCommandQueue, Args{"context": b.Context, "device": b.Device, "properties": flags})
}

// Kernel makes a kernel.
func (b *Builder) Kernel(name string) trace.Object {
	return b.Create(api.ClCreateKernel, Args{"program": b.Program, "name": name})
}

// Buffer makes a buffer.
func (b *Builder) Buffer(size uint64) trace.Object {
	return b.Create(api.ClCreateBuffer, Args{"context": b.Context, "size": size})
}

// SetArg gives a kernel's argument 8 bytes, which equal the handle of an object unless that is 0.
func (b *Builder) SetArg(kernel trace.Object, index int, object trace.Object, value uint64) {
	if b.setArg == nil {
		b.setArg = b.Prepare(api.ClSetKernelArg, Args{"size": 8, "value": 0})
	}
	args := b.setArg.Args
	args[0].Word, args[1].Word, args[3].Word = uint64(kernel), uint64(index), uint64(object)
	binary.LittleEndian.PutUint64(args[3].Data, value)
	b.Emit(b.setArg)
}

// Launch enqueues a kernel over 1024 items, unless more arguments say otherwise.
func (b *Builder) Launch(queue, kernel trace.Object, more ...Args) *trace.Call {
	args := Args{"queue": queue, "kernel": kernel, "work_dim": 1, "global_size": 1024}
	for _, m := range more {
		maps.Copy(args, m)
	}
	return b.Call(api.ClEnqueueNDRangeKernel, args)
}

// Finish writes a clFinish that returns at the given time, or at once if that has passed.
func (b *Builder) Finish(queue trace.Object, at int64) {
	cost := b.Cost
	b.Cost = max(cost, at-b.Now)
	b.Call(api.ClFinish, Args{"queue": queue})
	b.Cost = cost
}

// Timing returns the record of a command that ran between two times on the host's clock.
func Timing(c *trace.Call, start, end int64) *trace.Timing {
	queued := min((c.Start+c.End)/2, start)
	stamp := func(time int64) uint64 { return uint64(DeviceEpoch + time) }
	return &trace.Timing{Call: c.Index, Weight: 1, Queued: stamp(queued), Submit: stamp((queued + start) / 2), Start: stamp(start), End: stamp(end)}
}

// Run launches a kernel that takes the given time, and waits for it.
func (b *Builder) Run(queue, kernel trace.Object, duration int64, more ...Args) {
	c := b.Launch(queue, kernel, more...)
	b.Finish(queue, c.End+duration)
	b.Write(Timing(c, c.End, c.End+duration))
}
