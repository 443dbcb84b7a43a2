// Package dump prints the records of a trace with their arguments decoded, as text or as JSON lines.
//
// It interprets the API description and holds no code for any one function. Both syntaxes come from the
// same walk, so they cannot disagree. Everything appends to the caller's buffer, and text from the trace
// is always quoted, so a record is one line that is safe for a terminal.
package dump

import (
	"strconv"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Formatter spells calls and their arguments. It is for one goroutine.
type Formatter struct {
	// Objects gives the names of kernels and the kinds of objects in kernel arguments. The caller keeps
	// it up to date. It may be any table of the objects that a trace has.
	Objects interface {
		Get(trace.Object) *trace.Info
	}
	JSON  bool
	Limit int // if not 0, text shows about this many bytes of a long string or list

	masks map[maskKey]string
}

// DefaultLimit is a Limit that leaves names and most build options whole.
const DefaultLimit = 256

// AppendCall appends a call and its outcome: in text as name(arg=value, ...) = result, and in JSON as
// the members of an object.
func (f *Formatter) AppendCall(dst []byte, c *trace.Call) []byte {
	dst = f.pick(append(f.pick(dst, "", `"function":"`), c.Func.Name...), "(", `","args":{`)
	dst = f.pick(f.AppendArgs(dst, c), ")", "}")
	if !c.Returned() {
		return f.pick(dst, " did not return", `,"unfinished":true`)
	}
	if f.JSON {
		dst = strconv.AppendInt(append(dst, `,"status":`...), int64(c.Status), 10)
	} else if c.Func.Result.Kind == api.Void {
		return dst
	}
	return f.AppendResult(f.pick(dst, " = ", `,"result":`), c)
}

// AppendArgs appends the names and values of a call's arguments, but for errcode_ret, which is part of
// the result.
func (f *Formatter) AppendArgs(dst []byte, c *trace.Call) []byte {
	for i := range c.Args {
		if p := &c.Func.Params[i]; p.Kind != api.Errcode {
			dst = f.AppendArg(f.key(dst, i, p.Name), c, i)
		}
	}
	return dst
}

// AppendResult appends what a call returned, or the name of its error.
func (f *Formatter) AppendResult(dst []byte, c *trace.Call) []byte {
	t := &c.Func.Result
	if t.Kind <= api.Status || c.Status != 0 && c.Result == 0 {
		return f.appendEnum(dst, statuses, int64(c.Status))
	}
	if dst = f.appendScalar(dst, t, c.Result); c.Status != 0 && !f.JSON {
		dst = f.appendEnum(append(dst, " with "...), statuses, int64(c.Status))
	}
	return dst
}

// AppendArg appends the value of argument i.
func (f *Formatter) AppendArg(dst []byte, c *trace.Call, i int) []byte {
	p, a := &c.Func.Params[i], &c.Args[i]
	switch {
	case !p.Indirect:
		return f.appendScalar(dst, &p.Type, a.Word)
	case a.Pointer == trace.Null:
		return f.null(dst)
	case a.Pointer == trace.Unread && p.Out:
		return f.word(dst, "(not written)")
	case a.Pointer == trace.Unread:
		return f.word(dst, "(unreadable)")
	case p.Kind == api.Argument:
		return f.appendKernelArg(dst, a)
	case p.Kind == api.Info:
		t := api.Type{Kind: api.Bytes}
		if name := c.Func.Param("param_name"); name >= 0 && c.Func.Params[name].Group != nil {
			t = c.Func.Params[name].Group.ValueType(c.Args[name].Word)
		}
		return f.appendElements(dst, &t, a.Data, false)
	}
	return f.appendElements(dst, &p.Type, a.Data, p.Length != "" && p.Length != "1")
}

// AppendKernelArg appends the value that a kernel's argument holds.
func (f *Formatter) AppendKernelArg(dst []byte, a *trace.KernelArg) []byte {
	switch {
	case a.IsAddress:
		return f.appendHex(dst, a.At(0))
	case a.Pointer != trace.Read:
		return f.quote(append(strconv.AppendUint(f.quote(dst), a.Size, 10), " local bytes"...))
	}
	return f.appendKernelArg(dst, &a.Arg)
}

// Call returns AppendCall's result as a string, for a message.
func (f *Formatter) Call(c *trace.Call) string { return string(f.AppendCall(nil, c)) }
