package replay

import (
	"fmt"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// resizing is a change of a kernel's work-group size.
type resizing struct {
	Kernel, Text string
	Record       int64 // of its first launch
}

// mayResize reports whether a launch has a work-group size that the device may refuse.
func (e *engine) mayResize(c *call) bool {
	return c.fn.ID != api.ClEnqueueTask && c.words[launchLocal] != 0 && c.words[launchGlobal] != 0 && c.Status == 0 && !e.faithful()
}

// tryLaunch launches a kernel with the recorded work-group size, or with one that the device takes.
func (e *engine) tryLaunch(c *call, k *kernel) (status int32, err error) {
	if !e.mayResize(c) {
		return c.try(), nil
	}
	d, s, size := c.queue().device, k.signature, 8*c.words[launchDims]
	asked := trace.Arg{Data: cl.At(c.words[launchLocal], size)}
	refused := func() bool {
		status = c.try()
		return status == api.CL_INVALID_WORK_GROUP_SIZE || status == api.CL_INVALID_WORK_ITEM_SIZE || status == api.CL_OUT_OF_RESOURCES
	}
	// Some drivers check nothing, and some take more for a kernel than they say they do.
	if withinLimits(asked, d.root) && !refused() {
		return status, nil
	}
	var local []uint64
	for _, limit := range []uint64{d.root.groupSize, k.platform.Number(api.ClGetKernelWorkGroupInfo, k.handle, d.handle, api.CL_KERNEL_WORK_GROUP_SIZE)} {
		local = fitGroup(trace.Arg{Data: cl.At(c.words[launchGlobal], size)}.Words(), asked.Words(), d.root.itemSizes, max(limit, 1))
		if c.words[launchLocal] = cl.List(local...); !refused() {
			break
		}
	}
	if status == api.CL_INVALID_WORK_GROUP_SIZE {
		return 0, fmt.Errorf("%s takes neither the work-group size %s of kernel %s nor a smaller one", d.root, sizeText(asked.Words()), s.name)
	}
	if slices.Equal(local, asked.Words()) {
		return status, nil
	}
	if status == 0 && !slices.ContainsFunc(e.report.Resized, func(r resizing) bool { return r.Kernel == s.name }) {
		text := fmt.Sprintf("kernel %s runs in work-groups of %s instead of %s", s.name, sizeText(local), sizeText(asked.Words()))
		e.report.Resized = append(e.report.Resized, resizing{s.name, text, e.record})
		e.adapt("%s", text)
	}
	return status, nil
}

func withinLimits(local trace.Arg, d *device) bool {
	total := uint64(1)
	for i := range min(local.Len(), len(d.itemSizes)) {
		if total *= local.At(i); local.At(i) > d.itemSizes[i] {
			return false
		}
	}
	return total <= d.groupSize
}

// fitGroup shrinks a work-group until it divides the global size and is within the limits.
func fitGroup(global, local, itemSizes []uint64, limit uint64) []uint64 {
	shrink := func(i int, most uint64) {
		for local[i] = max(most, 1); global[i]%local[i] != 0; {
			local[i]--
		}
	}
	const anyDevice = 1 << 16
	for i := range local {
		if local[i] = min(local[i], anyDevice); i < len(itemSizes) {
			local[i] = min(local[i], itemSizes[i])
		}
		shrink(i, local[i])
	}
	for {
		total := 1.0
		for _, n := range local {
			total *= float64(n)
		}
		if total <= float64(limit) {
			return local
		}
		largest := slices.Index(local, slices.Max(local))
		shrink(largest, max(local[largest]/2, uint64(float64(local[largest]*limit)/total)))
	}
}

func sizeText(size []uint64) (text string) {
	for i, n := range size {
		if i > 0 {
			text += "x"
		}
		text += fmt.Sprint(n)
	}
	return text
}
