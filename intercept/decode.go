package intercept

import (
	"time"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// decoder turns the shim's records into a trace's.
type decoder struct {
	out     *trace.Writer
	clock   line // of the current pass
	names   names
	builds  builds
	stacks  stacks
	sampler *sampler // under --timing sampled

	unwritten     *frame // the call that is entered and not yet in the trace
	unwrittenRing *ring
	linking       int                  // clLinkProgram calls under way
	timed         trace.Pending[int64] // from a command's token to its call
	transfers     map[uint32]int64     // likewise

	timing trace.Timing
	streak int // arguments set since any other record
	pause  int // arguments that must be set before crowd is tried again
}

func newDecoder(out *trace.Writer, p *process) *decoder {
	return &decoder{out: out, names: names{entries: make([]name, minNames)},
		builds: newBuilds(p), stacks: newStacks(p.header.PID), transfers: map[uint32]int64{}}
}

// decode takes the ring's next record, and perhaps more that are older than until, and advances the ring.
func (d *decoder) decode(r *ring, until uint64) {
	rec := r.next
	if rec.kind() != recArgument {
		d.streak = 0
	}
	switch rec.kind() {
	case recArgument:
		if d.arguments(r, until) {
			return
		}
		d.enter(r, generalEntry(rec))
	case recEnter:
		f := d.enter(r, rec)
		r.advance()
		if r.next == nil || r.next.kind() != recExit || r.next.ticks() >= until && !layouts[f.Func.ID].instant {
			return
		}
		d.exit(r, r.next)
	case recExit:
		d.exit(r, rec)
	case recMemory:
		d.memory(r, rec)
	case recTiming:
		t := &d.timing
		t.Call, _ = d.timed.Take(int64(rec[2] >> 32))
		t.Status, t.Weight = int32(rec[2]), uint32(rec.detail())
		t.Queued, t.Submit, t.Start, t.End = rec[3], rec[4], rec[5], rec[6]
		if d.sampler != nil && t.Status == 0 {
			d.sampler.learn(rec[7], t.Weight, time.Duration(t.End-t.Start))
		}
		d.write(t)
	case recFact:
		d.fact(rec)
	case recNote:
		var text trace.Arg
		span(&text, rec[2:])
		d.write(&trace.Note{Fidelity: trace.Fidelity(rec.detail()), Text: text.Text()})
	case recUnwind:
		r.rule.Store(d.stacks.rule(rec[2], rec[3]))
	case recStack:
		r.stack = d.stack(rec[3:])
	case recThread:
		d.announce()
		r.thread, r.calls, r.inputs = uint32(rec.detail()), nil, nil
	}
	r.advance()
}

// span gives an argument the bytes of a span, if that has any, and returns the words after it.
func span(a *trace.Arg, words []uint64) []uint64 {
	size, words := words[0], words[1:]
	if size == spanUnread {
		return words
	}
	a.Pointer, a.Data = trace.Read, bytesOf(words)[:size]
	return words[(size+7)/8:]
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
	var value trace.Arg
	span(&value, rec[4:])
	f := trace.Fact{Name: uint32(rec.detail()), Value: value.Data}
	f.Object = trace.Object(d.object(nil, rec[2], api.NoObject))
	f.Device = trace.Object(d.object(nil, rec[3], api.Device))
	if f.Name == api.CL_DEVICE_PLATFORM || f.Name == api.CL_CONTEXT_DEVICES {
		d.translate(nil, value.Data, &api.Type{Kind: api.Handle})
	}
	if f.Name == api.CL_PLATFORM_NAME {
		d.builds.onPoCL = trace.Text(f.Value) == "Portable Computing Language"
	}
	d.write(&f)
}
