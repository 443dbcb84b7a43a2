package trace

import "errors"

// codec runs in either direction, so that each record's layout is written down once. Calls are the
// exception: they are nearly all of a trace, so codec_call.go and decode_call.go each spell out a direction.
//
// Its state starts afresh in every block, which lets a reader begin at any of them.
type codec struct {
	decoding bool
	bad      bool

	// Times are noise, which is slow to compress and would break up the repetitions in the rest.
	body, times column

	nextCall   int64
	thread     uint32
	clock      int64
	lastTiming Timing
	lastAddr   uint64
	words      []uint64          // when encoding, the last value of each function's parameters and result
	names      map[string]string // when decoding; see name
}

var errMalformed = errors.New("malformed record")

// A record begins with one of these tags, or with firstCallTag plus its function's position.
const (
	memoryTag = iota
	timingTag
	factTag
	includeTag
	stackTag
	noteTag
	endTag
	firstCallTag = 16
)

func (c *codec) reset(firstCall int64, body, times []byte) {
	clear(c.words)
	*c = codec{decoding: c.decoding, body: column{data: body}, times: column{data: times}, nextCall: firstCall, words: c.words, names: c.names}
}

func (c *codec) failed() bool { return c.bad || c.body.left() < 0 || c.times.left() < 0 }

// column is a run of varints and bytes. Reading past its end gives zeros and leaves at past the end.
type column struct {
	data []byte
	at   int
}

func (c *column) put(v uint64) { c.data = appendNumber(c.data, v) }

func (c *column) get() (v uint64) {
	v, c.at = varint(c.data, c.at)
	return v
}

// varint is binary.Uvarint in a form that is inlined, and quickest for one byte.
func varint(data []byte, at int) (v uint64, next int) {
	if uint(at) < uint(len(data)) && data[at] < 0x80 {
		return uint64(data[at]), at + 1
	}
	for unit := uint64(1); uint(at) < uint(len(data)); unit <<= 7 {
		b := uint64(data[at])
		at++
		if v += b & 0x7f * unit; b < 0x80 {
			return v, at
		}
	}
	return 0, len(data) + 1
}

func (c *column) take(n uint64) []byte {
	if c.left() < 0 || n > uint64(c.left()) {
		c.at = len(c.data) + 1
		return nil
	}
	start := c.at
	c.at += int(n)
	return c.data[start:c.at:c.at]
}

func (c *column) left() int { return len(c.data) - c.at }

func zigzag(v uint64) uint64   { return v<<1 ^ uint64(int64(v)>>63) }
func unzigzag(v uint64) uint64 { return v>>1 ^ -(v & 1) }

type integer interface {
	~uint8 | ~int32 | ~uint32 | ~int64 | ~uint64
}

func number[T integer](c *codec, v *T) {
	if c.decoding {
		*v = T(c.body.get())
	} else {
		c.body.put(uint64(*v))
	}
}

// near codes v as its distance from base.
func near[T integer](c *codec, in *column, v *T, base T) {
	if c.decoding {
		*v = base + T(unzigzag(in.get()))
	} else {
		in.put(zigzag(uint64(*v) - uint64(base)))
	}
}

// below codes a value of a small enumeration.
func below[T ~uint8](c *codec, v *T, limit T) {
	if number(c, v); *v >= limit {
		*v, c.bad = 0, true
	}
}

func (c *codec) flag(v *bool) {
	var n uint8
	if *v {
		n = 1
	}
	number(c, &n)
	*v = n != 0
}

func (c *codec) bytes(v *[]byte) {
	n := uint64(len(*v))
	if number(c, &n); c.decoding {
		*v = c.body.take(n)
	} else {
		c.body.data = append(c.body.data, *v...)
	}
}

func (c *codec) text(v *string) {
	data := []byte(*v)
	if c.bytes(&data); c.decoding {
		*v = string(data)
	}
}

// name is text for the parts of a frame. Readers keep thousands of stacks that have the same few.
func (c *codec) name(v *string) {
	const maxNames, longest = 1 << 14, 1 << 10
	data := []byte(*v)
	if c.bytes(&data); !c.decoding {
		return
	}
	if *v = c.names[string(data)]; *v != "" {
		return
	}
	if c.names == nil || len(c.names) == maxNames {
		c.names = map[string]string{}
	}
	if *v = string(data); len(data) <= longest {
		c.names[*v] = *v
	}
}

