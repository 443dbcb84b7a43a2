package include

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace"
)

// unit is the source, one of its headers, or a file.
type unit struct {
	text
	path    string // of a file, as it was reached: links give ".." another meaning
	header  string // the name of a header
	certain bool   // included under no condition
	once    bool   // it has #pragma once
	scanned bool
}

// reference is a directive, a test or an option that names a file.
type reference struct {
	in         *unit
	operand    string
	start, end int    // of what Unpack replaces
	form       string // of the replacement, with %s for the new name
	next       bool   // #include_next
	certain    bool
	targets    []target // of each name that the operand may stand for
}

type target struct {
	name
	unit *unit // nil if there is no such file
}

// found returns the distinct units that the reference may mean.
func (r *reference) found() (units []*unit) {
	seen := map[*unit]bool{nil: true}
	for _, t := range r.targets {
		if !seen[t.unit] {
			seen[t.unit], units = true, append(units, t.unit)
		}
	}
	return units
}

// search follows a build's references to the end.
type search struct {
	expander
	// read returns a file of at most limit bytes, or fs.ErrNotExist for one that a compiler passes over.
	read func(path string, limit int) ([]byte, error)

	dir        string
	folders    []string // where names are looked up
	options    *unit
	source     *unit
	headers    map[string]*unit
	byPath     map[string]*unit // nil for a path that was tried in vain
	files      []*unit
	bytes      int
	references []*reference
	problems   []error
}

var errTooLarge = fmt.Errorf("a build may include %d files and %d MiB", maxFiles, MaxBytes>>20)

func newSearch(b Build, dir trace.WorkingDir, read func(string, int) ([]byte, error)) *search {
	s := &search{expander: expander{macros: map[string][]definition{}, work: maxWork}, read: read, dir: dir.Path,
		headers: map[string]*unit{}, byPath: map[string]*unit{},
		options: &unit{text: text{original: []byte(b.Options)}}, source: &unit{text: newText(b.Source), certain: true}}
	for _, h := range b.Headers {
		if name := path.Clean(h.Name); s.headers[name] == nil {
			s.headers[name] = &unit{text: newText(h.Source), header: name}
		}
	}
	for _, o := range parseOptions(b.Options) {
		s.addOption(o)
	}
	if dir.First {
		s.folders = slices.Insert(s.folders, 0, s.dir)
	} else {
		s.folders = append(s.folders, s.dir)
	}
	s.scan(s.source)
	// A file that is found may define a macro that an earlier directive uses, the next time it is reached.
	for grown := true; grown && s.work > 0; {
		known := len(s.files)
		for i := 0; i < len(s.references) && s.work > 0; i++ {
			s.follow(s.references[i])
		}
		grown = len(s.files) > known
	}
	if s.work <= 0 {
		s.problems = append(s.problems, errors.New("its #include directives are too many or too intricate to follow"))
	}
	return s
}

func (s *search) addOption(o option) {
	switch o.flag {
	case "-D":
		// Some drivers take the quotes off a value, and some leave them.
		for _, reading := range slices.Compact([]string{o.value, o.written}) {
			name := reading[:wordLength(reading)]
			parameters, body, _ := strings.Cut(reading[len(name):], "=")
			d := parameters + " " + body
			// Quotes shift the body in the options. Only the place where a path begins is ever needed.
			const quotes = `"'\`
			_, written, _ := strings.Cut(o.written, "=")
			at := o.end - len(strings.TrimLeft(written, quotes)) - len(d) + len(strings.TrimLeft(body, quotes))
			s.define(name, definition{d, place{&s.options.text, at}})
		}
	case "-include", "-imacros":
		s.refer(&reference{in: s.options, operand: `"` + o.value + `"`,
			start: o.start, end: o.end, form: o.flag + " %s", certain: true})
	default:
		s.folders = append(s.folders, join(s.dir, o.value))
		s.options.edits = append(s.options.edits, edit{start: o.start, end: o.end})
	}
}

// referenceCost is the work that a reference counts for, which bounds their memory.
const referenceCost = 32

func (s *search) refer(r *reference) {
	if s.spend(referenceCost) {
		s.references = append(s.references, r)
	}
}

func join(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

func (s *search) scan(u *unit) {
	u.scanned = true
	depth, guards, previous := 0, 0, directive{}
	for d := range u.directives() {
		switch d.name {
		case "define":
			name := d.operand[:wordLength(d.operand)]
			s.define(name, definition{d.operand[len(name):], place{&u.text, d.operandAt + len(name)}})
			if depth == 1 && previous.name == "ifndef" && previous.operand == name {
				guards = 1
			}
		case "include", "include_next", "import":
			s.refer(&reference{in: u, operand: d.operand, start: d.nameAt, end: d.operandAt + len(d.operand),
				form: strings.TrimSuffix(d.name, "_next") + ` "%s"`, next: d.name == "include_next", certain: u.certain && depth == guards})
		case "pragma":
			u.once = u.once || d.operand == "once"
		case "if", "ifdef", "ifndef":
			depth++
		case "endif":
			depth--
			guards = min(guards, max(depth, 0))
		}
		if previous = d; strings.Contains(d.operand, "__has_include") {
			for _, match := range hasInclude.FindAllStringSubmatchIndex(d.operand, maxWork/referenceCost) {
				s.refer(&reference{in: u, operand: d.operand[match[2]:match[3]],
					start: d.operandAt + match[2], end: d.operandAt + match[3], form: `"%s"`})
			}
		}
		if !s.spend(1) {
			return
		}
	}
}

func (s *search) follow(r *reference) {
	r.targets = r.targets[:0]
	for _, n := range s.names(r.operand, place{&r.in.text, r.end - len(r.operand)}) {
		u := s.locate(r, n)
		if r.targets = append(r.targets, target{n, u}); u != nil && !u.scanned {
			u.certain = r.certain
			s.scan(u)
		}
	}
}

// locate looks beside the including file, then among the headers, then in the folders. A source that is
// no file counts as lying in the working folder.
func (s *search) locate(r *reference, n name) *unit {
	if n.quoted && !r.next && r.in.path != "" {
		if u := s.open(join(r.in.path[:strings.LastIndexByte(r.in.path, '/')], n.path)); u != nil {
			return u
		}
	}
	for _, name := range []string{path.Join(path.Dir(r.in.header), n.path), path.Clean(n.path)} {
		if u := s.headers[name]; u != nil {
			return u
		}
	}
	if n.quoted && r.in.path == "" {
		if u := s.open(join(s.dir, n.path)); u != nil {
			return u
		}
	}
	folders := s.folders
	for i := 0; r.next && i < len(s.folders) && s.spend(1); i++ {
		if s.open(join(s.folders[i], n.path)) == r.in {
			folders = s.folders[i+1:]
		}
	}
	for i := 0; i < len(folders) && s.work > 0; i++ {
		if u := s.open(join(folders[i], n.path)); u != nil {
			return u
		}
	}
	return nil
}

func (s *search) open(file string) *unit {
	key := path.Clean(file)
	u, tried := s.byPath[key]
	if !s.spend(1+len(file)/8) || tried {
		return u
	}
	data, err := s.read(file, MaxBytes-s.bytes)
	if err == nil && len(s.files) == maxFiles {
		err = errTooLarge
	}
	if err == nil {
		u = &unit{text: newText(data), path: file}
		s.files, s.bytes = append(s.files, u), s.bytes+len(data)
	} else if !errors.Is(err, fs.ErrNotExist) {
		s.problems = append(s.problems, fmt.Errorf("%s: %w", key, err))
	}
	s.byPath[key] = u
	return u
}
