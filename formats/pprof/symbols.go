package pprof

import (
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/google/pprof/profile"
)

// symbols adds each function and location to a profile once.
type symbols struct {
	into      *profile.Profile
	functions map[profile.Function]*profile.Function
	kernels   map[string]*profile.Location
	inlinings map[inliningKey]*inlining
	names     map[string]string
}

// inlining stands for a run of frames, each inlined into the next, as a list cannot be the key of a map.
type inlining struct{ location *profile.Location }

type inliningKey struct {
	inner *inlining // the run before frame, if any
	frame trace.Frame
}

func newSymbols(into *profile.Profile, command []string) symbols {
	// A mapping that claims to have everything keeps pprof from looking for binaries.
	mapping := &profile.Mapping{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}
	if len(command) > 0 {
		mapping.File = command[0]
	}
	into.Mapping = []*profile.Mapping{mapping}
	return symbols{into: into, functions: map[profile.Function]*profile.Function{}, kernels: map[string]*profile.Location{},
		inlinings: map[inliningKey]*inlining{}, names: map[string]string{}}
}

func (s *symbols) stack(frames []trace.Frame) (locations []*profile.Location) {
	for len(frames) > 0 {
		n := 1 + slices.IndexFunc(frames, func(f trace.Frame) bool { return !f.Inlined })
		if n == 0 {
			n = len(frames)
		}
		locations, frames = append(locations, s.location(frames[:n])), frames[n:]
	}
	return locations
}

// location returns the location of one frame and those that were inlined into it.
func (s *symbols) location(frames []trace.Frame) *profile.Location {
	var node *inlining
	for _, f := range frames {
		key := inliningKey{node, f}
		if node = s.inlinings[key]; node == nil {
			node = new(inlining)
			s.inlinings[key] = node
		}
	}
	if node.location == nil {
		node.location = s.newLocation()
		for _, f := range frames {
			line := profile.Line{Function: s.function(s.functionName(f), f.Function, f.File), Line: int64(f.Line)}
			node.location.Line = append(node.location.Line, line)
		}
	}
	return node.location
}

// functionName remembers what timeline.FunctionName takes long to demangle.
func (s *symbols) functionName(f trace.Frame) string {
	name, known := s.names[f.Function]
	if !known || f.Function == "" {
		name = timeline.FunctionName(f)
		s.names[f.Function] = name
	}
	return name
}

// kernel keeps the parameters in a name, as overloaded kernels are separate rows of a report too.
func (s *symbols) kernel(name string) *profile.Location {
	if s.kernels[name] == nil {
		s.kernels[name] = s.newLocation(profile.Line{Function: s.function(timeline.Demangle(name), name, "")})
	}
	return s.kernels[name]
}

func (s *symbols) newLocation(lines ...profile.Line) *profile.Location {
	l := &profile.Location{ID: uint64(len(s.into.Location) + 1), Mapping: s.into.Mapping[0], Line: lines}
	s.into.Location = append(s.into.Location, l)
	return l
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
