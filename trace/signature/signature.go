// Package signature tells, from a kernel's source, what its parameters are and what it does through each.
//
// Drivers describe parameters only on request, and few programs declare all their inputs const. This is
// no compiler: whatever it cannot read plainly is unknown, or MayWrite.
package signature

import "github.com/cltape/cltape/trace"

// Effect is what a command does to memory.
type Effect uint8

// The effects, in ascending order of harm.
const (
	Reads Effect = iota
	MayWrite
	Writes
)

func (e Effect) String() string { return [...]string{"reads", "may write", "writes"}[e] }

// Param is what is known of a kernel's parameter.
type Param struct {
	// Name and Type are as declared, such as "in" and "global const float4 *", or empty.
	Name, Type string
	// Element is the one word that names what it points to, such as "float4", or empty.
	Element string
	Effect  Effect
}

// Function is the definition of a function that returns void, as kernels do.
type Function struct {
	Line   int     // of its name, from 1
	Params []Param // nil where a macro or an #if could make them other than they look
}

// Functions returns the definitions in a source, by name. Of several with one name, the line is the first's,
// and the parameters are what all agree on.
func Functions(code []byte) map[string]Function { return scan(code).functions() }

// At returns a parameter of a kernel, which may be past those that are known.
func At(params []Param, index uint32) Param {
	if int(index) < len(params) {
		return params[index]
	}
	return Param{Effect: MayWrite}
}

// These bound the bytes of one source, and of all, that are read.
const maxSource, maxSources = 4 << 20, 256 << 20

// Table reads the sources of one trace as its kernels are asked about.
type Table struct {
	file     *trace.File
	programs *trace.Programs
	kernels  map[trace.Object][]Param
	last     [8]struct {
		kernel *trace.Info
		params []Param
	}
	sources map[string]map[string]Function // by the key of the code, then by function
	read    uint64
}

// NewTable returns a table for a trace whose programs the caller keeps up to date.
func NewTable(file *trace.File, programs *trace.Programs) *Table {
	return &Table{file: file, programs: programs, kernels: map[trace.Object][]Param{}, sources: map[string]map[string]Function{}}
}

// Forget drops a kernel that has been released.
func (t *Table) Forget(kernel trace.Object) { delete(t.kernels, kernel) }

// Of returns a kernel's parameters, or nil if they are not known.
func (t *Table) Of(kernel *trace.Info) []Param {
	if kernel == nil || kernel.Parent == nil {
		return nil
	}
	slot := &t.last[kernel.ID%trace.Object(len(t.last))]
	if slot.kernel != kernel {
		params, known := t.kernels[kernel.ID]
		if p := t.programs.Get(kernel.Parent.ID); !known && p != nil {
			for i := 0; i < len(p.Units) && params == nil; i++ {
				params = t.functionsOf(p.Units[i])[kernel.Name()].Params
			}
			t.kernels[kernel.ID] = params
		}
		slot.kernel, slot.params = kernel, params
	}
	return slot.params
}

func (t *Table) functionsOf(unit *trace.Unit) map[string]Function {
	key, size := unit.Code.Key(), unit.Code.Size()
	functions, known := t.sources[key]
	if !known && !unit.IL && size <= maxSource && t.read+size <= maxSources {
		// A source that cannot be read leaves the parameters unknown, which is safe.
		if code, err := t.file.LoadBlob(unit.Code); err == nil {
			functions = Functions(code)
		}
		t.sources[key], t.read = functions, t.read+size
	}
	return functions
}