// list codes the length of *v and, when decoding, makes room for it.
func list[S ~[]E, E any](c *codec, v *S, limit int) S {
	n := uint64(len(*v))
	number(c, &n)
	switch {
	case !c.decoding:
	case n > uint64(max(0, min(limit, c.body.left()))):
		*v, c.bad = nil, true
	default:
		*v = append((*v)[:0], make(S, n)...)
	}
	return *v
}

func (c *codec) tag(tag uint64) {
	if !c.decoding {
		c.body.put(tag)
	}
}

func (c *codec) blob(b *Blob) {
	end := uint64(0)
	for i := range list(c, b, maxExtents) {
		e := &(*b)[i]
		near(c, &c.body, &e.Offset, end)
		number(c, &e.Size)
		end = e.Offset + e.Size
		c.bad = c.bad || e.Offset > MaxBlob<<16 || e.Size > MaxBlob
	}
	c.bad = c.bad || b.Size() > MaxBlob
}

func (m *Memory) code(c *codec) {
	c.tag(memoryTag)
	below(c, &m.Role, roles)
	near(c, &c.body, &m.Call, c.nextCall)
	near(c, &c.body, &m.Address, c.lastAddr)
	c.lastAddr = m.Address
	s := &m.Shape
	number(c, &s.RowBytes)
	number(c, &s.Rows)
	number(c, &s.Slices)
	near(c, &c.body, &s.RowPitch, s.RowBytes)
	near(c, &c.body, &s.SlicePitch, s.RowPitch*s.Rows)
	c.blob(&m.Blob)
	// Floats cannot overflow, and are exact enough for a bound.
	rows, slices := float64(s.Rows), float64(s.Slices)
	span := max(slices-1, 0)*float64(s.SlicePitch) + max(rows-1, 0)*float64(s.RowPitch) + float64(s.RowBytes)
	c.bad = c.bad || span > MaxBlob || max(float64(s.RowBytes), 1)*max(rows, 1)*max(slices, 1) > MaxBlob ||
		len(m.Blob) > 0 && m.Blob.Size() != s.Size()
}

func (t *Timing) code(c *codec) {
	c.tag(timingTag)
	last := &c.lastTiming
	near(c, &c.body, &t.Call, last.Call)
	near(c, &c.body, &t.Status, 0)
	number(c, &t.Weight)
	near(c, &c.times, &t.Queued, last.Queued)
	// A busy queue submits and starts a command when the one before ends; an idle one does at once.
	near(c, &c.times, &t.Submit, max(t.Queued, last.Submit))
	near(c, &c.times, &t.Start, max(t.Submit, last.End))
	near(c, &c.times, &t.End, t.Start)
	*last = *t
}

func (f *Fact) code(c *codec) {
	c.tag(factTag)
	number(c, &f.Object)
	number(c, &f.Device)
	number(c, &f.Name)
	c.bytes(&f.Value)
}

func (f *Include) code(c *codec) {
	c.tag(includeTag)
	near(c, &c.body, &f.Call, c.nextCall)
	c.text(&f.Dir.Path)
	c.flag(&f.Dir.First)
	c.text(&f.Path)
	c.blob(&f.Blob)
}

func (s *Stack) code(c *codec) {
	c.tag(stackTag)
	number(c, &s.ID)
	for i := range list(c, &s.Frames, MaxFrames) {
		f := &s.Frames[i]
		c.name(&f.Function)
		c.name(&f.File)
		number(c, &f.Line)
		c.name(&f.Module)
		number(c, &f.Address)
		c.flag(&f.Inlined)
	}
}

func (n *Note) code(c *codec) {
	c.tag(noteTag)
	below(c, &n.Fidelity, fidelities)
	c.text(&n.Text)
}

func (e *End) code(c *codec) {
	c.tag(endTag)
	near(c, &c.times, &e.Time, c.clock)
	c.flag(&e.Abrupt)
}
