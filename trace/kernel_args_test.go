package trace_test

import (
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/tracetest"
)

func TestKernelArgs(t *testing.T) {
	type args = tracetest.Args
	b := tracetest.New(trace.Header{})
	kernel, buffer := b.Kernel("k"), b.Buffer(8)
	b.Call(api.ClSetKernelArgSVMPointer, args{"kernel": kernel, "index": 2, "ptr": 0x1000})
	b.Call(api.ClSetKernelArg, args{"kernel": kernel, "index": 0, "size": 8, "value": buffer})
	b.Call(api.ClSetKernelExecInfo, args{"kernel": kernel, "param_name": api.CL_KERNEL_EXEC_INFO_SVM_PTRS, "param_value": 0x2000})
	clone := b.Create(api.ClCloneKernel, args{"kernel": kernel})
	b.Call(api.ClSetKernelArg, args{"kernel": kernel, "index": 0, "size": 8, "value": 5})
	b.Call(api.ClReleaseKernel, args{"kernel": kernel})
	refused := b.Prepare(api.ClSetKernelArg, args{"kernel": clone, "index": 2, "size": 1})
	refused.Status = api.CL_INVALID_ARG_SIZE
	b.Emit(refused)

	var tracker trace.KernelArgs
	for record := range b.File(t).Reader().All() {
		if c, ok := record.(*trace.Call); ok {
			tracker.Add(c)
		}
	}
	k := tracker.Get(clone)
	if len(k.Args) != 2 || k.Args[0].At(0) != uint64(buffer) || !k.Args[1].IsAddress || k.Args[1].Index != 2 || k.Args[1].At(0) != 0x1000 || k.ExecInfo[0].Value.At(0) != 0x2000 {
		t.Errorf("the clone has %+v", k)
	}
	if k := tracker.Get(kernel); len(k.Args) > 0 {
		t.Errorf("the released kernel has %+v", k)
	}
}
