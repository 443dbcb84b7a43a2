package replay

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/internal/spans"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// mapping is a mapped region. Its memory is nil once it is unmapped.
type mapping struct {
	*transfer        // that made it
	owner     entity // nil for SVM
	ready     *event // the map's, if it may not have ended
	held      *gate  // what holds its unmap back; until then the program may still use it
	// undelivered holds what reads that the program never waited for put in it.
	undelivered spans.Map[bool]
}

func init() {
	handle((*engine).enqueueMap, api.ClEnqueueMapBuffer, api.ClEnqueueMapImage, api.ClEnqueueSVMMap)
	handle((*engine).enqueueUnmap, api.ClEnqueueUnmapMemObject, api.ClEnqueueSVMUnmap)
}

func (e *engine) enqueueMap(c *call) (err error) {
	t := &transfer{call: c.Index, function: c.Func, address: c.Result}
	m := &mapping{transfer: t, owner: c.object("mem")}
	if m.owner != nil {
		t.region, err = c.regionOf("mem", "", "")
	} else {
		t.address = c.Arg("ptr").Word
		t.region, err = e.bindAllocation(c, "ptr")
	}
	if err != nil {
		return err
	}
	// The host's changes to shared memory come in records of their own, mapped or not.
	a := t.allocation
	shared := a != nil && a.view != nil
	if shared && !a.direct {
		return e.skipCommand(c)
	}
	t.mapping, t.host = m, t.shape
	if err := e.expect(c, t); err != nil {
		return err
	}
	ours := c.result
	if m.owner == nil {
		ours = c.word("ptr")
	} else if image := m.owner.(*memory).image; image != nil && c.Func.ID == api.ClEnqueueMapImage {
		var pitches [2]uint64
		for i, name := range []string{"row_pitch", "slice_pitch"} {
			if c.word(name) != 0 {
				pitches[i] = cl.Load(c.word(name))
			}
		}
		t.host = image.shapeOf(triple(c.Arg("region")), pitches[0], pitches[1])
	}
	if ours == 0 {
		return errors.New("the driver mapped the memory at a null pointer")
	}
	t.memory = cl.At(ours, t.host.Span())
	if m.ready = t.event; m.ready != nil {
		m.ready.holds++
	}
	e.host.mappings[t.address], t.mappings = append(e.host.mappings[t.address], m), append(t.mappings, m)
	if !shared && c.Func.ID != api.ClEnqueueMapImage {
		e.host.mapped.Set(t.address, t.address+t.host.Span(), m)
	}
	if shared || c.word("flags")&api.CL_MAP_WRITE_INVALIDATE_REGION != 0 {
		return e.forget(t)
	}
	return nil
}

// endMapping forgets a mapping, whose memory is about to go.
func (e *engine) endMapping(m *mapping) error {
	e.unlistMapping(m)
	return e.closeMapping(m)
}

// unlistMapping hides a mapping from later calls.
func (e *engine) unlistMapping(m *mapping) {
	h, isThis := &e.host, func(other *mapping) bool { return other == m }
	if h.mappings[m.address] = slices.DeleteFunc(h.mappings[m.address], isThis); len(h.mappings[m.address]) == 0 {
		delete(h.mappings, m.address)
	}
	m.storage.mappings = slices.DeleteFunc(m.storage.mappings, isThis)
	h.mapped.Remove(m.address, m.address+m.host.Span(), m)
}

func (e *engine) closeMapping(m *mapping) (err error) {
	if m.memory = nil; m.ready != nil {
		err = e.letGo(m.ready)
	}
	return cmp.Or(err, e.forget(m.transfer))
}

// abandonMappings ends the mappings of an object, or for nil of a whole storage, that the program never unmapped.
func (e *engine) abandonMappings(s *storage, owner entity) (err error) {
	for _, m := range slices.Clone(s.mappings) {
		if owner == nil || m.owner == owner {
			err = cmp.Or(err, e.drain(), e.endMapping(m))
		}
	}
	return err
}

func (e *engine) enqueueUnmap(c *call) error {
	if c.Status != 0 {
		return nil // the pointer that it was refused for has no counterpart here
	}
	var m *mapping
	for _, candidate := range e.host.mappings[c.Arg("ptr").Word] {
		if candidate.owner == c.object("mem") {
			m = candidate
		}
	}
	if m == nil {
		// Drivers take an unmap of SVM that was never mapped.
		if e.allocations.find(c.Arg("ptr").Word) != nil {
			return e.skipCommand(c)
		}
		return errors.New("it unmaps memory that is not mapped")
	}
	var err error
	if len(c.memory) > 0 {
		if m.ready == nil || m.ready.gate.holder() == nil {
			m.written(m.undelivered.Len() == 0)
		}
		err = e.writeThrough(m, c.memory[0].Blob)
	}
	c.set("ptr", cl.Address(m.memory))
	e.unlistMapping(m)
	if err == nil {
		err = e.submit(c)
	}
	if m.held = c.queue().latest; err != nil || m.held.holder() == nil {
		return cmp.Or(err, e.closeMapping(m))
	}
	e.host.unmapping[c.Index] = m
	return nil
}

// closeUnmapped closes the mappings whose unmap nothing holds back any longer.
func (e *engine) closeUnmapped() (err error) {
	for call, m := range e.host.unmapping {
		if m.held.holder() == nil {
			delete(e.host.unmapping, call)
			err = cmp.Or(err, e.closeMapping(m))
		}
	}
	return err
}

// writeThrough stores what a mapping held when the program unmapped it.
func (e *engine) writeThrough(m *mapping, blob trace.Blob) error {
	if m.ready != nil {
		if m.ready.gate.holder() != nil {
			return nil // the program cannot have written through a map that had not begun
		}
		if err := e.wait(m.ready); err != nil {
			return err
		}
	}
	var skip *spans.Map[bool]
	if m.undelivered.Len() > 0 {
		skip = &m.undelivered
	}
	return e.load(m.memory, m.host, blob, m.region, skip)
}
