package replay

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/lookup"
)

// object is what the engine knows of any OpenCL object.
type object struct {
	id       trace.Object // 0 for one of the engine's own
	whole    entity       // that embeds it, if it has an id
	kind     api.ObjectKind
	platform *cl.Platform
	handle   uint64
	// parent outlives it, since a query can bring back a parent that the program has released.
	parent    entity
	refs      int  // the program's
	holds     int  // of children and of the engine
	permanent bool // a root device
}

func (o *object) base() *object { return o }

// entity is the engine's state for an object. Each kind has a type of its own, which embeds object.
type entity interface{ base() *object }

// closer is an entity with work to do before its handle is released.
type closer interface{ close(*engine) error }

// errStillNeeded, from close, keeps the object for good.
var errStillNeeded = errors.New("still needed")

// objects holds the living objects that the trace can name.
type objects struct {
	live lookup.Table[trace.Object, object]
}

func (t *objects) get(id trace.Object) entity {
	if o := t.live.Get(id); o != nil {
		return o.whole
	}
	return nil
}

func (t *objects) add(id trace.Object, whole entity) {
	o := whole.base()
	if o.id, o.whole, o.refs = id, whole, 1; id != 0 {
		t.live.Put(id, o)
	}
}

func (t *objects) remove(o *object) {
	if t.live.Get(o.id) == o {
		t.live.Delete(o.id)
	}
}

// newObject returns the common part of an object that the driver has just made.
func newObject(kind api.ObjectKind, handle uint64, parent entity) object {
	parent.base().holds++
	return object{kind: kind, platform: parent.base().platform, handle: handle, parent: parent}
}

// made is newObject for the result of a call.
func (c *call) made(parent entity) object { return newObject(c.Func.Result.Object, c.result, parent) }

// contextOf returns the context of any object but a device.
func contextOf(o entity) *context {
	for o.base().kind != api.Context {
		o = o.base().parent
	}
	return o.(*context)
}

var releasers = [...]api.ID{api.Device: api.ClReleaseDevice, api.Context: api.ClReleaseContext, api.Queue: api.ClReleaseCommandQueue,
	api.Mem: api.ClReleaseMemObject, api.Sampler: api.ClReleaseSampler, api.Program: api.ClReleaseProgram,
	api.Kernel: api.ClReleaseKernel, api.Event: api.ClReleaseEvent, api.CommandBuffer: api.ClReleaseCommandBufferKHR}

// count follows a retain or a release.
func (e *engine) count(c *call) error {
	found := e.objects.get(c.Args[0].Object())
	if found == nil || !c.Succeeded() {
		return nil
	}
	o := found.base()
	if c.Func.Retain {
		o.refs++
		return nil
	}
	if q, ok := found.(*queue); ok {
		q.flush() // as its release implies
	}
	o.refs = max(o.refs-1, 0)
	return e.collect(found)
}

// letGo ends a hold of the engine's.
func (e *engine) letGo(o entity) error {
	o.base().holds--
	return e.collect(o)
}

// collect releases an object if nothing needs it any more, and then its parents likewise.
func (e *engine) collect(found entity) error {
	o := found.base()
	if o.refs > 0 || o.holds > 0 || o.permanent {
		return nil
	}
	o.holds++ // closing may take and drop holds, which must not release it twice
	e.objects.remove(o)
	var err error
	if c, ok := found.(closer); ok {
		if err = c.close(e); err == errStillNeeded {
			return nil
		}
	}
	if o.kind == api.Event && cl.Behind() {
		o.platform.ReleaseLater(api.ClReleaseEvent, &o.handle)
	} else if o.handle != 0 {
		_ = o.platform.Do(releasers[o.kind], o.handle) // a failure only leaks
		o.handle = 0
	}
	if o.parent != nil {
		err = cmp.Or(err, e.letGo(o.parent))
	}
	return err
}

func (e *engine) releaseAll() (err error) {
	for _, o := range slices.SortedFunc(e.objects.live.Values(), func(a, b *object) int { return cmp.Compare(a.id, b.id) }) {
		o.refs = 0
		err = cmp.Or(err, e.collect(o.whole))
	}
	return err
}
