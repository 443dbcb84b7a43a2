package intercept

import (
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// decoder turns the shim's records into a trace's.
type decoder struct {
	out   *trace.Writer
	clock *clock
	names names

	unwritten     *frame // the call that is entered and not yet in the trace
	unwrittenRing *ring
	linking       int // clLinkProgram calls under way
	timed         map[uint32]int64
	transfers     map[uint32]int64 // like timed, from a command's token to its call

	timing trace.Timing
}

func newDecoder(out *trace.Writer, clock *clock) *decoder {
	return &decoder{out: out, clock: clock, names: names{entries: make([]name, 1024)},
		timed: map[uint32]int64{}, transfers: map[uint32]int64{}}
}

// decode takes the ring's next record and advances the ring.
func (d *decoder) decode(r *ring) {
	rec := r.next
	switch rec.kind() {
	case recEnter:
		f := d.enter(r, rec)
		// A call that neither waits nor makes anything can count as done at its entry, whatever other
		// threads did meanwhile. That keeps most calls of a threaded program in one record.
		if r.advance(); r.next == nil || r.next.kind() != recExit || f.Func.Creates || f.Func.Command != api.NoCommand || f.Func.Blocks || f.Func.Query || f.Func.Result.Kind == api.Address {
			return
		}
		d.exit(r, r.next)
	case recExit:
		d.exit(r, rec)
	case recMemory:
		d.memory(r, rec)
	case recTiming:
		token := uint32(rec[2] >> 32)
		d.timing = trace.Timing{Call: d.timed[token], Status: int32(rec[2]), Weight: uint32(rec.detail()),
			Queued: rec[3], Submit: rec[4], Start: rec[5], End: rec[6]}
		delete(d.timed, token)
		d.write(&d.timing)
	case recFact:
		d.fact(rec)
	case recNote:
		text, _ := span(rec[2:])
		d.write(&trace.Note{Fidelity: trace.Fidelity(rec.detail()), Text: text.Text()})
	case recThread:
		d.announce()
		r.thread, r.calls, r.inputs = uint32(rec.detail()), nil, nil
	}
	r.advance()
}

// span returns the argument that a span holds, and the words after it.
func span(words []uint64) (trace.Arg, []uint64) {
	size, words := words[0], words[1:]
	if size == spanUnread {
		return trace.Arg{Pointer: trace.Unread}, words
	}
	return trace.Arg{Pointer: trace.Read, Data: bytesOf(words)[:size]}, words[(size+7)/8:]
}

func (d *decoder) write(r trace.Record) {
	d.announce()
	d.out.Write(r)
}

func (d *decoder) memory(r *ring, rec record) {
	m := trace.Memory{Role: trace.Role(rec.detail()), Call: -1, Address: rec[3], Blob: r.blob.Finish(),
		Shape: trace.Shape{RowBytes: rec[4], Rows: rec[5], Slices: rec[6], RowPitch: rec[7], SlicePitch: rec[8]}}
	if token := uint32(rec[2]); token != 0 {
		m.Call = d.transfers[token]
		if m.Role != trace.Input {
			delete(d.transfers, token)
		}
	} else if m.Role == trace.Input || m.Role == trace.Element {
		r.inputs = append(r.inputs, m)
		return
	}
	if m.Role != roleForget {
		d.write(&m)
	}
}

func (d *decoder) fact(rec record) {
	value, _ := span(rec[4:])
	f := trace.Fact{Name: uint32(rec.detail()), Value: value.Data}
	f.Object = trace.Object(d.object(nil, rec[2], api.NoObject))
	f.Device = trace.Object(d.object(nil, rec[3], api.Device))
	if f.Name == api.CL_DEVICE_PLATFORM || f.Name == api.CL_CONTEXT_DEVICES {
		d.translate(nil, value.Data, api.Type{Kind: api.Handle})
	}
	d.write(&f)
}
