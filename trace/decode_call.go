package trace

import (
	"encoding/binary"

	"github.com/cltape/cltape/trace/api"
)

// layout is how an argument is stored.
type layout uint8

const (
	direct layout = iota
	pointer
	handlePointer
	kernelArgument
)

// function is what decoding needs of one of the header's functions.
type function struct {
	*api.Func
	isSetArg, isLaunch, hasResult bool
	layouts                       [api.MaxParams]layout
	last                          [wordsPerFunc]uint64 // the values of its parameters and result in its last call
}

func newFunction(f *api.Func) *function {
	fn := &function{Func: f, isSetArg: f.ID == api.ClSetKernelArg, isLaunch: f.Command == api.Launch, hasResult: f.Result.Kind > api.Status}
	for i, p := range f.Params {
		switch {
		case !p.Indirect:
		case p.Kind == api.Handle:
			fn.layouts[i] = handlePointer
		case p.Kind == api.Argument:
			fn.layouts[i] = kernelArgument
		default:
			fn.layouts[i] = pointer
		}
	}
	return fn
}

// decodeCall reads what follows a call's tag.
func (c *codec) decodeCall(f *function, b *batch) *Call {
	call := &extend(&b.calls, 1)[0]
	flags := c.body.get()
	call.Func, call.Phase, call.Timed, call.Status, call.Stack = f.Func, Phase(flags&phaseMask), flags&timedFlag != 0, 0, 0
	call.Index, call.Launch, call.Result = c.nextCall, -1, 0
	if flags&^timedFlag == 0 {
		c.nextCall++
	} else {
		c.decodeRarities(call, flags)
	}
	call.Thread = c.thread

	gap, at := varint(c.times.data, c.times.at)
	duration, at := varint(c.times.data, at)
	start := c.clock + int64(unzigzag(gap))
	end := start + int64(duration)
	call.Start, call.End, c.clock, c.times.at = start, end, end, at
	if end < start {
		c.bad = true
	}
	call.Args = extend(&b.args, len(f.Params))
	if f.isSetArg && f.decodePlainArgument((*[4]Arg)(call.Args), &c.body) {
		return call
	}
	c.body.at = f.decodeArgs(call.Args, b, c.body.data, c.body.at)
	if f.hasResult {
		call.Result = f.add(api.MaxParams, c.body.get())
	}
	return call
}

// decodePlainArgument is a short cut for the call that outnumbers all others. It declines unless the call
// has a value and each of its five numbers takes one byte.
func (f *function) decodePlainArgument(args *[4]Arg, body *column) bool {
	data := body.data[min(body.at, len(body.data)):]
	if len(data) < 4 {
		return false
	}
	head := uint64(binary.LittleEndian.Uint32(data))
	end := 4 + int(head>>24) - int(Read)
	if head&0x80808080 != 0 || end < 4 || end >= len(data) || data[end] >= 0x80 {
		return false
	}
	body.at += end + 1
	args[0].set(f.add(0, head&0xff), nil, Null)
	args[1].set(f.add(1, head>>8&0xff), nil, Null)
	args[2].set(f.add(2, head>>16&0xff), nil, Null)
	args[3].set(f.add(3, uint64(data[end])), data[4:end:end], Read)
	return true
}

// add applies a delta to the last value at a position, and returns the new one.
func (f *function) add(i int, delta uint64) uint64 {
	f.last[i] += unzigzag(delta)
	return f.last[i]
}

// decodeArgs returns where the arguments end, which is past the data if they are malformed.
func (f *function) decodeArgs(args []Arg, b *batch, data []byte, at int) int {
	var n uint64
	for i, layout := range f.layouts[:len(args)] {
		a := &args[i]
		if n, at = varint(data, at); layout == direct {
			a.set(f.add(i, n), nil, Null)
			continue
		}
		switch size := n - uint64(Read); {
		case n < uint64(Read):
			a.set(0, nil, Pointer(n))
		case size == 8 && layout == handlePointer:
			n, at = varint(data, at)
			a.set(0, extend(&b.handles, 8), Read)
			binary.LittleEndian.PutUint64(a.Data, f.add(i, n))
		case at <= len(data) && size <= uint64(len(data)-at):
			a.set(0, data[at:at+int(size):at+int(size)], Read)
			at += int(size)
		default:
			return len(data) + 1
		}
		if layout == kernelArgument {
			n, at = varint(data, at)
			a.Word = f.add(i, n)
		}
	}
	return at
}

// decodeRarities reads the fields that most calls do without.
func (c *codec) decodeRarities(call *Call, flags uint64) {
	if flags&threadFlag != 0 {
		c.thread = uint32(c.body.get())
	}
	if flags&statusFlag != 0 {
		call.Status = int32(unzigzag(c.body.get()))
	}
	if flags&stackFlag != 0 {
		call.Stack = uint32(c.body.get())
	}
	if call.Phase == Resumed {
		call.Index -= int64(c.body.get())
		c.bad = c.bad || call.Index < 0 || call.Index >= c.nextCall
	} else {
		c.nextCall++
	}
	c.bad = c.bad || call.Phase == Unfinished
}

// set is several times faster than assigning a literal, which is built on the stack and then copied.
func (a *Arg) set(word uint64, data []byte, pointer Pointer) {
	a.Word, a.Data, a.Pointer = word, data, pointer
}
