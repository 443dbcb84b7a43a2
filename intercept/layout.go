package intercept

import (
	"math"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// layout is what the decoder needs of a function's description, arranged so that a call takes few branches.
type layout struct {
	params [api.MaxParams]limits
	result limits
	// Positions: of the handles passed by value, and of what has a span in the entry or the exit.
	handles, inputs, outputs []int
	// For a query, the position of its name, and the names whose answers can hold handles.
	queryName   int
	withHandles []api.Constant
	// instant says that a call can count as done at its entry, whatever other threads did meanwhile,
	// because it neither waits nor makes nor learns anything. That keeps most calls in one record.
	instant bool
}

// limits cut a register's word down to what a trace.Arg keeps of it.
type limits struct{ mask, maxWord, maxPointer uint64 }

func limitsOf(kind api.Kind) limits {
	switch kind {
	case api.Opaque, api.Errcode:
		return limits{mask: math.MaxUint64, maxWord: 1}
	case api.U32, api.I32, api.Bool, api.Enum:
		return limits{mask: math.MaxUint32, maxWord: math.MaxUint32}
	}
	return limits{mask: math.MaxUint64, maxWord: math.MaxUint64}
}

// layouts is indexed by api.ID.
var layouts = func() []layout {
	all := make([]layout, len(api.Funcs))
	for id, f := range api.Funcs {
		l := &all[id]
		l.result = limitsOf(f.Result.Kind)
		l.instant = f.Result.Kind == api.Status && f.Command == api.NoCommand && !f.Creates && !f.Blocks && !f.Query
		for i, p := range f.Params {
			l.add(i, p)
		}
	}
	return all
}()

func (l *layout) add(i int, p api.Param) {
	if l.params[i] = limitsOf(p.Kind); p.Indirect {
		l.params[i] = limits{maxPointer: uint64(trace.Unread)}
	}
	switch {
	case p.Out:
		l.outputs = append(l.outputs, i)
	case p.Indirect:
		l.inputs = append(l.inputs, i)
	case p.Kind == api.Handle:
		l.handles = append(l.handles, i)
	case p.Name == "param_name" && p.Group != nil:
		l.queryName = i
		for _, c := range p.Group.Constants {
			if c.Type.Kind == api.Handle || c.Type.Kind == api.Props {
				l.withHandles = append(l.withHandles, c)
			}
		}
	}
}
