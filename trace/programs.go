package trace

import (
	"fmt"
	"slices"

	"github.com/cltape/cltape/trace/api"
)

// Program is what a program object is made of.
type Program struct {
	// Units are the sources behind it: one, several after a link, and none if it came from a binary
	// that no recorded call handed out.
	Units      []*Unit
	Options    string // of its own latest build, compile or link
	FromBinary bool   // so its Units keep the options that they were first built with
	Linked     bool
}

// Unit is one source or IL module with what it was compiled with. It never changes.
type Unit struct {
	Code     Blob // all the strings of the source, joined, or the IL
	IL       bool
	Options  string
	Headers  []EmbeddedHeader
	Includes []Include
}

// EmbeddedHeader is a program that clCompileProgram was given as a header.
type EmbeddedHeader struct{ Name, Code Blob }

// maxUnits bounds the work per link.
const maxUnits = 1024

// Programs follows where the code of each program came from. It forgets none, since a kernel or a
// binary may outlive its program. The zero value is ready.
type Programs struct {
	programs  map[Object]*Program
	handedOut map[string][]*Unit // by the key of a binary
	inputs    map[int64]*programInputs
}

// programInputs is what has come ahead of a call.
type programInputs struct {
	elements []Blob
	includes []Include
}

// Key returns a map key that equal Blobs of one trace share.
func (b Blob) Key() string { return fmt.Sprint([]Extent(b)) }

// Get returns a program, or nil if it is unknown. That of a kernel is named by its Info.Parent.
func (t *Programs) Get(id Object) *Program { return t.programs[id] }

// Add applies a record of any kind.
func (t *Programs) Add(r Record) {
	switch r := r.(type) {
	case *Memory:
		if r.Role == Element {
			in := t.inputsOf(r.Call)
			in.elements = append(in.elements, slices.Clone(r.Blob))
		}
	case *Include:
		in := t.inputsOf(r.Call)
		in.includes = append(in.includes, r.Clone())
	case *Call:
		t.AddCall(r)
	}
}

func (t *Programs) inputsOf(call int64) *programInputs {
	if t.inputs == nil {
		t.programs, t.handedOut, t.inputs = map[Object]*Program{}, map[string][]*Unit{}, map[int64]*programInputs{}
	}
	if t.inputs[call] == nil {
		t.inputs[call] = new(programInputs)
	}
	return t.inputs[call]
}

// AddCall is Add for a call.
func (t *Programs) AddCall(c *Call) {
	f := c.Func
	if c.Phase == Entered || f.Result.Object != api.Program && f.ID != api.ClBuildProgram && f.ID != api.ClCompileProgram && f.ID != api.ClGetProgramInfo {
		return
	}
	in := t.inputsOf(c.Index)
	delete(t.inputs, c.Index)
	if f.Result.Object == api.Program {
		if c.Result != 0 {
			t.programs[Object(c.Result)] = t.create(c, in)
		}
	} else if p := t.programs[c.Args[0].Object()]; p != nil && f.ID != api.ClGetProgramInfo {
		t.build(p, c, in)
	} else if p != nil {
		for _, binary := range in.elements {
			t.handedOut[binary.Key()] = p.Units
		}
	}
}

func (t *Programs) create(c *Call, in *programInputs) *Program {
	p := new(Program)
	switch c.Func.ID {
	case api.ClCreateProgramWithSource, api.ClCreateProgramWithIL, api.ClCreateProgramWithILKHR:
		p.Units = []*Unit{{Code: slices.Concat(in.elements...), IL: c.Func.ID != api.ClCreateProgramWithSource}}
	case api.ClCreateProgramWithBinary:
		if p.FromBinary = true; len(in.elements) > 0 {
			p.Units = t.handedOut[in.elements[0].Key()]
		}
	case api.ClLinkProgram:
		p.Linked, p.Options = true, c.Arg("options").Text()
		for _, id := range c.Arg("programs").Words() {
			if part := t.programs[Object(id)]; part != nil && len(p.Units)+len(part.Units) <= maxUnits {
				p.Units = append(p.Units, part.Units...)
			}
		}
	}
	return p
}

func (t *Programs) build(p *Program, c *Call, in *programInputs) {
	if p.Options = c.Arg("options").Text(); p.FromBinary || p.Linked || len(p.Units) == 0 {
		return
	}
	unit := &Unit{Code: p.Units[0].Code, IL: p.Units[0].IL, Options: p.Options, Includes: in.includes}
	for i, name := range in.elements {
		if header := t.programs[Object(c.Arg("headers").At(i))]; header != nil && len(header.Units) > 0 {
			unit.Headers = append(unit.Headers, EmbeddedHeader{name, header.Units[0].Code})
		}
	}
	p.Units = []*Unit{unit}
}

// Source returns the text of the program's source units, one after another, or "" if it has none.
func (p *Program) Source(f *File) (string, error) {
	if p == nil {
		return "", nil
	}
	var code Blob
	for _, unit := range p.Units {
		if !unit.IL {
			code = append(code, unit.Code...)
		}
	}
	text, err := f.LoadBlob(code)
	return string(text), err
}
