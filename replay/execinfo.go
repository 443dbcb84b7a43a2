package replay

import (
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

func init() { handle((*engine).onExecInfo, api.ClSetKernelExecInfo) }

func (e *engine) onExecInfo(c *call) error {
	k, name := c.kernel(), c.word("param_name")
	if _, known := execInfos[name]; !known {
		if !e.target.sameVendor {
			e.adapt("the kernel setting %#x is dropped", name)
			return nil
		}
		return e.invoke(c)
	}
	words := c.Arg("param_value").Words()
	if !execInfos[name] {
		words = []uint64{trace.Number(c.Arg("param_value").Data)}
	}
	// A runtime that sets a flag at each launch overlooks its failure, and relies on what the driver does anyway.
	if old, set := k.execInfo[name]; c.Status != 0 && execInfos[name] || set && !execInfos[name] && slices.Equal(old, words) {
		return nil
	}
	if k.execInfo == nil {
		k.execInfo = map[uint64][]uint64{}
	}
	k.execInfo[name], k.listed = words, 0
	e.setExecInfo(k, name)
	return nil
}

// execInfos holds the settings that say what a kernel can reach: true for a list of pointers, false for a flag.
var execInfos = map[uint64]bool{api.CL_KERNEL_EXEC_INFO_SVM_PTRS: true, api.CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL: true,
	api.CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL: false, api.CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL: false,
	api.CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL: false, api.CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM: false}

// setExecInfo passes a setting on. Where it fails, a kernel that needed it gives a wrong result, which is found.
func (e *engine) setExecInfo(k *kernel, name uint64) {
	var ours []uint64
	for _, word := range k.execInfo[name] {
		if !execInfos[name] {
			ours = append(ours, word)
		} else if address, a := e.allocations.pointer(word); a != nil {
			ours = append(ours, address)
		}
	}
	size := 8 * uint64(len(ours))
	if !execInfos[name] {
		size = 4
	}
	d := contextOf(k).device
	isUSM := name != api.CL_KERNEL_EXEC_INFO_SVM_PTRS && name != api.CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
	if size > 0 && d.version >= "2.0" && !(isUSM && e.usmOnSVM(d)) {
		_ = k.platform.Do(api.ClSetKernelExecInfo, k.handle, name, size, cl.List(ours...))
	}
}
