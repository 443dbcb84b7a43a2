// Package include bundles the files that a program's source reads through #include, which OpenCL never
// sees. [Find] collects them when a build is recorded, and [Unpack] makes a replayed build use the copies.
//
// Invariants:
//
//  1. Conditions are not evaluated, and a macro stands for each of its definitions in turn. Another
//     device predefines other macros and takes other branches, so it needs every file that could be read.
//  2. Both directions run one search, over the disk or over the bundle, and so agree on what each
//     directive means. The replaying driver's own search order then has no say.
//  3. Unpack names the copies itself. No path in a trace leads it to read or write outside its folder.
//  4. Sizes, counts and the work of expanding macros are bounded, since sources come from strangers.
package include

// Build is what a compiler is given.
type Build struct {
	Source  []byte // the program's strings, joined
	Options string
	Headers []Header // of clCompileProgram
}

// Header is a program that a source includes by name.
type Header struct {
	Name   string
	Source []byte
}

// The limits of one build.
const (
	// MaxBytes is the most that a build's files may hold together.
	MaxBytes = 64 << 20
	maxFiles = 4096
	maxWork  = 4 << 20 // tokens handled and paths tried
)
