package check

import (
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/signature"
)

// operand is the positions of the parameters that describe one side of a transfer, or -1.
type operand struct {
	effect                        signature.Effect
	mem, address                  int
	offset, size                  int
	origin, region                int
	rowPitch, slicePitch, partner int
}

// operands lists the memory that each function's command touches. The API description names the
// parameters of all transfers alike.
var operands = func() [][]operand {
	all := make([][]operand, len(api.Funcs))
	for id, f := range api.Funcs {
		side := func(e signature.Effect, mem, address, prefix, partner string) {
			p := operand{e, f.Param(mem), f.Param(address), f.Param(prefix + "offset"), f.Param("size"),
				f.Param(prefix + "origin"), f.Param("region"), -1, -1, f.Param(partner)}
			if prefix == "" {
				prefix = "buffer_"
			}
			if p.rowPitch, p.slicePitch = f.Param(prefix+"row_pitch"), f.Param(prefix+"slice_pitch"); p.rowPitch >= 0 {
				p.origin = f.Param(prefix + "origin")
			}
			all[id] = append(all[id], p)
		}
		switch f.Command {
		case api.Read, api.Map:
			side(signature.Reads, "mem", "ptr", "", "")
		case api.Write, api.Fill, api.Unmap:
			side(signature.Writes, "mem", "ptr", "", "")
		case api.Copy:
			side(signature.Reads, "src", "src_ptr", "src_", "dst")
			side(signature.Writes, "dst", "dst_ptr", "dst_", "src")
		}
	}
	return all
}()

// locate returns the memory on one side of a transfer. The storage is nil if it is the host's.
func (k *checker) locate(c *trace.Call, p *operand) (*storage, region) {
	if p.mem < 0 {
		address := c.At(p.address).Word
		return k.storageAt(address), span(address, c.At(p.size).Word)
	}
	v, size := k.viewOf(c.ObjectAt(p.mem)), c.At(p.region)
	switch {
	case v == nil:
		return nil, region{}
	case p.rowPitch >= 0:
		return v.storage, box(v.offset, c.At(p.origin), size, c.Args[p.rowPitch].Word, c.Args[p.slicePitch].Word)
	case p.origin >= 0:
		return v.storage, box(0, c.At(p.origin), size, imageRowPitch, imageSlicePitch)
	case p.region >= 0:
		pixel := k.objects.Get(c.At(p.partner).Object()).Number(api.CL_IMAGE_ELEMENT_SIZE)
		return v.storage, span(v.offset+c.At(p.offset).Word, size.At(0)*size.At(1)*size.At(2)*pixel)
	}
	return v.storage, span(v.offset+c.At(p.offset).Word, c.At(p.size).Word)
}

// transfer notes what a command other than a launch does to memory. It returns the finding that the
// command is a repeated upload, if it is one.
func (k *checker) transfer(c *trace.Call, o *origin, at *stamp) (repeated *Finding) {
	if kind := c.Func.Command; kind == api.Batch || kind == api.Other {
		k.uploads.epoch++
	}
	k.uploads.expect(c)
	var a access
	a.setCommand(o, at)
	for i := range operands[c.Func.ID] {
		p := &operands[c.Func.ID][i]
		var s *storage
		if s, a.region = k.locate(c, p); s == nil {
			continue
		}
		switch a.effect = p.effect; {
		case c.Func.Command == api.Map && c.Arg("flags").Word&^api.CL_MAP_READ != 0:
			if a.effect = signature.Writes; len(k.memory.mappings) < maxMappings {
				k.memory.mappings[mappingKey{s, c.Result | c.Arg("ptr").Word}] = a.region
			}
		case c.Func.Command == api.Unmap:
			key := mappingKey{s, c.Args[p.address].Word}
			a.region = k.memory.mappings[key]
			delete(k.memory.mappings, key)
		case p.effect == signature.Writes:
			repeated = k.checkUpload(c, s, &a.region)
		}
		k.touch(s, &a, at.after, c)
		if p.effect == signature.Writes && c.Func.Command != api.Unmap {
			k.rememberUpload(c, s, &a.region)
		}
	}
	return repeated
}
