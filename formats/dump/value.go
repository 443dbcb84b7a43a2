package dump

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

var (
	statuses      = api.GroupNamed("error")
	channelOrders = api.GroupNamed("channel_order")
	channelTypes  = api.GroupNamed("channel_type")
	memTypes      = api.GroupNamed("mem_object_type")
)

// pick appends the spelling of the formatter's syntax.
func (f *Formatter) pick(dst []byte, text, json string) []byte {
	if f.JSON {
		return append(dst, json...)
	}
	return append(dst, text...)
}

// quote appends a quotation mark where JSON needs one around a word.
func (f *Formatter) quote(dst []byte) []byte { return f.pick(dst, "", `"`) }

func (f *Formatter) word(dst []byte, word string) []byte {
	return f.quote(append(f.quote(dst), word...))
}

func (f *Formatter) null(dst []byte) []byte { return f.pick(dst, "NULL", "null") }

// separate goes before item i of a list.
func (f *Formatter) separate(dst []byte, i int) []byte {
	if i == 0 {
		return dst
	}
	return f.pick(dst, ", ", ",")
}

// key goes before the value of field i of a structure.
func (f *Formatter) key(dst []byte, i int, name string) []byte {
	return f.pick(f.word(f.separate(dst, i), name), "=", ":")
}

// shown returns how many of n bytes to show.
func (f *Formatter) shown(n int) int {
	if f.Limit > 0 && !f.JSON {
		return min(n, f.Limit)
	}
	return n
}

func appendRest(dst []byte, left int, unit string) []byte {
	if left == 0 {
		return dst
	}
	return append(strconv.AppendInt(append(dst, "... "...), int64(left), 10), unit...)
}

// plain reports whether text needs no escape in either syntax.
func plain[T string | []byte](text T) bool {
	for i := range len(text) {
		if b := text[i]; b < ' ' || b > '~' || b == '"' || b == '\\' {
			return false
		}
	}
	return true
}

func appendString[T string | []byte](f *Formatter, dst []byte, text T) []byte {
	head := text[:f.shown(len(text))]
	if plain(head) {
		dst = append(append(append(dst, '"'), head...), '"')
	} else if f.JSON {
		quoted, _ := json.Marshal(string(head)) // a string always has an encoding
		dst = append(dst, quoted...)
	} else {
		dst = strconv.AppendQuote(dst, string(head))
	}
	return appendRest(dst, len(text)-len(head), " more bytes")
}

func (f *Formatter) appendBytes(dst, data []byte) []byte {
	n := f.shown(len(data))
	dst = f.pick(hex.AppendEncode(f.pick(dst, "<", `"`), data[:n]), ">", `"`)
	return appendRest(dst, len(data)-n, " more bytes")
}

func (f *Formatter) appendHex(dst []byte, v uint64) []byte {
	return f.quote(strconv.AppendUint(append(f.quote(dst), "0x"...), v, 16))
}

// AppendObject appends an object's name, such as mem#5. In text, a kernel's has its function's after it.
// The kind may be NoObject if the caller does not know it.
func (f *Formatter) AppendObject(dst []byte, id trace.Object, kind api.ObjectKind) []byte {
	if id == 0 {
		return f.null(dst)
	}
	var info *trace.Info
	if kind == api.NoObject || kind == api.Kernel && !f.JSON {
		info = f.Objects.Get(id)
	}
	if info != nil && kind == api.NoObject {
		kind = info.Kind
	}
	if dst = append(f.quote(dst), kind.String()...); kind == api.NoObject {
		dst = append(dst, "object"...)
	}
	dst = f.quote(strconv.AppendUint(append(dst, '#'), uint64(id), 10))
	if kind == api.Kernel && info != nil && !f.JSON {
		dst = appendString(f, append(dst, ' '), info.Name())
	}
	return dst
}

func (f *Formatter) appendEnum(dst []byte, group *api.Group, value int64) []byte {
	return f.word(dst, group.Enum(value))
}

type maskKey struct {
	group *api.Group
	mask  uint64
}

// maxMasks bounds the cache of names of masks, of which a program uses a handful.
const maxMasks = 1024

func (f *Formatter) appendFlags(dst []byte, group *api.Group, mask uint64) []byte {
	name, ok := f.masks[maskKey{group, mask}]
	if !ok {
		if f.masks == nil || len(f.masks) == maxMasks {
			f.masks = map[maskKey]string{}
		}
		name = group.Flags(mask)
		f.masks[maskKey{group, mask}] = name
	}
	return f.word(dst, name)
}

