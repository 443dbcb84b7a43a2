package trace

import (
	"bytes"
	"slices"

	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/lookup"
)

// Info is what a trace has told of an object so far. It stays valid after the object is gone.
type Info struct {
	ID   Object
	Kind api.ObjectKind // NoObject for a platform or root device, which no call creates
	Made *Call          // the call that created it, if any
	// Parent is the program of a kernel, the buffer under a sub-buffer or image, the device that a
	// sub-device is part of, and otherwise the context.
	Parent *Info
	Refs   int // held by the program

	name     string
	children int
	facts    []Fact
}

// Fact returns the latest answer to a query about the object, or nil.
// The device is 0 unless the answer differs by device.
func (o *Info) Fact(name uint32, device Object) []byte {
	if o != nil {
		for _, f := range o.facts {
			if f.Name == name && f.Device == device {
				return f.Value
			}
		}
	}
	return nil
}

// Text returns a fact that is a string.
func (o *Info) Text(name uint32) string { return Text(o.Fact(name, 0)) }

// Number returns a fact that is a number or an object.
func (o *Info) Number(name uint32) uint64 { return Number(o.Fact(name, 0)) }

// Name returns the name of a kernel, device or platform.
func (o *Info) Name() string {
	if o == nil || o.name == "" {
		return "(unknown)"
	}
	return o.name
}

// Device returns the device of a queue.
func (o *Info) Device() Object {
	if o == nil || o.Made == nil {
		return 0
	}
	return o.Made.Arg("device").Object()
}

// QueueFlags returns the property bits with which the program asked for a queue.
func (o *Info) QueueFlags() uint64 {
	if o == nil || o.Made == nil {
		return 0
	}
	properties := o.Made.Arg("properties")
	return properties.Word | properties.Property(api.CL_QUEUE_PROPERTIES)
}

// OutOfOrder reports whether a queue may run its commands in any order.
func (o *Info) OutOfOrder() bool {
	return o.QueueFlags()&api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0
}

// Objects follows the objects of a trace other than events, and forgets those that are gone, so that
// its size follows the program's. The zero value is ready.
type Objects struct{ live lookup.Table[Object, Info] }

// Get returns what is known of an object, or nil if it is unknown or gone.
func (t *Objects) Get(id Object) *Info { return t.live.Get(id) }

// All visits the objects that are not gone, in no order.
func (t *Objects) All(yield func(*Info) bool) { t.live.Values()(yield) }

// QueueOf returns the queue that a call acts on.
func (t *Objects) QueueOf(c *Call) Object {
	if c.Func.Command != api.Batch {
		return c.ObjectAt(c.Func.Queue)
	}
	// A command buffer runs on the queues that it was made for, unless the call names others.
	id := c.Arg("queues").Object()
	if buffer := t.Get(c.Arg("command_buffer").Object()); id == 0 && buffer != nil && buffer.Made != nil {
		return buffer.Made.Arg("queues").Object()
	}
	return id
}

// Add applies a record of any kind.
func (t *Objects) Add(r Record) {
	switch r := r.(type) {
	case *Call:
		t.AddCall(r)
	case *Fact:
		t.addFact(r)
	}
}

// AddCall is Add for a call.
func (t *Objects) AddCall(c *Call) {
	if f := c.Func; f.Creates && f.Event < 0 {
		t.create(c)
	} else if (f.Retain || f.Release) && f.Params[0].Object != api.Event && c.Succeeded() {
		t.count(c)
	}
}

// Created visits the objects that a call made, events included.
func Created(c *Call) func(yield func(Object, api.ObjectKind) bool) {
	return func(yield func(Object, api.ObjectKind) bool) {
		f := c.Func
		// A failed link may still return a program.
		if !f.Creates || f.Result.Kind == api.Handle && c.Result != 0 && !yield(Object(c.Result), f.Result.Object) {
			return
		}
		for i := range f.Params {
			if p := &f.Params[i]; p.Out && p.Kind == api.Handle {
				for j := range c.Args[i].Len() {
					if id := Object(c.Args[i].At(j)); id != 0 && !yield(id, p.Object) {
						return
					}
				}
			}
		}
	}
}

func (t *Objects) create(c *Call) {
	if c.Func.Result.Object == api.Event {
		return
	}
	var made *Call
	for id, kind := range Created(c) {
		if made == nil {
			made = c.Clone()
		}
		o := t.know(id)
		o.Kind, o.Made, o.Refs = kind, made, o.Refs+1
		if kind == api.Kernel && c.Func.ID == api.ClCreateKernel {
			o.name = c.Arg("name").Text()
		}
		if parent := t.parent(c); o.Parent == nil && parent != nil && parent.ID < id {
			o.Parent = parent
			parent.children++
		}
	}
}

func (t *Objects) parent(c *Call) *Info {
	if under := Object(c.Arg("desc").At(api.DescMem)); under != 0 {
		return t.Get(under)
	}
	if c.Func.Params[0].Kind != api.Handle {
		return nil
	}
	parent := t.Get(c.Args[0].Object())
	if c.Func.ID == api.ClCloneKernel && parent != nil {
		return parent.Parent
	}
	return parent
}

func (t *Objects) know(id Object) *Info {
	o := t.Get(id)
	if o == nil {
		o = &Info{ID: id}
		t.live.Put(id, o)
	}
	return o
}

func (t *Objects) count(c *Call) {
	o := t.Get(c.Args[0].Object())
	if o == nil || o.Made == nil {
		return
	}
	if c.Func.Retain {
		o.Refs++
		return
	}
	// An object lives on through its children, whose queries can bring it back.
	for o.Refs--; o != nil && o.Made != nil && o.Refs <= 0 && o.children == 0; o = o.Parent {
		t.live.Delete(o.ID)
		if o.Parent != nil {
			o.Parent.children--
		}
	}
}

// maxFacts bounds the work per fact. A kernel has a few for each device.
const maxFacts = 256

func (t *Objects) addFact(f *Fact) {
	o := t.know(f.Object)
	if f.Name == api.CL_KERNEL_FUNCTION_NAME || f.Name == api.CL_DEVICE_NAME || f.Name == api.CL_PLATFORM_NAME {
		o.name = Text(f.Value)
	}
	o.facts = slices.DeleteFunc(o.facts, func(old Fact) bool { return old.Name == f.Name && old.Device == f.Device })
	if len(o.facts) < maxFacts {
		o.facts = append(o.facts, Fact{f.Object, f.Device, f.Name, bytes.Clone(f.Value)})
	}
}
