package timeline

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/ianlancetaylor/demangle"
)

// Demangle returns a kernel's or function's name as its C++ or Rust source spells it, and any other
// name unchanged. It is slow: remember the result.
func Demangle(name string, options ...demangle.Option) string {
	// A short name can refer to its own parts and so stand for a text of any length.
	const maxInput, maxOutputLog2 = 16 << 10, 14
	if len(name) > maxInput {
		return name
	}
	// SYCL compilers name a kernel by the type information of its class.
	return strings.TrimPrefix(demangle.Filter(name, append(options, demangle.MaxLength(maxOutputLog2))...), "typeinfo name for ")
}

// FunctionName returns the name of a frame's function without its parameters, or failing that its address.
func FunctionName(f trace.Frame) string {
	if f.Function == "" {
		return fmt.Sprintf("%s+%#x", filepath.Base(cmp.Or(f.Module, "unknown")), f.Address)
	}
	return Demangle(f.Function, demangle.NoParams)
}

// Caller returns the function and line that made a call, looking past Khronos's C++ bindings.
// It is empty if the stack is.
func Caller(stack []trace.Frame) string {
	if len(stack) == 0 {
		return ""
	}
	f := stack[max(0, slices.IndexFunc(stack, func(f trace.Frame) bool { return !strings.HasPrefix(FunctionName(f), "cl::") }))]
	if f.File == "" {
		return FunctionName(f)
	}
	return fmt.Sprintf("%s %s:%d", FunctionName(f), filepath.Base(f.File), f.Line)
}

// CallerOf returns the Caller of a stack in the latest walk, and remembers it.
func (t *Timeline) CallerOf(stack uint32) string {
	name := t.callers.Get(stack)
	if name == nil {
		name = new(Caller(t.Stacks[stack]))
		t.callers.Put(stack, name)
	}
	return *name
}

// Names returns a different name for each timeline: its process's, or where those repeat, its file's.
func Names(timelines []*Timeline) []string {
	uses := map[string]int{}
	for _, t := range timelines {
		uses[t.Process()]++
	}
	names := make([]string, len(timelines))
	for i, t := range timelines {
		if names[i] = t.Process(); uses[names[i]] > 1 {
			names[i] = t.File.Path
		}
	}
	return names
}
