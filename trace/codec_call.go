package trace

import (
	"encoding/binary"

	"github.com/cltape/cltape/trace/api"
)

// The flags that follow a call's tag. The lowest two bits are its Phase.
const (
	phaseMask  = 3
	timedFlag  = 1 << 2
	threadFlag = 1 << 3 // a thread id follows
	statusFlag = 1 << 4 // a status follows
	stackFlag  = 1 << 5 // a stack id follows
)

// wordsPerFunc is each function's share of codec.words.
const wordsPerFunc = api.MaxParams + 1

func appendNumber(data []byte, v uint64) []byte {
	for ; v >= 0x80; v >>= 7 {
		data = append(data, byte(v)|0x80)
	}
	return append(data, byte(v))
}

// code encodes a call. decodeCall is its mirror.
func (call *Call) code(c *codec) {
	f := call.Func
	body := appendNumber(c.body.data, firstCallTag+uint64(f.ID))
	flagsAt := len(body)
	body = append(body, byte(call.Phase))
	if call.Timed {
		body[flagsAt] |= timedFlag
	}
	if call.Thread != c.thread {
		body[flagsAt] |= threadFlag
		body, c.thread = appendNumber(body, uint64(call.Thread)), call.Thread
	}
	if call.Status != 0 {
		body[flagsAt] |= statusFlag
		body = appendNumber(body, zigzag(uint64(call.Status)))
	}
	if call.Stack != 0 {
		body[flagsAt] |= stackFlag
		body = appendNumber(body, uint64(call.Stack))
	}
	if call.Phase == Resumed {
		body = appendNumber(body, uint64(c.nextCall-call.Index))
	} else {
		c.nextCall++
	}

	times := appendNumber(c.times.data, zigzag(uint64(call.Start-c.clock)))
	c.clock = max(call.Start, call.End)
	c.times.data = appendNumber(times, uint64(c.clock-call.Start))

	last := (*[wordsPerFunc]uint64)(c.words[int(f.ID)*wordsPerFunc:])
	args := call.Args[:len(f.Params)]
	for i := range args {
		a, p := &args[i], &f.Params[i]
		word := a.Word
		if p.Indirect {
			body = appendNumber(body, uint64(a.Pointer)+uint64(len(a.Data)))
			if p.Kind == api.Handle && len(a.Data) == 8 {
				word = binary.LittleEndian.Uint64(a.Data)
			} else if body = append(body, a.Data...); p.Kind != api.Argument {
				continue
			}
		}
		body, last[i] = appendNumber(body, zigzag(word-last[i])), word
	}
	if f.Result.Kind > api.Status {
		body, last[api.MaxParams] = appendNumber(body, zigzag(call.Result-last[api.MaxParams])), call.Result
	}
	c.body.data = body
}

// putArguments encodes what Call.code would for the same calls. Its state stays in registers.
func (c *codec) putArguments(thread uint32, list []Argument) {
	last := (*[4]uint64)(c.words[int(api.ClSetKernelArg)*wordsPerFunc:])
	body, kernel, index, size, object := c.body.data, last[0], last[1], last[2], last[3]
	for i := range list {
		a := &list[i]
		if i > 0 || thread == c.thread {
			body = append(body, firstCallTag+byte(api.ClSetKernelArg), byte(Whole))
		} else {
			body = appendNumber(append(body, firstCallTag+byte(api.ClSetKernelArg), threadFlag), uint64(thread))
		}
		body, kernel = appendNumber(body, zigzag(uint64(a.Kernel)-kernel)), uint64(a.Kernel)
		body, index = appendNumber(body, zigzag(uint64(a.Index)-index)), uint64(a.Index)
		body, size = appendNumber(body, zigzag(a.Size-size)), a.Size
		switch le := binary.LittleEndian; { // the usual sizes need no call to copy
		case len(a.Value) == 4:
			body = le.AppendUint32(append(body, byte(Read)+4), le.Uint32(a.Value))
		case len(a.Value) == 8:
			body = le.AppendUint64(append(body, byte(Read)+8), le.Uint64(a.Value))
		case a.Value == nil:
			body = append(body, byte(Null))
		default:
			body = append(appendNumber(body, uint64(Read)+uint64(len(a.Value))), a.Value...)
		}
		body, object = appendNumber(body, zigzag(uint64(a.Object)-object)), uint64(a.Object)
	}
	c.body.data, last[0], last[1], last[2], last[3] = body, kernel, index, size, object

	times, clock := c.times.data, c.clock
	for i := range list {
		start, end := list[i].Start, max(list[i].Start, list[i].End)
		times, clock = appendNumber(appendNumber(times, zigzag(uint64(start-clock))), uint64(end-start)), end
	}
	c.times.data, c.clock, c.thread = times, clock, thread
	c.nextCall += int64(len(list))
}
