package intercept

import (
	"bytes"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// frame is a call under way.
type frame struct {
	trace.Call
	args     [api.MaxParams]trace.Arg
	borrowed bool           // its arguments still point into the ring
	foreign  api.ObjectKind // it uses an object of this kind that no recorded call made
}

func (f *frame) detach() {
	for i := 0; f.borrowed && i < len(f.Args); i++ {
		f.Args[i].Data = bytes.Clone(f.Args[i].Data)
	}
	f.borrowed = false
}

// push returns a frame for a new call of the ring's thread.
func (r *ring) push() *frame {
	n := len(r.calls)
	if r.calls = slices.Grow(r.calls, 1)[:n+1]; r.calls[n] == nil {
		r.calls[n] = new(frame)
	}
	return r.calls[n]
}

func (d *decoder) enter(r *ring, rec record) *frame {
	d.announce()
	fn, f := api.Funcs[rec.detail()], r.push()
	f.Func, f.Phase, f.Thread, f.Args = fn, trace.Whole, r.thread, f.args[:len(fn.Params)]
	f.Start = d.clock.nanoseconds(rec.ticks())
	f.Stack, r.stack = r.stack, 0
	f.borrowed, f.foreign = true, api.NoObject
	l, words, spans := &layouts[fn.ID], rec[2:2+len(fn.Params)], []uint64(rec[2+len(fn.Params):])
	for i, word := range words {
		p, a := &l.params[i], &f.args[i]
		a.Word, a.Pointer, a.Data = min(word&p.mask, p.maxWord), trace.Pointer(min(word, p.maxPointer)), nil
	}
	for _, i := range l.handles {
		f.args[i].Word = d.object(f, words[i], fn.Params[i].Object)
	}
	for _, i := range l.inputs {
		p, a := &fn.Params[i], &f.args[i]
		if spans = span(a, spans); p.Kind == api.Argument {
			a.Word = d.candidate(a.Data)
		} else if p.Kind != api.U64 && a.Data != nil {
			d.translate(f, a.Data, &p.Type)
		}
	}
	if fn.Retain || fn.ID == api.ClSetEventCallback {
		d.names.find(words[0]).refs++
	} else if fn.Release || fn.ID == api.EventCallback {
		if e := d.names.release(words[0]); e.refs == 0 && e.kind == api.Program {
			d.builds.forget(e.id)
		}
	} else if fn.ID == api.ClLinkProgram {
		d.linking++
	} else if fn.ID == api.ClBuildProgram || fn.ID == api.ClCompileProgram {
		d.bundle(r.text.take(), f)
	}
	d.unwritten, d.unwrittenRing = f, r
	return f
}

// announce writes the call that is entered and unwritten, if any, because something else comes next.
func (d *decoder) announce() {
	if d.unwritten != nil {
		d.writeEntered(d.unwritten)
	}
}

func (d *decoder) writeEntered(f *frame) {
	f.Phase, f.End, f.Status, f.Result, f.Timed = trace.Entered, f.Start, 0, 0, false
	d.writeCall(d.unwrittenRing, f)
	f.Phase = trace.Resumed
}

func (d *decoder) writeCall(r *ring, f *frame) {
	if len(r.inputs) > 0 {
		if f.Phase != trace.Resumed {
			f.Index = d.out.NextCall()
		}
		for i := range r.inputs {
			r.inputs[i].Call = f.Index
			d.out.Write(&r.inputs[i])
		}
		r.inputs = r.inputs[:0]
	}
	d.out.WriteCall(&f.Call)
	d.unwritten = nil
}

func (d *decoder) exit(r *ring, rec record) {
	f := r.calls[len(r.calls)-1]
	r.calls = r.calls[:len(r.calls)-1]
	if f != d.unwritten {
		d.announce()
	}
	var status int32
	var token uint32
	var result uint64
	if len(rec) > shortExitWords {
		status, token, result = int32(rec[2]), uint32(rec[2]>>32), rec[3]
	}
	fn := f.Func
	f.End, f.Status, f.Timed = max(f.Start, d.clock.nanoseconds(rec.ticks())), status, rec.detail()&exitTimed != 0
	if f.Result = 0; fn.Result.Kind == api.Handle {
		f.Result = d.names.create(result, fn.Result.Object)
	} else if fn.Result.Kind > api.Status {
		limits := &layouts[fn.ID].result
		f.Result = min(result&limits.mask, limits.maxWord)
	}
	if len(rec) > 4 {
		d.outputs(f, rec[4:])
	}
	d.writeCall(r, f)

	if f.Timed {
		d.timed.Put(int64(token), f.Index)
	}
	if rec.detail()&exitTransfer != 0 {
		d.transfers[token] = f.Index
	}
	switch fn.ID {
	case api.ClLinkProgram:
		d.linking--
	case api.ClCreateProgramWithSource:
		d.builds.keep(trace.Object(f.Result), r.text.take())
	case api.ClBuildProgram, api.ClCompileProgram:
		d.buildEnded(f)
	}
	if f.foreign != api.NoObject && f.Status == 0 && !fn.Query && !fn.Retain && !fn.Release && !fn.Pseudo() {
		d.write(&trace.Note{Fidelity: trace.Unreplayable, Text: "no recorded call made the " + f.foreign.String() + " that " + fn.Name +
			" was given: it is from before a fork, or from a function that cltape does not know"})
	}
}

func (d *decoder) outputs(f *frame, spans []uint64) {
	l := &layouts[f.Func.ID]
	for _, i := range l.outputs {
		p, a := &f.Func.Params[i], &f.args[i]
		if spans = span(a, spans); a.Pointer != trace.Read {
			continue
		}
		switch {
		case p.Kind == api.Info:
			for j := range l.withHandles {
				if c := &l.withHandles[j]; c.Value == int64(f.args[l.queryName].Word) {
					d.translate(nil, a.Data, &c.Type)
					break
				}
			}
		case p.Kind == api.Handle && f.Func.Creates:
			for handles := wordsOf(a.Data); len(handles) > 0; handles = handles[1:] {
				handles[0] = d.names.create(handles[0], p.Object)
			}
		default:
			d.translate(nil, a.Data, &p.Type)
		}
	}
}

// object names a handle that is being used, by the call in f if that is not nil.
func (d *decoder) object(f *frame, handle uint64, kind api.ObjectKind) uint64 {
	if handle == 0 {
		return 0
	}
	e := d.names.find(handle)
	if e.made && d.linking == 0 {
		return uint64(e.id)
	}
	// While a link is under way, a program that seems gone is the new one, in the link's callback.
	linked := d.linking > 0 && kind == api.Program
	if e.handle == 0 || linked && e.made && (e.kind != kind || e.refs <= 0) {
		e = d.names.rename(handle, kind)
	}
	if f != nil && !e.made && !linked && kind > api.Device {
		f.foreign = kind
	}
	return uint64(e.id)
}

// candidate returns the object that a kernel argument would name if it were a handle, or 0.
func (d *decoder) candidate(value []byte) uint64 {
	if len(value) != 8 {
		return 0
	}
	if e := d.names.find(wordsOf(value)[0]); e.kind == api.Mem || e.kind == api.Sampler || e.kind == api.Queue {
		return uint64(e.id)
	}
	return 0
}

// translate replaces the handles among elements of a type with Objects.
func (d *decoder) translate(f *frame, data []byte, t *api.Type) {
	words := wordsOf(data)
	switch {
	case t.Kind == api.Handle:
		for i, handle := range words {
			words[i] = d.object(f, handle, t.Object)
		}
	case t.Kind == api.Props:
		for i := 0; i+1 < len(words); i += 2 {
			if value := t.Group.ValueType(words[i]); value.Kind == api.Handle {
				words[i+1] = d.object(f, words[i+1], value.Object)
			}
		}
	case t.Kind == api.ImageDesc && len(words) > api.DescMem:
		words[api.DescType] = uint64(uint32(words[api.DescType])) // the rest of the word is padding
		// Some drivers overlook garbage here when the image's type has no use for it.
		words[api.DescMem] = d.candidate(bytesOf(words[api.DescMem:]))
	}
}
