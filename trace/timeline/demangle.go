package timeline

import (
	"strings"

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
