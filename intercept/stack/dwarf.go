package stack

import (
	"cmp"
	"debug/dwarf"
	"path"
	"slices"

	"github.com/cltape/cltape/trace"
)

// maxUnits is how many compilation units of a module are kept indexed.
const maxUnits = 64

// attrMIPSLinkageName is what compilers used before DWARF 4.
const attrMIPSLinkageName dwarf.Attr = 0x2007

// debugInfo indexes a module's DWARF, one compilation unit at a time as addresses fall in them.
type debugInfo struct {
	data    *dwarf.Data
	units   ranges[dwarf.Offset]
	indexed map[dwarf.Offset]*unit
}

// unit is the index of a compilation unit. (dwarf.LineReader.SeekPC misses addresses in optimised code.)
type unit struct {
	lines     ranges[position]
	functions ranges[*scope]
}

type position struct {
	file string
	line uint32
}

// scope is a function, or a copy of one that is inlined in another scope.
type scope struct {
	entry   dwarf.Offset
	call    position // that it replaces
	inlined []span[*scope]
}

func newDebugInfo(data *dwarf.Data) *debugInfo {
	d := &debugInfo{data: data, indexed: map[dwarf.Offset]*unit{}}
	for r := data.Reader(); ; r.SkipChildren() {
		entry, _ := r.Next()
		if entry == nil {
			d.units.sort()
			return d
		}
		d.units = appendRanges(d.units, data, entry, entry.Offset)
	}
}

// discarded reports whether an address is one that a linker gives to code that it has dropped.
func discarded(address uint64) bool { return address <= 1 }

func appendRanges[T any](list []span[T], data *dwarf.Data, entry *dwarf.Entry, value T) []span[T] {
	pairs, _ := data.Ranges(entry)
	for _, pair := range pairs {
		if !discarded(pair[0]) && pair[0] < pair[1] {
			list = append(list, span[T]{pair[0], pair[1], value})
		}
	}
	return list
}

func (d *debugInfo) unit(offset dwarf.Offset) *unit {
	if u := d.indexed[offset]; u != nil {
		return u
	}
	if len(d.indexed) == maxUnits {
		clear(d.indexed)
	}
	u, r := new(unit), d.data.Reader()
	d.indexed[offset] = u
	r.Seek(offset)
	root, _ := r.Next()
	files := u.indexLines(d.data, root)
	// enclosing has the innermost scope around each entry whose children are being read.
	for enclosing := []*scope{nil}; root.Children && len(enclosing) > 0; {
		entry, _ := r.Next()
		if entry == nil {
			break
		}
		s := enclosing[len(enclosing)-1]
		switch {
		case entry.Tag == 0:
			enclosing = enclosing[:len(enclosing)-1]
		case entry.Tag == dwarf.TagSubprogram:
			s = &scope{entry: entry.Offset}
			u.functions = appendRanges(u.functions, d.data, entry, s)
		case entry.Tag == dwarf.TagInlinedSubroutine && s != nil:
			line, _ := entry.Val(dwarf.AttrCallLine).(int64)
			inner := &scope{entry: entry.Offset, call: position{line: uint32(line)}}
			if file, ok := entry.Val(dwarf.AttrCallFile).(int64); ok && uint64(file) < uint64(len(files)) && files[file] != nil {
				inner.call.file = files[file].Name
			}
			s.inlined, s = appendRanges(s.inlined, d.data, entry, inner), inner
		}
		if entry.Children {
			enclosing = append(enclosing, s)
		}
	}
	u.functions.sort()
	return u
}

// indexLines returns the unit's files.
func (u *unit) indexLines(data *dwarf.Data, root *dwarf.Entry) []*dwarf.LineFile {
	r, _ := data.LineReader(root)
	if r == nil {
		return nil
	}
	// Of DWARF 5's names, the reader leaves some relative, and puts the folder before one that is absolute.
	dir, _ := root.Val(dwarf.AttrCompDir).(string)
	name, _ := root.Val(dwarf.AttrName).(string)
	for _, file := range r.Files() {
		switch {
		case file == nil || !path.IsAbs(dir):
		case path.IsAbs(name) && file.Name == path.Join(dir, name):
			file.Name = name
		case !path.IsAbs(file.Name):
			file.Name = path.Join(dir, file.Name)
		}
	}
	var row dwarf.LineEntry
	previous, dropped := dwarf.LineEntry{EndSequence: true}, false
	for ; r.Next(&row) == nil; previous = row {
		if previous.EndSequence {
			dropped = discarded(row.Address)
		} else if !dropped && previous.Address < row.Address && previous.File != nil {
			u.lines = append(u.lines, span[position]{previous.Address, row.Address, position{previous.File.Name, uint32(previous.Line)}})
		}
	}
	u.lines.sort()
	return r.Files()
}

// frames returns at least one frame, unless no unit covers the address.
func (d *debugInfo) frames(address uint64) (frames []trace.Frame) {
	covering := d.units.find(address)
	if covering == nil {
		return nil
	}
	u := d.unit(covering.value)
	frames = []trace.Frame{{}}
	if function := u.functions.find(address); function != nil {
		frames[0].Function = d.name(function.value.entry)
		for s := function.value.inlinedAt(address); s != nil; s = s.inlinedAt(address) {
			frames[0].File, frames[0].Line = s.call.file, s.call.line
			frames = slices.Insert(frames, 0, trace.Frame{Function: d.name(s.entry)})
		}
	}
	if line := u.lines.find(address); line != nil {
		frames[0].File, frames[0].Line = line.value.file, line.value.line
	}
	return frames
}

func (s *scope) inlinedAt(address uint64) *scope {
	for _, r := range s.inlined {
		if r.start <= address && address < r.end {
			return r.value
		}
	}
	return nil
}

// name follows a function's entry to its declaration, and prefers the name that the linker uses.
func (d *debugInfo) name(offset dwarf.Offset) (name string) {
	const maxHops = 8
	r := d.data.Reader()
	for range maxHops {
		r.Seek(offset)
		entry, _ := r.Next()
		if entry == nil {
			break
		}
		if linkage, ok := cmp.Or(entry.Val(dwarf.AttrLinkageName), entry.Val(attrMIPSLinkageName)).(string); ok {
			return linkage
		}
		bare, _ := entry.Val(dwarf.AttrName).(string)
		name = cmp.Or(name, bare)
		var more bool
		if offset, more = cmp.Or(entry.Val(dwarf.AttrAbstractOrigin), entry.Val(dwarf.AttrSpecification)).(dwarf.Offset); !more {
			break
		}
	}
	return name
}
