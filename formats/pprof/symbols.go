package pprof

import (
	"fmt"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/google/pprof/profile"
)

// symbols adds each function and location to a profile once.
type symbols struct {
	into      *profile.Profile
	functions map[profile.Function]*profile.Function
	locations map[string]*profile.Location
}

func newSymbols(into *profile.Profile, command []string) symbols {
	// A mapping that claims to have everything keeps pprof from looking for binaries.
	mapping := &profile.Mapping{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}
	if len(command) > 0 {
		mapping.File = command[0]
	}
	into.Mapping = []*profile.Mapping{mapping}
	return symbols{into, map[profile.Function]*profile.Function{}, map[string]*profile.Location{}}
}

func (s *symbols) appendStack(locations []*profile.Location, stack []trace.Frame) []*profile.Location {
	for len(stack) > 0 {
		n := 1 + slices.IndexFunc(stack, func(f trace.Frame) bool { return !f.Inlined })
		if n == 0 {
			n = len(stack)
		}
		locations, stack = append(locations, s.location(stack[:n])), stack[n:]
	}
	return locations
}

// location returns the location of one frame and those that were inlined into it.
func (s *symbols) location(frames []trace.Frame) *profile.Location {
	return s.intern(fmt.Sprint(frames), func() (lines []profile.Line) {
		for _, f := range frames {
			lines = append(lines, profile.Line{Function: s.function(timeline.FunctionName(f), f.Function, f.File), Line: int64(f.Line)})
		}
		return lines
	})
}

// kernel keeps the parameters in a name, as overloaded kernels are separate rows of a report too.
func (s *symbols) kernel(name string) *profile.Location {
	return s.intern("kernel "+name, func() []profile.Line {
		return []profile.Line{{Function: s.function(timeline.Demangle(name), name, "")}}
	})
}

func (s *symbols) intern(key string, lines func() []profile.Line) *profile.Location {
	if s.locations[key] == nil {
		l := &profile.Location{ID: uint64(len(s.into.Location) + 1), Mapping: s.into.Mapping[0], Line: lines()}
		s.locations[key], s.into.Location = l, append(s.into.Location, l)
	}
	return s.locations[key]
}

func (s *symbols) function(name, systemName, file string) *profile.Function {
	// Given two equal names, pprof shortens them itself, which merges the instances of a template.
	if systemName == name {
		systemName = ""
	}
	key := profile.Function{Name: name, SystemName: systemName, Filename: file}
	if s.functions[key] == nil {
		f := key
		f.ID = uint64(len(s.into.Function) + 1)
		s.functions[key], s.into.Function = &f, append(s.into.Function, &f)
	}
	return s.functions[key]
}
