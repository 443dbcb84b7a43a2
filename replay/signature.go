package replay

import (
	"maps"
	"regexp"
	"strings"

	"github.com/cltape/cltape/replay/internal/spirv"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/compare"
)

// signature is what is known of a kernel function.
type signature struct {
	name   string
	params []param
	times  *kernelTimes
	units  []*trace.Unit

	glanced  bool // at what a launch of it wrote
	searched bool // for a race
	race     *race
}

type param struct {
	// Without argument info none is set. A typedef may be a value, or hide a sampler or a queue.
	isNumber, isTypedef, isHandle bool
	readOnly                      bool
	element                       *element
}

// takes reports whether a parameter that is no number can be an object of a kind.
func (p *param) takes(kind api.ObjectKind) bool {
	return kind == api.Sampler || kind == api.Queue || kind == api.Mem && !p.isTypedef
}

func (e *engine) signatureOf(p *program, name string, kernel uint64) *signature {
	if p.signatures == nil {
		p.signatures, p.elements = map[string]*signature{}, map[string]*element{}
	}
	if s := p.signatures[name]; s != nil {
		return s
	}
	s := &signature{name: name, times: e.times.of(name), units: p.Units}
	s.params = make([]param, uint32(p.platform.Number(api.ClGetKernelInfo, kernel, api.CL_KERNEL_NUM_ARGS)))
	for i := range s.params {
		if s.params[i] = p.askDriver(kernel, i); s.params[i] != (param{}) {
			continue
		}
		if declared := e.declaredIn(p)[name]; len(declared) == len(s.params) {
			d := declared[i]
			s.params[i] = param{isHandle: d.IsHandle, isNumber: !d.IsHandle, readOnly: d.ReadOnly, element: &element{layout: d.Element, known: true}}
		}
	}
	p.signatures[name] = s
	return s
}

var opaqueType = regexp.MustCompile(`^(image\dd\w*|sampler|queue)_t$`)

// askDriver returns what the argument info says of a parameter, if there is any.
func (p *program) askDriver(kernel uint64, index int) (t param) {
	if contextOf(p).device.version < "1.2" {
		return t
	}
	info := func(name uint64) []byte { return p.platform.Info(api.ClGetKernelArgInfo, kernel, uint64(index), name) }
	space, typeName := trace.Number(info(api.CL_KERNEL_ARG_ADDRESS_QUALIFIER)), trace.Text(info(api.CL_KERNEL_ARG_TYPE_NAME))
	qualifiers, access := trace.Number(info(api.CL_KERNEL_ARG_TYPE_QUALIFIER)), trace.Number(info(api.CL_KERNEL_ARG_ACCESS_QUALIFIER))
	isPointer := space == api.CL_KERNEL_ARG_ADDRESS_GLOBAL || space == api.CL_KERNEL_ARG_ADDRESS_CONSTANT
	// Drivers disagree on where images and pipes live.
	t.isHandle = isPointer || qualifiers&api.CL_KERNEL_ARG_TYPE_PIPE != 0 || opaqueType.MatchString(typeName)
	t.isNumber = !t.isHandle && compare.Named(typeName) != nil
	t.isTypedef = !t.isHandle && !t.isNumber && typeName != ""
	t.readOnly = space == api.CL_KERNEL_ARG_ADDRESS_CONSTANT || access == api.CL_KERNEL_ARG_ACCESS_READ_ONLY ||
		isPointer && qualifiers&api.CL_KERNEL_ARG_TYPE_CONST != 0
	if isPointer && strings.HasSuffix(typeName, "*") {
		t.element = p.elementOf(typeName)
	}
	return t
}

// declaredIn returns the kernels of a program's SPIR-V.
func (e *engine) declaredIn(p *program) map[string][]spirv.Param {
	if p.declared == nil {
		p.declared = map[string][]spirv.Param{}
		for _, unit := range p.Units {
			if unit.IL {
				code, _ := e.file.LoadBlob(unit.Code) // what cannot be read declares nothing
				maps.Copy(p.declared, spirv.Kernels(code))
			}
		}
	}
	return p.declared
}
