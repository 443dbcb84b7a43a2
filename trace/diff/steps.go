package diff

import (
	"encoding/binary"
	"strconv"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/zeebo/xxh3"
)

// step is a call that makes something or gives a device work, reduced to what two runs share.
type step struct {
	call int64 // or none, after the last
	fn   *api.Func
	hash uint64
}

// field is a part of a step.
type field struct {
	name     string
	hash     uint64 // of the step up to its end
	argument *trace.KernelArg
}

// steps yields the steps of a trace.
type steps struct {
	walk
	contents
	launchesOnly bool
	compareSent  bool // both traces hold what was sent
	identities   map[trace.Object]uint64
	created      [api.Semaphore + 1]uint64
	// The hash of the memory that has come ahead of a call.
	sentBy int64
	sent   uint64
	text   []byte // the current step

	// The record and the fields of the step with the wanted call, once it is reached.
	wanted int64
	record *trace.Call
	fields []field
}

func newSteps(file *trace.File, anyOrder, launchesOnly, hasData bool) *steps {
	return &steps{walk: newWalk(file, anyOrder), contents: contents{file: file}, launchesOnly: launchesOnly, compareSent: hasData && !launchesOnly,
		identities: map[trace.Object]uint64{}, sentBy: none, wanted: none}
}

func (t *steps) next() step {
	for {
		switch r := t.walk.next().(type) {
		case nil:
			return step{call: none}
		case *trace.Call:
			if t.identify(r); t.counts(r) {
				t.sawThread(r)
				return step{r.Index, r.Func, t.reduce(r)}
			}
		case *trace.Memory:
			if r.Role == trace.Input && t.compareSent || r.Role == trace.Element && !t.launchesOnly {
				t.addSent(r.Call, r.Blob)
			}
		}
	}
}

// hasThreads reads the rest of the trace to tell whether its steps come from several threads.
func (t *steps) hasThreads() bool {
	for r := t.walk.next(); r != nil && !t.threaded; r = t.walk.next() {
		if c, ok := r.(*trace.Call); ok && t.counts(c) {
			t.sawThread(c)
		}
	}
	return t.threaded
}

func (t *steps) addSent(call int64, blob trace.Blob) {
	if call != t.sentBy {
		t.sentBy, t.sent = call, 0
	}
	t.sent = t.sent*31 + t.hash(blob, t.space)
}

// counts reports whether a call is a step. How often a program asks, waits or counts references is a
// matter of timing and of garbage collection.
func (t *steps) counts(c *trace.Call) bool {
	switch f := c.Func; {
	case t.launchesOnly:
		return f.Command == api.Launch
	case f.Query || f.Pseudo():
		return false
	case c.Status != 0:
		return true
	case f.Command != api.NoCommand:
		return f.Command != api.Sync && f.ID != api.ClEnqueueSVMFree
	default:
		records := !f.Retain && !f.Release && len(f.Params) > 0 && f.Params[0].Object == api.CommandBuffer
		return records || f.Creates && f.Result.Object != api.Event || trace.Allocates(f) ||
			f.ID == api.ClBuildProgram || f.ID == api.ClCompileProgram || f.ID == api.ClSetProgramSpecializationConstant
	}
}

// identify gives new objects the names by which the other trace knows them too.
func (t *steps) identify(c *trace.Call) {
	if f := c.Func; f.Release && f.Params[0].Object != api.Event && t.objects.Get(c.Args[0].Object()) == nil {
		delete(t.identities, c.Args[0].Object())
	} else if f.Creates && f.Event < 0 && f.Result.Object != api.Event {
		for id, kind := range trace.Created(c) {
			if t.created[kind]++; t.anyOrder {
				t.identities[id] = c.Arg("size").Word
			} else {
				t.identities[id] = t.created[kind]
			}
		}
	}
}

func (t *steps) word(v uint64) { t.text = binary.LittleEndian.AppendUint64(t.text, v) }

func (t *steps) endField(name string, argument *trace.KernelArg) {
	if t.record != nil {
		t.fields = append(t.fields, field{name, xxh3.Hash(t.text), argument})
	}
}

func (t *steps) reduce(c *trace.Call) uint64 {
	if c.Index == t.wanted {
		t.record = c.Clone()
	}
	f := c.Func
	t.text = append(t.text[:0], f.Name...)
	t.endField("function", nil)
	// Binaries hold dates and temporary names.
	binaries := f.ID == api.ClCreateProgramWithBinary
	for i := range f.Params {
		p := &f.Params[i]
		if p.Out || i == f.WaitList || i == f.WaitList-1 || binaries && p.Kind == api.U64 {
			continue
		}
		t.value(&c.Args[i], p)
		t.endField(p.Name, nil)
	}
	if f.Kernel >= 0 && c.Status == 0 {
		args := t.arguments.Get(c.Args[f.Kernel].Object()).Args
		for i := range args {
			if t.argument(&args[i]); t.record != nil {
				t.endField("argument "+strconv.Itoa(int(args[i].Index)), &args[i])
			}
		}
	}
	if t.sentBy == c.Index && !binaries {
		t.word(t.sent)
		t.endField("contents", nil)
	}
	t.word(uint64(c.Status))
	t.endField("status", nil)
	return xxh3.Hash(t.text)
}

func (t *steps) value(a *trace.Arg, p *api.Param) {
	switch {
	case p.Object == api.Kernel:
		t.text = append(t.text, t.objects.Get(a.Object()).Name()...)
	case p.Kind == api.Handle:
		t.word(t.identities[a.Object()])
		for i := 1; i < a.Len(); i++ {
			t.word(t.identities[trace.Object(a.At(i))])
		}
	case p.Kind == api.Address && t.space.find(a.Word) == nil:
		t.word(min(a.Word, 1))
	case p.Kind == api.Address:
		t.word(t.space.portable(a.Word))
	case p.Kind == api.Props && p.Group != nil:
		for i := 0; i+1 < a.Len(); i += 2 {
			if t.word(a.At(i)); p.Group.ValueType(a.At(i)).Kind != api.Handle {
				t.word(a.At(i + 1))
			}
		}
	case p.Kind == api.ImageDesc:
		for i := range api.DescMem {
			t.word(a.At(i))
		}
	case p.Kind == api.Argument:
		t.argument(&trace.KernelArg{Arg: *a})
	default:
		t.word(a.Word + uint64(len(a.Data)))
		t.text = append(t.text, a.Data...)
	}
}

func (t *steps) argument(a *trace.KernelArg) {
	if t.word(a.Size); a.Word != 0 {
		t.word(t.identities[trace.Object(a.Word)])
		return
	}
	for at := 0; at < len(a.Data); at += wordSize {
		t.word(t.space.portable(trace.Number(a.Data[at:])))
	}
}
