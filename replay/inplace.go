package replay

import (
	"cmp"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace/api"
)

// A staged write copies its bytes twice: out of the trace, and into the buffer. A CPU's buffers lie in the host's
// memory, so there a large write is unpacked straight into a mapping. That is done only on the recorded driver:
// on another, a fault of clEnqueueWriteBuffer must show. So that one shows here too, the first write of each size
// is made as it was.

// writesInPlace reports whether the target is one on which large writes are made through a mapping.
func (e *engine) writesInPlace(d *device) bool {
	return e.target.sameDriver && d.Type == "cpu" && d.version >= "1.2" && !e.job.recording() && e.job.Racing == nil &&
		d.number(api.CL_DEVICE_HOST_UNIFIED_MEMORY) != 0
}

// canWriteInPlace reports whether a transfer is such a write. It must be one that the program waited for, with a
// source that is needed only now and that no command under way has a part in.
func (e *engine) canWriteInPlace(c *call, t *transfer) bool {
	size := t.shape.Size()
	if size < worthFetching || c.Func.ID != api.ClEnqueueWriteBuffer || !c.Succeeded() || !c.Blocks() || len(c.memory) != 1 {
		return false
	}
	if !e.writtenSizes[size] {
		e.writtenSizes[size] = true
		return false
	}
	_, resent := e.plan.lastInputs[c.Index]
	source := c.memory[0].Blob
	return !resent && e.unset == 0 && e.allocations.version == 0 && len(e.host.transfers) == 0 && len(t.mappings) == 0 &&
		source.Size() == size && e.plan.uploads.lastUse[hintOf(source)] <= c.Index && e.staging.find(source, t.shape) < 0 &&
		e.writesInPlace(c.queue().device.root)
}

// writeInPlace makes a write that canWriteInPlace. It declines if the driver does not map the buffer.
func (e *engine) writeInPlace(c *call, t *transfer) (made bool, err error) {
	q, size := c.queue(), t.shape.Size()
	e.flushOthers(q)
	mapped, err := c.platform.Make(api.ClEnqueueMapBuffer, q.handle, c.word("mem"), 1, api.CL_MAP_WRITE_INVALIDATE_REGION,
		c.word("offset"), size, c.word("num_events"), c.word("wait_list"))
	if err != nil || mapped == 0 {
		return false, nil
	}
	err = e.file.ReadBlob(c.memory[0].Blob, cl.At(mapped, size))
	c.become(api.ClEnqueueUnmapMemObject)
	c.set("ptr", mapped)
	t.written(true)
	e.touch(t.storage, q)
	return true, cmp.Or(err, e.submit(c))
}
