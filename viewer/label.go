package viewer

import (
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// kind is what a call or command spends time on. The page has a colour of each name.
type kind string

const (
	kernelKind   kind = "kernel"
	transferKind kind = "transfer"
	buildKind    kind = "build"
	waitKind     kind = "wait"
	otherKind    kind = "call"
)

// label is what alike calls, and their commands, have in common.
type label struct {
	Function string `json:"function"`
	Kernel   string `json:"kernel"` // that the call is about, demangled
	Kind     kind   `json:"kind"`
	Failed   bool   `json:"failed"`

	kernel *trace.Info // one of that name
}

func kindOf(f *api.Func) kind {
	switch f.Command {
	case api.Launch, api.Batch:
		return kernelKind
	case api.Read, api.Write, api.Copy, api.Fill, api.Map, api.Unmap, api.Migrate:
		return transferKind
	}
	switch {
	case f.ID == api.ClBuildProgram || f.ID == api.ClCompileProgram || f.ID == api.ClLinkProgram:
		return buildKind
	case f.Blocks || f.Command == api.Sync:
		return waitKind
	}
	return otherKind
}

// filter chooses calls.
type filter struct {
	search   string // part of the function's or the kernel's name, in any case
	launches bool   // a kernel's name finds only its launches, and not every call that is about it
	thread   uint64 // or 0 for all
	failed   bool
}

// passes says for each label whether the filter lets it through.
func (f filter) passes(labels []label) []bool {
	search := strings.ToLower(strings.TrimSpace(f.search))
	has := func(name string) bool { return strings.Contains(strings.ToLower(name), search) }
	passes := make([]bool, len(labels))
	for i, l := range labels {
		passes[i] = (l.Failed || !f.failed) && (has(l.Function) || has(l.Kernel) && (l.Kind == kernelKind || !f.launches))
	}
	return passes
}
