package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// needs is what a trace's successful calls ask of a device.
type needs struct {
	functions       []bool // by api.ID
	formats         map[imageKind]bool
	largest         uint64 // allocation
	origins         uint64 // of all sub-buffers, or-ed together
	deviceQueues    bool
	binaries        bool        // whose source is unknown
	units           []builtUnit // the first that differ from each other
	widest, tallest uint64      // of the 2D images
}

type imageKind struct{ imageType, format uint64 }

func newNeeds() needs {
	return needs{functions: make([]bool, len(api.Funcs)), formats: map[imageKind]bool{}}
}

func (n *needs) add(c *trace.Call, programs *trace.Programs) {
	f := c.Func
	n.functions[f.ID] = true
	switch {
	case f.ID == api.ClCreateProgramWithBinary:
		n.binaries = n.binaries || c.Result != 0 && len(programs.Get(trace.Object(c.Result)).Units) == 0
	case f.ID == api.ClBuildProgram || f.ID == api.ClCompileProgram:
		n.addUnit(programs.Get(c.Args[0].Object()), f.ID)
	case f.ID == api.ClCreateSubBuffer:
		n.origins |= c.Arg("region").At(0)
	case f.Result.Object == api.Queue:
		n.deviceQueues = n.deviceQueues || queueFlags(c)&api.CL_QUEUE_ON_DEVICE != 0
	case f.Result.Object == api.Mem && f.Param("format") >= 0:
		m := describeImage(c)
		n.formats[imageKind{m.imageType, c.Arg("format").At(0)}] = true
		if m.imageType == api.CL_MEM_OBJECT_IMAGE2D || m.imageType == api.CL_MEM_OBJECT_IMAGE2D_ARRAY {
			n.widest, n.tallest = max(n.widest, m.extent[0]), max(n.tallest, m.extent[1])
		}
	case f.Result.Object == api.Mem || trace.Allocates(f):
		n.largest = max(n.largest, c.Arg("size").Word)
	}
}

func (n *needs) addUnit(p *trace.Program, function api.ID) {
	const maxUnits = 256
	if p == nil || len(p.Units) != 1 || len(n.units) >= maxUnits {
		return
	}
	unit := p.Units[0]
	if !slices.ContainsFunc(n.units, func(c builtUnit) bool { return c.unit.Options == unit.Options && slices.Equal(c.unit.Code, unit.Code) }) {
		n.units = append(n.units, builtUnit{unit, function})
	}
}

func (n *needs) any(ids ...api.ID) bool {
	return slices.ContainsFunc(ids, func(id api.ID) bool { return n.functions[id] })
}

// unmet returns every reason why the devices cannot run the trace.
func (e *engine) unmet() (reasons []string) {
	for _, d := range e.target.used {
		if !e.target.sameDriver {
			reasons = slices.Concat(reasons, e.unmetOn(d), e.missingFeatures(d))
		}
	}
	return reasons
}

// unmetOn returns what the trace's calls need, and a device other than the recorded one lacks.
func (e *engine) unmetOn(d *device) (reasons []string) {
	n, sameVendor := &e.plan.needs, e.target.sameVendor
	lacks := func(needed, has bool, what string) {
		if needed && !has {
			reasons = append(reasons, fmt.Sprintf("the trace uses %s, which %s lacks", what, d))
		}
	}
	// Some drivers hang in a query that is newer than they are.
	since2 := func(name uint64) bool { return d.version >= "2.0" && d.number(name) != 0 }
	lacks(n.any(api.ClSVMAlloc), d.svm != 0, "shared virtual memory (SVM)")
	lacks(n.any(api.ClHostMemAllocINTEL, api.ClDeviceMemAllocINTEL, api.ClSharedMemAllocINTEL),
		d.svm != 0 || d.offers(api.Funcs[api.ClMemFreeINTEL]), "unified shared memory (USM) and needs that or SVM")
	lacks(n.any(api.ClCreatePipe), since2(api.CL_DEVICE_MAX_PIPE_ARGS), "pipes")
	lacks(n.deviceQueues, since2(api.CL_DEVICE_MAX_ON_DEVICE_QUEUES), "device queues")
	lacks(n.any(api.ClCreateProgramWithIL, api.ClCreateProgramWithILKHR), d.text(api.CL_DEVICE_IL_VERSION) != "", "SPIR-V")
	lacks(n.any(api.ClSetProgramSpecializationConstant), d.version >= "2.2", "specialization constants")
	lacks(n.any(api.ClCreateProgramWithBuiltInKernels), sameVendor, "another driver's built-in kernels")
	images := d.number(api.CL_DEVICE_IMAGE_SUPPORT) != 0
	lacks(len(n.formats) > 0 || n.any(api.ClCreateSampler, api.ClCreateSamplerWithProperties), images, "images")
	if images {
		for _, format := range e.missingFormats(d) {
			lacks(true, false, format)
		}
		if width, height := d.number(api.CL_DEVICE_IMAGE2D_MAX_WIDTH), d.number(api.CL_DEVICE_IMAGE2D_MAX_HEIGHT); n.widest > width || n.tallest > height {
			reasons = append(reasons, fmt.Sprintf("the trace has images up to %d wide and %d high, and %s allows %dx%d", n.widest, n.tallest, d, width, height))
		}
	}
	if limit := d.number(api.CL_DEVICE_MAX_MEM_ALLOC_SIZE); n.largest > limit {
		reasons = append(reasons, fmt.Sprintf("the trace allocates %d bytes at once, and %s allows %d", n.largest, d, limit))
	}
	if alignment := d.number(api.CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8; alignment > 0 && n.origins%alignment != 0 {
		reasons = append(reasons, fmt.Sprintf("a sub-buffer does not begin at a multiple of %d bytes, as %s requires", alignment, d))
	}
	if n.binaries && !sameVendor {
		reasons = append(reasons, "a program came from another driver's binary, and the trace lacks its source; record again with --portable")
	}
	return reasons
}

func (e *engine) missingFormats(d *device) []string {
	n := &e.plan.needs
	if len(n.formats) == 0 {
		return nil
	}
	missing := map[string]bool{}
	cl.Unrecorded(func() {
		x, release := e.privateContext(d)
		defer release()
		if x.handle == 0 {
			return // the replay will say so, where it can name the call
		}
		supported := map[uint64][]uint64{}
		for kind := range n.formats {
			if _, asked := supported[kind.imageType]; !asked {
				for _, access := range []uint64{api.CL_MEM_READ_ONLY, api.CL_MEM_WRITE_ONLY} {
					supported[kind.imageType] = append(supported[kind.imageType],
						d.platform.Enumerate(api.ClGetSupportedImageFormats, x.handle, access, kind.imageType)...)
				}
			}
			if !slices.Contains(supported[kind.imageType], kind.format) {
				missing[strings.Join([]string{"the image format", api.GroupNamed("channel_order").Enum(int64(uint32(kind.format))),
					api.GroupNamed("channel_type").Enum(int64(kind.format >> 32)), "for",
					api.GroupNamed("mem_object_type").Enum(int64(kind.imageType))}, " ")] = true
			}
		}
	})
	return slices.Sorted(maps.Keys(missing))
}
