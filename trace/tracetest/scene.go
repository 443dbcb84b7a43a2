package tracetest

import (
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// AwkwardName is a kernel's name that breaks any output in which text does not stay text.
const AwkwardName = "=a\"b\\c,<i>\n\x1b[2J\xff"

// Scene returns a small trace with one of everything that a timeline shows. An upload of 4096 bytes takes
// 1 µs. Two launches on another queue, of "blur" and AwkwardName, wait for it, overlap, and take 3 and 2 µs;
// their times are read before the upload's. A call is made from within another.
func Scene(t testing.TB, header trace.Header) *trace.File {
	b := New(header)
	copies, compute := b.Queue(0), b.Queue(api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
	blur, awkward, buffer, uploaded := b.Kernel("blur"), b.Kernel(AwkwardName), b.Buffer(4096), b.NewObject()
	upload := b.Call(api.ClEnqueueWriteBuffer, Args{"queue": copies, "mem": buffer, "size": 4096, "event": uploaded})
	b.Call(api.ClSetKernelArg, Args{"kernel": blur, "size": 8, "value": buffer})
	b.Write(&trace.Stack{ID: 1, Frames: []trace.Frame{
		{Function: "_Z4stepIfEvv", File: "/src/app.cpp", Line: 12, Inlined: true}, {Function: "main", File: "/src/app.cpp", Line: 30}}})
	b.Stack = 1
	first := b.Launch(compute, blur, Args{"wait_list": uploaded})
	b.Stack = 0
	second := b.Launch(compute, awkward, Args{"wait_list": uploaded})

	finish := b.Prepare(api.ClFinish, Args{"queue": compute})
	finish.Phase = trace.Entered
	b.Emit(finish)
	b.Call(api.ClReleaseMemObject, Args{"mem": buffer})
	finish.Phase, finish.End, b.Now = trace.Resumed, 10_000, 10_000
	b.Write(finish)
	b.Write(Timing(second, 6000, 8000))
	b.Write(Timing(first, 5000, 8000))
	b.Finish(copies, 0)
	b.Write(Timing(upload, 4000, 5000))
	return b.File(t)
}
