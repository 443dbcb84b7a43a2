package replay

import (
	"errors"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// deviceObject is a recorded device or sub-device. Several may have one handle.
type deviceObject struct {
	object
	root *device
}

type context struct {
	object
	device  *device  // the first
	devices []uint64 // handles, without repeats
	// The engine's own queues, made when first needed. The calls on quiet stay out of a recording.
	side, quiet uint64
}

func init() {
	handle((*engine).createSubDevices, api.ClCreateSubDevices, api.ClCreateSubDevicesEXT)
	handle((*engine).createContext, api.ClCreateContext, api.ClCreateContextFromType)
	handle((*engine).createSampler, api.ClCreateSampler, api.ClCreateSamplerWithProperties)
}

func (e *engine) createSubDevices(c *call) error {
	parent, ids := c.objects[0].(*deviceObject), c.Arg("devices").Words()
	if len(ids) == 0 {
		return nil // it only asked how many there would be
	}
	if uint64(len(ids)) > c.word("num_entries") {
		return errMalformed
	}
	handles := make([]uint64, len(ids))
	if e.target.same && c.try() == 0 {
		handles = trace.Arg{Data: cl.At(c.word("devices"), 8*uint64(len(ids)))}.Words()
	}
	for i, id := range ids {
		d := &deviceObject{newObject(api.Device, handles[i], parent), parent.root}
		if d.handle == 0 {
			e.adapt("sub-devices are replaced by the whole device")
			d.handle, d.permanent = parent.handle, true
		}
		e.objects.add(trace.Object(id), d)
	}
	return nil
}

// deviceHandles returns the devices that stand for recorded ones, without repeats, and the position in
// ids of the first that each stands for.
func (e *engine) deviceHandles(ids []uint64) (handles []uint64, positions []int) {
	for i, id := range ids {
		if d, ok := e.objects.get(trace.Object(id)).(*deviceObject); ok && !slices.Contains(handles, d.handle) {
			handles, positions = append(handles, d.handle), append(positions, i)
		}
	}
	return handles, positions
}

// setDevices replaces a call's list of devices by one without repeats.
func (c *call) setDevices(handles []uint64) {
	c.set("num_devices", uint64(len(handles)))
	c.set("devices", cl.List(handles...))
}

func (e *engine) createContext(c *call) error {
	if c.Status != 0 {
		return nil // its properties are not passed on, and may be why
	}
	ids := e.plan.contextDevices[trace.Object(c.Result)]
	if ids == nil {
		ids = c.Arg("devices").Words()
	}
	handles, positions := e.deviceHandles(ids)
	if handles == nil {
		if e.plan.damage != nil && c.Index == e.plan.calls-1 {
			return nil
		}
		return errors.New("the trace does not say which devices the context has")
	}
	first := e.objects.get(trace.Object(ids[positions[0]])).(*deviceObject)
	c.become(api.ClCreateContext)
	c.platform = first.platform
	c.setDevices(handles)
	// Other properties name callbacks or a graphics API's objects, which are gone.
	c.set("properties", cl.List(api.CL_CONTEXT_PLATFORM, c.platform.Handle))
	if err := e.invoke(c); err != nil {
		return err
	}
	for _, id := range ids {
		if d := e.objects.get(trace.Object(id)); d != nil {
			d.base().holds++ // a sub-device stays for good, since contexts have no single parent
		}
	}
	e.objects.add(trace.Object(c.Result), &context{object: object{kind: api.Context, platform: c.platform, handle: c.result},
		device: first.root, devices: handles})
	return nil
}

// ownQueue returns x.side or x.quiet. It is 0 if the driver refuses, and then so do the calls on it.
func (x *context) ownQueue(queue *uint64) uint64 {
	if *queue == 0 {
		*queue, _ = x.platform.Make(api.ClCreateCommandQueue, x.handle, x.devices[0])
	}
	return *queue
}

func (x *context) close(*engine) error {
	if x.side != 0 {
		_ = x.platform.Do(api.ClReleaseCommandQueue, x.side)
	}
	if x.quiet != 0 {
		cl.Unrecorded(func() { _ = x.platform.Do(api.ClReleaseCommandQueue, x.quiet) })
	}
	return nil
}

type sampler struct{ object }

func (e *engine) createSampler(c *call) error {
	if x := c.objects[0].(*context); c.fn.ID == api.ClCreateSamplerWithProperties && !e.target.same {
		settings := map[uint64]uint64{api.CL_SAMPLER_NORMALIZED_COORDS: 1, api.CL_SAMPLER_ADDRESSING_MODE: api.CL_ADDRESS_CLAMP,
			api.CL_SAMPLER_FILTER_MODE: api.CL_FILTER_NEAREST}
		for list, i := c.Arg("properties"), 0; list.At(i) != 0; i += 2 {
			settings[list.At(i)] = list.At(i + 1)
		}
		if len(settings) == 3 || !x.device.offers(c.fn) {
			c.become(api.ClCreateSampler)
			c.set("normalized_coords", settings[api.CL_SAMPLER_NORMALIZED_COORDS])
			c.set("addressing_mode", settings[api.CL_SAMPLER_ADDRESSING_MODE])
			c.set("filter_mode", settings[api.CL_SAMPLER_FILTER_MODE])
		}
	}
	err := e.invoke(c)
	if err == nil {
		e.objects.add(trace.Object(c.Result), &sampler{c.made(c.objects[0])})
	}
	return err
}
