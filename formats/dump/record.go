package dump

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/ianlancetaylor/demangle"
)

// The widths of the columns before a call in text.
const indexWidth, startWidth, durationWidth = 7, 13, 12

// AppendLine appends a call with its number, times and thread, and ends the line.
func (f *Formatter) AppendLine(dst []byte, c *trace.Call) []byte {
	if f.JSON {
		dst = f.number(append(dst, `{"type":"call"`...), "call", c.Index)
		dst = f.number(f.number(f.number(dst, "thread", int64(c.Thread)), "start_ns", c.Start), "duration_ns", c.End-c.Start)
		if id := c.At(c.Func.Kernel).Object(); id != 0 {
			dst = appendString(f, f.field(dst, "kernel"), f.Objects.Get(id).Name())
		}
		dst = append(dst, ',')
	} else {
		dst = appendColumn(appendColumn(dst, c.Index, 0, indexWidth), c.Start, 9, startWidth)
		dst = append(appendColumn(dst, c.End-c.Start, 3, durationWidth), "us ["...)
		dst = append(strconv.AppendUint(dst, uint64(c.Thread), 10), "] "...)
	}
	if dst = f.AppendCall(dst, c); c.Launch >= 0 {
		dst = f.number(dst, "launch", c.Launch)
	}
	if c.Stack != 0 {
		dst = f.number(dst, "stack", int64(c.Stack))
	}
	return f.end(dst)
}

// appendColumn appends n / 10^decimals, right-aligned, and at least one space before it.
func appendColumn(dst []byte, n int64, decimals, width int) []byte {
	const blank = "                        "
	var column [len(blank)]byte
	copy(column[:], blank)
	at, rest := len(column), uint64(max(n, -n))
	for digits := 0; rest > 0 || digits <= decimals; digits++ {
		if digits == decimals && digits > 0 {
			at--
			column[at] = '.'
		}
		at--
		column[at], rest = byte('0'+rest%10), rest/10
	}
	if n < 0 {
		at--
		column[at] = '-'
	}
	return append(dst, column[min(at-1, len(column)-width):]...)
}

// begin starts the line of a record that is not a call.
func (f *Formatter) begin(dst []byte, kind string) []byte {
	const indent = "                                   "
	return f.word(f.pick(dst, indent, `{"type":`), kind)
}

func (f *Formatter) end(dst []byte) []byte { return f.pick(dst, "\n", "}\n") }

func (f *Formatter) field(dst []byte, name string) []byte {
	return f.key(f.pick(dst, " ", ","), 0, name)
}

func (f *Formatter) number(dst []byte, name string, n int64) []byte {
	return strconv.AppendInt(f.field(dst, name), n, 10)
}

func (f *Formatter) unsigned(dst []byte, name string, n uint64) []byte {
	return strconv.AppendUint(f.field(dst, name), n, 10)
}

// appendMemory is given as much of the record's content as is to be shown.
func (f *Formatter) appendMemory(dst []byte, m *trace.Memory, content []byte) []byte {
	if dst = appendString(f, f.field(f.begin(dst, "memory"), "role"), m.Role.String()); m.Call >= 0 {
		dst = f.number(dst, "call", m.Call)
	}
	if m.Role == trace.Element {
		dst = f.unsigned(dst, "item", m.Address)
	} else {
		dst = f.appendHex(f.field(dst, "address"), m.Address)
	}
	s := m.Shape
	if dst = f.unsigned(dst, "size", s.Size()); s.Rows > 1 || s.Slices > 1 {
		dst = f.unsigned(f.unsigned(dst, "rows", s.Rows), "row_pitch", s.RowPitch)
		dst = f.unsigned(f.unsigned(dst, "slices", s.Slices), "slice_pitch", s.SlicePitch)
	}
	whole := Formatter{JSON: f.JSON}
	if len(content) > 0 && m.Role == trace.Element && !slices.Contains(content[:len(content)-1], 0) {
		dst = appendString(&whole, f.field(dst, "text"), content)
	} else if len(content) > 0 {
		dst = whole.appendBytes(f.field(dst, "bytes"), content)
	}
	return f.end(dst)
}

func (f *Formatter) appendTiming(dst []byte, t *trace.Timing) []byte {
	if dst = f.number(f.begin(dst, "timing"), "call", t.Call); t.Status < 0 {
		return f.end(f.appendEnum(f.field(dst, "error"), statuses, int64(t.Status)))
	}
	if t.Valid() {
		dst = f.number(dst, "duration_ns", t.Duration())
	}
	dst = f.unsigned(f.unsigned(dst, "queued", t.Queued), "submit", t.Submit)
	if dst = f.unsigned(f.unsigned(dst, "start", t.Start), "end", t.End); t.Weight > 1 {
		dst = f.number(dst, "weight", int64(t.Weight))
	}
	return f.end(dst)
}

// query is a name that a Fact may have.
type query struct {
	*api.Constant
	object api.ObjectKind
}

var queries = func() map[uint32]query {
	all := map[uint32]query{}
	for _, fn := range api.Funcs {
		name := fn.Param("param_name")
		if name < 0 || !fn.Query || fn.Params[name].Group == nil {
			continue
		}
		group := fn.Params[name].Group
		for _, c := range group.Constants {
			all[uint32(c.Value)] = query{group.Find(c.Value), fn.Params[0].Object}
		}
	}
	return all
}()

func (f *Formatter) appendFact(dst []byte, fact *trace.Fact) []byte {
	q := queries[fact.Name]
	if dst = f.AppendObject(f.field(f.begin(dst, "fact"), "object"), fact.Object, q.object); fact.Device != 0 {
		dst = f.AppendObject(f.field(dst, "device"), fact.Device, api.Device)
	}
	if q.Constant == nil || q.Type.Kind == api.Void {
		return f.end(f.appendBytes(f.field(f.appendHex(f.field(dst, "name"), uint64(fact.Name)), "value"), fact.Value))
	}
	return f.end(f.appendElements(f.field(f.word(f.field(dst, "name"), q.Name), "value"), &q.Type, fact.Value, false))
}

func (f *Formatter) appendInclude(dst []byte, file *trace.Include) []byte {
	dst = appendString(f, f.field(f.number(f.begin(dst, "include"), "call", file.Call), "path"), file.Path)
	return f.end(f.unsigned(dst, "size", file.Blob.Size()))
}

func (f *Formatter) appendStack(dst []byte, s *trace.Stack) []byte {
	dst = append(f.field(f.number(f.begin(dst, "stack"), "stack", int64(s.ID)), "frames"), '[')
	for i, frame := range s.Frames {
		dst = appendString(f, f.separate(dst, i), Frame(frame))
	}
	return f.end(append(dst, ']'))
}

// Frame returns a frame's function and its place in the source, or failing that in its module.
func Frame(frame trace.Frame) string {
	place := frame.Module + "+0x" + strconv.FormatUint(frame.Address, 16)
	if frame.File != "" {
		place = frame.File + ":" + strconv.FormatUint(uint64(frame.Line), 10)
	}
	return strings.TrimSpace(timeline.Demangle(frame.Function, demangle.NoParams) + " " + place)
}

func (f *Formatter) appendNote(dst []byte, note *trace.Note) []byte {
	return f.end(appendString(&Formatter{JSON: f.JSON}, f.field(f.begin(dst, "note"), "text"), note.Text))
}

func (f *Formatter) appendEnd(dst []byte, end *trace.End) []byte {
	return f.end(strconv.AppendBool(f.field(f.number(f.begin(dst, "end"), "time_ns", end.Time), "abrupt"), end.Abrupt))
}
