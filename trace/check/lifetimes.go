package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
)

// release is the call that gave up the program's last reference to an object.
type release struct {
	id   trace.Object
	call int64
}

// graveyard remembers an object's release until that of a much later object takes its place.
type graveyard [1 << 16]release

func (g *graveyard) slot(id trace.Object) *release { return &g[id%trace.Object(len(g))] }

// maxFreed is how many freed allocations are remembered.
const maxFreed = 64

type lifetimes struct {
	// Events have their own, or they would soon push out everything else.
	released, releasedEvents *graveyard
	allocated                map[int64]*trace.Call // the calls behind the live allocations
	freed                    []trace.Allocation    // with the call that freed each
}

func newLifetimes() lifetimes {
	return lifetimes{released: new(graveyard), releasedEvents: new(graveyard), allocated: map[int64]*trace.Call{}}
}

func (t *lifetimes) grave(id trace.Object, kind api.ObjectKind) *release {
	if kind == api.Event {
		return t.releasedEvents.slot(id)
	}
	return t.released.slot(id)
}

// revive notes that the driver has handed an object to the program again, and so still has it.
func (t *lifetimes) revive(id trace.Object, kind api.ObjectKind) {
	if grave := t.grave(id, kind); grave.id == id {
		*grave = release{}
	}
}

// handleParam is what checkHandles needs of an api.Param, which is too large to visit for every call.
type handleParam struct {
	position   uint8
	object     api.ObjectKind
	isArgument bool // of a kernel
}

// handleParams lists, for each function, the parameters through which the program passes handles.
var handleParams = func() [][]handleParam {
	all := make([][]handleParam, len(api.Funcs))
	for id, f := range api.Funcs {
		for i, p := range f.Params {
			if !p.Out && (p.Kind == api.Handle || p.Kind == api.Argument) && !f.Pseudo() {
				all[id] = append(all[id], handleParam{uint8(i), p.Object, p.Kind == api.Argument})
			}
		}
	}
	return all
}()

// checkHandles looks at a call's entry, since one that is given a released object may never return.
func (k *checker) checkHandles(c *trace.Call) {
	for _, p := range handleParams[c.Func.ID] {
		a := &c.Args[p.position]
		if id := trace.Object(a.Word); id != 0 {
			// A USM pointer may be passed as plain bytes, and lie where an object once did.
			if grave := k.grave(id, p.object); grave.id == id && (!p.isArgument || k.allocations.Find(a.At(0)) == nil) {
				k.usedAfterRelease(c, grave, p.object)
			}
		} else if !p.isArgument {
			for word := range c.WordsAt(int(p.position)) {
				if id := trace.Object(word); id != 0 && k.grave(id, p.object).id == id {
					k.usedAfterRelease(c, k.grave(id, p.object), p.object)
				}
			}
		}
	}
}

func (k *checker) usedAfterRelease(c *trace.Call, grave *release, kind api.ObjectKind) {
	const later = "release it after its last use"
	level, hint := Error, later
	if k.objects.Get(grave.id) != nil {
		level, hint = Warning, "only the objects made from it keep it alive; "+later
	}
	f, first := k.noteCall(group{rule: UseAfterRelease, level: level, variant: int64(kind)}, c)
	if !first {
		return
	}
	o := k.originOf(c)
	f.Related, f.Hint = grave.call, hint
	f.Message = fmt.Sprintf("%v was given %s, which call %d had released", o, objectName(cmp.Or(kind, api.Mem), grave.id), grave.call)
	if c.Func.Release {
		f.Hint = "it was released more often than it was made and retained"
	}
}

// checkStaleArgument looks at an argument of a launch that names no live memory.
func (k *checker) checkStaleArgument(c *trace.Call, a *trace.KernelArg) {
	var name string
	var by int64
	if id := trace.Object(a.Word); id != 0 {
		grave := k.released.slot(id)
		if grave.id != id || grave.call < a.Call {
			return
		}
		name, by = objectName(api.Mem, id), grave.call
	} else if i := slices.IndexFunc(k.freed, func(old trace.Allocation) bool { return a.At(0)-old.Address < old.Size }); i >= 0 {
		name, by = fmt.Sprintf("the allocation at %#x", k.freed[i].Address), k.freed[i].Call
	} else {
		return
	}
	if f, first := k.noteCall(group{rule: UseAfterRelease, level: Error, subject: "argument", variant: int64(a.Index)}, c); first {
		o := k.originOf(c)
		f.Message = fmt.Sprintf("%v has %s as argument %d, which call %d had released", o, name, a.Index, by)
		f.Related, f.Hint = by, "a kernel holds no reference to its arguments; release them after the last enqueue"
	}
}

// followObjects applies a successful call that is neither a command nor about an event.
func (k *checker) followObjects(c *trace.Call) {
	f := c.Func
	if f.Query {
		k.reviveAnswer(c)
		return
	}
	if !f.Retain && !f.Release {
		k.objects.AddCall(c)
		return
	}
	o := k.objects.Get(c.ObjectAt(0))
	if k.objects.AddCall(c); o == nil || o.Made == nil {
		return
	}
	if o.Refs > 0 {
		k.revive(o.ID, o.Kind)
	} else if o.Refs == 0 {
		*k.released.slot(o.ID) = release{o.ID, c.Index}
		k.memory.views.Delete(o.ID)
		k.signatures.Forget(o.ID)
		k.order.queues.Delete(o.ID)
	}
}

func (k *checker) reviveAnswer(c *trace.Call) {
	name := c.Func.Param("param_name")
	if name < 0 || c.Func.Params[name].Group == nil {
		return
	}
	if t := c.Func.Params[name].Group.ValueType(c.Args[name].Word); t.Kind == api.Handle {
		k.revive(c.Arg("param_value").Object(), t.Object)
	}
}

func (k *checker) followAllocations(c *trace.Call) {
	for _, address := range trace.Frees(c) {
		if a := k.allocations.Find(address); a != nil && a.Address == address && c.Phase != trace.Resumed {
			k.freed = slices.Insert(k.freed[:min(len(k.freed), maxFreed-1)], 0, trace.Allocation{Address: address, Size: a.Size, Call: c.Index})
			delete(k.allocated, a.Call)
			delete(k.memory.allocations, a)
		}
	}
	if a := k.allocations.Add(c); a != nil {
		k.allocated[a.Call] = c.Clone()
	}
}

func (k *checker) reportLeaks() {
	k.leakEvents()
	for _, o := range slices.SortedFunc(k.objects.All, func(a, b *trace.Info) int { return cmp.Compare(a.ID, b.ID) }) {
		if o.Made == nil || o.Refs <= 0 {
			continue
		}
		name := objectName(o.Kind, o.ID)
		if o.Kind == api.Kernel {
			name += " (" + timeline.Demangle(o.Name()) + ")"
		}
		k.leak(o.Made, name+" was never released")
	}
	for _, call := range slices.Sorted(maps.Keys(k.allocated)) {
		k.leak(k.allocated[call], fmt.Sprintf("the allocation at %#x was never freed", k.allocated[call].Result))
	}
}

func (k *checker) leak(made *trace.Call, what string) {
	f, first := k.noteCall(group{rule: Leak, level: Warning}, made)
	if f.Bytes += made.Arg("size").Word; first {
		f.Message = what + "; " + made.Func.Name + " made it"
	}
}
