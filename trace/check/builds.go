package check

import (
	"fmt"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// buildHash identifies all that decides the outcome of a build, compile or link.
func (k *checker) buildHash(c *trace.Call, p *trace.Program) uint64 {
	devices := c.Arg("devices").Data
	if program := k.objects.Get(c.Args[0].Object()); len(devices) == 0 && program != nil {
		devices = program.Parent.Fact(api.CL_CONTEXT_DEVICES, 0)
	}
	hash := mix(mix(uint64(c.Func.ID), string(devices)), c.Arg("options").Text())
	if p == nil {
		return hash
	}
	for _, unit := range p.Units {
		hash = mixBlob(hash, unit.Code)
		for _, header := range unit.Headers {
			hash = mixBlob(mixBlob(hash, header.Name), header.Code)
		}
		for _, file := range unit.Includes {
			hash = mixBlob(hash, file.Blob)
		}
	}
	return hash
}

func (k *checker) checkRebuild(c *trace.Call) {
	if c.Func.ID != api.ClBuildProgram && c.Func.ID != api.ClCompileProgram {
		return
	}
	k.compiled++
	// Loading a binary is the cure, and one IL module gives other code with other specialization constants.
	p := k.programs.Get(c.Args[0].Object())
	if p == nil || p.FromBinary || len(p.Units) != 1 || p.Units[0].IL {
		return
	}
	hash := k.buildHash(c, p)
	earlier, again := k.builds[hash]
	if !again {
		k.builds[hash] = c.Index
		return
	}
	f, first := k.noteCall(group{rule: Rebuild, level: Advice, variant: earlier}, c)
	if f.Cost += c.End - c.Start; first {
		f.Message = fmt.Sprintf("%s builds the same source, with the same options and for the same devices, as call %d", c.Func.Name, earlier)
		f.Related, f.Hint = earlier, "keep the program, or its binary from clGetProgramInfo"
	}
}