// appendScalar appends a value that fits a word.
func (f *Formatter) appendScalar(dst []byte, t *api.Type, v uint64) []byte {
	switch {
	case t.Kind == api.Handle:
		return f.AppendObject(dst, trace.Object(v), t.Object)
	case t.Kind == api.I32:
		return strconv.AppendInt(dst, int64(int32(v)), 10)
	case t.Kind == api.Bool && v <= 1:
		return strconv.AppendBool(dst, v == 1)
	case t.Kind == api.Enum && t.Group != nil:
		return f.appendEnum(dst, t.Group, int64(int32(v)))
	case t.Kind == api.Flags && t.Group != nil:
		return f.appendFlags(dst, t.Group, v)
	case t.Kind != api.Address && t.Kind != api.Opaque && t.Kind != api.Errcode:
		return strconv.AppendUint(dst, v, 10)
	case v == 0:
		return f.null(dst)
	case t.Kind == api.Address:
		return f.appendHex(dst, v)
	}
	return f.word(dst, "non-null")
}

// appendElements appends what a pointer points to. One element stands alone unless it is a list's.
func (f *Formatter) appendElements(dst []byte, t *api.Type, data []byte, list bool) []byte {
	size := t.Kind.Size()
	switch {
	case t.Kind == api.String:
		text, _, _ := bytes.Cut(data, []byte{0})
		return appendString(f, dst, text)
	case size == 1 || len(data)%size != 0:
		return f.appendBytes(dst, data)
	case t.Kind == api.Props && t.Group != nil:
		return f.appendProperties(dst, t.Group, trace.Arg{Data: data})
	case !list && len(data) == size:
		return f.appendElement(dst, t, data)
	}
	n := (f.shown(len(data)) + size - 1) / size
	dst = append(dst, '[')
	for i := range n {
		dst = f.appendElement(f.separate(dst, i), t, data[i*size:][:size])
	}
	return append(appendRest(dst, len(data)/size-n, " more"), ']')
}

func (f *Formatter) appendElement(dst []byte, t *api.Type, data []byte) []byte {
	switch t.Kind {
	case api.ImageFormat:
		dst = f.appendEnum(f.key(append(dst, '{'), 0, "order"), channelOrders, int64(trace.Number(data[:4])))
		return append(f.appendEnum(f.key(dst, 1, "type"), channelTypes, int64(trace.Number(data[4:]))), '}')
	case api.ImageDesc:
		return f.appendImageDesc(dst, trace.Arg{Data: data})
	}
	return f.appendScalar(dst, t, trace.Number(data))
}

func (f *Formatter) appendImageDesc(dst []byte, desc trace.Arg) []byte {
	dst = f.appendEnum(f.key(append(dst, '{'), 0, "type"), memTypes, int64(desc.At(api.DescType)))
	for i, name := range []string{"width", "height", "depth", "array_size", "row_pitch", "slice_pitch"} {
		dst = strconv.AppendUint(f.key(dst, 1, name), desc.At(api.DescWidth+i), 10)
	}
	dst = strconv.AppendUint(f.key(dst, 1, "mip_levels"), desc.At(api.DescLevelsAndSamples)&math.MaxUint32, 10)
	dst = strconv.AppendUint(f.key(dst, 1, "samples"), desc.At(api.DescLevelsAndSamples)>>32, 10)
	return append(f.AppendObject(f.key(dst, 1, "mem"), trace.Object(desc.At(api.DescMem)), api.Mem), '}')
}

func (f *Formatter) appendProperties(dst []byte, group *api.Group, list trace.Arg) []byte {
	dst = append(dst, '{')
	for i := 0; i+1 < list.Len() && list.At(i) != 0; i += 2 {
		t := group.ValueType(list.At(i))
		dst = f.appendScalar(f.key(dst, i, group.Enum(int64(list.At(i)))), &t, list.At(i+1))
	}
	return append(dst, '}')
}

// appendKernelArg appends bytes whose type only the kernel knows. Text gives the likeliest reading of a
// scalar: bits that make an integer of an ordinary size are not a float that a program would pass.
func (f *Formatter) appendKernelArg(dst []byte, a *trace.Arg) []byte {
	if a.Word != 0 {
		return f.AppendObject(dst, trace.Object(a.Word), api.NoObject)
	}
	size, bits := len(a.Data), trace.Number(a.Data)
	if f.JSON || size == 0 || size > 8 || size&(size-1) != 0 {
		return f.appendBytes(dst, a.Data)
	}
	const ordinary = 1 << 23
	unused := 64 - 8*size
	if signed := int64(bits<<unused) >> unused; signed > -ordinary && signed < ordinary {
		return strconv.AppendInt(dst, signed, 10)
	}
	float := math.Float64frombits(bits)
	if size == 4 {
		float = float64(math.Float32frombits(uint32(bits)))
	}
	if magnitude := math.Abs(float); magnitude < 1e-12 || magnitude > 1e12 || math.IsNaN(float) {
		return f.appendHex(dst, bits)
	}
	return append(strconv.AppendFloat(append(f.appendHex(dst, bits), " ("...), float, 'g', -1, 8*size), ')')
}
