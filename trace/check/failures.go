package check

import (
	"fmt"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// maxLog bounds what a finding keeps of a build's logs. The first error is the one that matters.
const maxLog = 64 << 10

type failures struct {
	// unlogged holds the failed builds, by program, whose logs are the next Facts about that program.
	unlogged map[trace.Object]*Finding
}

var buildFailures = map[api.ID]int32{api.ClBuildProgram: api.CL_BUILD_PROGRAM_FAILURE,
	api.ClCompileProgram: api.CL_COMPILE_PROGRAM_FAILURE, api.ClLinkProgram: api.CL_LINK_PROGRAM_FAILURE}

func (k *checker) failed(c *trace.Call) {
	if status, builds := buildFailures[c.Func.ID]; builds && (c.Status == status || c.Status == api.CL_BUILD_PROGRAM_FAILURE) {
		k.buildFailed(c)
		return
	}
	if k.file.Header.Portable && c.Func.ID == api.ClCreateProgramWithBinary && c.Status == api.CL_INVALID_BINARY {
		return // the recorder's doing, not the program's
	}
	level := levelOfFailure(c)
	g := group{rule: FailedCall, level: level, variant: int64(c.Status)}
	if c.Func.ID == api.ClSetKernelArg {
		g.variant += int64(c.Arg("index").Word) << 32
	}
	f, first := k.noteCall(g, c)
	if !first {
		return
	}
	o := k.originOf(c)
	if f.Message = fmt.Sprintf("%v failed with %s", o, api.StatusName(c.Status)); level == Advice {
		f.Hint = "this is harmless if the program was only asking what the driver has"
	} else if c.Status == api.CL_PROFILING_INFO_NOT_AVAILABLE {
		f.Hint = "make the queue with CL_QUEUE_PROFILING_ENABLE, and wait for the event before asking"
	}
}

// levelOfFailure is lenient with the calls whose failure is the only way to learn what a driver offers.
func levelOfFailure(c *trace.Call) Level {
	switch c.Status {
	case api.CL_DEVICE_NOT_FOUND, api.CL_PLATFORM_NOT_FOUND_KHR, api.CL_KERNEL_ARG_INFO_NOT_AVAILABLE:
		return Advice
	case api.CL_INVALID_BINARY, api.CL_INVALID_QUEUE_PROPERTIES, api.CL_IMAGE_FORMAT_NOT_SUPPORTED, api.CL_DEVICE_PARTITION_FAILED:
		return Warning
	case api.CL_INVALID_VALUE, api.CL_INVALID_OPERATION:
		if c.Func.Query || c.Func.ID == api.ClSetKernelExecInfo {
			return Advice
		}
	}
	if c.Func.Query {
		return Warning
	}
	return Error
}

func (k *checker) buildFailed(c *trace.Call) {
	program := c.Args[0].Object()
	if c.Func.Creates {
		program = trace.Object(c.Result)
	}
	f, first := k.noteCall(group{rule: FailedBuild, level: Error, variant: int64(k.buildHash(c, k.programs.Get(program)))}, c)
	f.Cost += c.End - c.Start
	if delete(k.unlogged, program); !first {
		return
	}
	f.Message = fmt.Sprintf("%s failed with %s", c.Func.Name, api.StatusName(c.Status))
	if k.unlogged == nil {
		k.unlogged = map[trace.Object]*Finding{}
	}
	k.unlogged[program] = f
}

func (t *failures) addLog(fact *trace.Fact) {
	f := t.unlogged[fact.Object]
	if f == nil || fact.Name != api.CL_PROGRAM_BUILD_LOG || len(f.Log) >= maxLog {
		return
	}
	// The devices of one platform mostly have the same to say.
	if log := strings.TrimSpace(trace.Text(fact.Value[:min(len(fact.Value), maxLog)])); !strings.Contains(f.Log, log) {
		f.Log += log + "\n"
	}
}

func (k *checker) commandFailed(o *origin, status int32) {
	if status >= 0 || status == api.CL_PROFILING_INFO_NOT_AVAILABLE {
		return
	}
	level := Error
	if k.order.cancelled {
		level = Warning
	}
	if f, first := k.note(group{rule: FailedCommand, level: level, variant: int64(status)}, o); first {
		f.Message = fmt.Sprintf("%v was accepted, and its command then failed with %s", *o, api.StatusName(status))
	}
}

func (k *checker) neverReturned(c *trace.Call) {
	if k.exited {
		return // a thread that was still waiting when another ended the program
	}
	if f, first := k.noteCall(group{rule: UnfinishedCall, level: Warning}, c); first {
		o := k.originOf(c)
		f.Message = fmt.Sprintf("%v never returned: the program crashed or was killed during it", o)
	}
}
