package trace

import (
	"strings"

	"github.com/cltape/cltape/trace/api"
)

// Incomplete is the reason why a trace that is cut short or damaged is approximate at best.
const Incomplete = "the trace is incomplete, so a replay checks the calls that it holds and is never a match"

// judge notes what a successful call means for replay.
func (z *summarizer) judge(c *Call) {
	f := c.Func
	if f.Unsupported != "" {
		name := f.Name
		if f.ID == api.UnknownExtension {
			name = c.Arg("name").Text()
		}
		// By convention, a function so named changes nothing.
		if !strings.HasPrefix(name, "clGet") {
			z.note(Unreplayable, name+": "+f.Unsupported)
		}
	}
	switch f.ID {
	case api.ClSetKernelArgSVMPointer, api.ClSetKernelArgMemPointerINTEL:
		z.judgePointer(c.Arg("ptr").Word)
	case api.ClCommandSVMMemcpyKHR:
		z.judgePointer(c.Arg("src_ptr").Word)
		z.judgePointer(c.Arg("dst_ptr").Word)
	case api.ClEnqueueSVMMemFill, api.ClEnqueueMemFillINTEL, api.ClEnqueueMemsetINTEL, api.ClCommandSVMMemFillKHR, api.ClEnqueueSVMMap:
		z.judgePointer(c.Arg("ptr").Word)
	case api.ClSetKernelExecInfo:
		z.judgeExecInfo(c.Arg("param_name").Word, c.Arg("param_value"))
	case api.ClCreateImage, api.ClCreateImageWithProperties:
		if c.Arg("desc").At(api.DescLevelsAndSamples) > 1 {
			z.note(Unreplayable, "an image has mipmaps or several samples, whose contents a trace does not hold")
		}
	case api.ClCreateProgramWithBinary:
		if p := z.programs.Get(Object(c.Result)); p != nil && len(p.Units) == 0 {
			advice := "record with --portable to get the source"
			if z.portable {
				advice = "the program would not do without it; if it is from a cache, empty that and record again"
			}
			z.note(Faithful, "a program came from a vendor binary whose source the trace lacks, so only the same driver can replay it; "+advice)
		}
	}
}

func (z *summarizer) judgeExecInfo(name uint64, value Arg) {
	switch name {
	case api.CL_KERNEL_EXEC_INFO_SVM_PTRS, api.CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL:
		for _, address := range value.Words() {
			z.judgePointer(address)
		}
	case api.CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
		if Number(value.Data) != 0 {
			z.note(Unreplayable, systemSVM)
		}
	}
}

const systemSVM = "system SVM: a command was given a pointer to ordinary host memory, which a trace does not hold"

func (z *summarizer) judgePointer(address uint64) {
	if address != 0 && z.allocations.Find(address) == nil {
		z.note(Unreplayable, systemSVM)
	}
}
