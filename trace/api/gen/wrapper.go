package main

import (
	"fmt"
	"strings"

	"github.com/cltape/cltape/trace/api"
)

// stubs is how many function pointers the shim can hand out: a layer takes one per exported
// function, so does each loader that a program opens, and each platform one per extension function.
const stubs = 640

// wrapper gives the templates the pieces of C that one function needs.
type wrapper struct{ *api.Func }

// list formats each parameter and joins the results that are not empty with commas.
func (w wrapper) list(format func(i int, p api.Param) string) string {
	var parts []string
	for i, p := range w.Params {
		if text := format(i, p); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ", ")
}

func (w wrapper) Names() string { return w.list(func(_ int, p api.Param) string { return p.Name }) }

// Formals declares every parameter as a word: all of them travel in integer registers or 8-byte slots.
func (w wrapper) Formals() string {
	if len(w.Params) == 0 {
		return "void"
	}
	return w.list(func(_ int, p api.Param) string { return "word " + p.Name })
}

// Locals unpacks the argument array. The upper half of a 32-bit argument is garbage.
func (w wrapper) Locals() string {
	return w.list(func(i int, p api.Param) string {
		if !p.Indirect && p.Kind.Size() == 4 {
			return fmt.Sprintf("%s = (uint32_t)a[%d]", p.Name, i)
		}
		return fmt.Sprintf("%s = a[%d]", p.Name, i)
	})
}

// Inputs lists the spans to copy at entry.
func (w wrapper) Inputs() string {
	return w.list(func(_ int, p api.Param) string {
		switch {
		case !p.Indirect || p.Out:
			return ""
		case p.Kind == api.String:
			return fmt.Sprintf("string_span(&c, %s)", p.Name)
		case p.Kind == api.Props:
			return fmt.Sprintf("list_span(&c, %s)", p.Name)
		case p.Kind == api.Bytes || p.Kind == api.Argument:
			return fmt.Sprintf("value_span(&c, %s, %s)", p.Name, p.Length)
		}
		return fmt.Sprintf("array_span(&c, %s, %s, %d)", p.Name, p.Length, p.Kind.Size())
	})
}

// Outputs lists the spans to copy at exit, from the pointers that the program itself passed.
func (w wrapper) Outputs() string {
	return w.list(func(i int, p api.Param) string {
		if !p.Out {
			return ""
		}
		length := p.Length
		if p.Written != "" {
			length = fmt.Sprintf("a[%d] ? least(%s, *(%s *)%s) : 0", i, length, w.countType(p), p.Written)
		}
		return fmt.Sprintf("written_span(a[%d], %s, %d)", i, length, p.Kind.Size())
	})
}

func (w wrapper) countType(p api.Param) string {
	return fmt.Sprintf("uint%d_t", 8*w.Params[w.Param(p.Written)].Kind.Size())
}

// counted is an output array and the parameter that receives its length.
type counted struct{ Array, Count, Type string }

func (w wrapper) Counted() (list []counted) {
	for _, p := range w.Params {
		if p.Written != "" {
			list = append(list, counted{p.Name, p.Written, w.countType(p)})
		}
	}
	return list
}

// Errcode returns the name of the status parameter, if there is one.
func (w wrapper) Errcode() string {
	return w.list(func(_ int, p api.Param) string {
		if p.Kind == api.Errcode {
			return p.Name
		}
		return ""
	})
}

// Or returns the name of a parameter if the function has it, and 0 otherwise.
func (w wrapper) Or(name string) string {
	if w.Param(name) < 0 {
		return "0"
	}
	return name
}

// Calls returns the hook calls of one phase.
func (w wrapper) Calls(phase string) (calls []string) {
	for _, h := range w.Hooks {
		if h.Phase == phase {
			args := strings.TrimSuffix("&c,"+h.Args, ",")
			calls = append(calls, h.Name+"("+strings.ReplaceAll(args, ",", ", ")+")")
		}
	}
	return calls
}

func (w wrapper) ReturnsStatus() bool { return w.Result.Kind == api.Status }

// Revision returns the extension revision below which this form serves.
func (w wrapper) Revision() string {
	return fmt.Sprintf("%d.%d.%d", w.Below>>22, w.Below>>12&0x3ff, w.Below&0xfff)
}

// HasStack reports whether --stacks covers the function. Creations count so that a leak can be placed.
func (w wrapper) HasStack() bool {
	return w.Command != api.NoCommand || w.Blocks || w.Creates || w.Param("options") >= 0
}
