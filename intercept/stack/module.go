package stack

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/cltape/cltape/trace"
	"golang.org/x/sys/unix"
)

// debugRoot is where distributions install separate debug files.
const debugRoot = "/usr/lib/debug"

// maxInflated bounds the memory for a compressed section. Others are mapped, and only partly read.
const maxInflated = 256 << 20

// image is an ELF file, mapped.
type image struct {
	*elf.File
	data []byte
}

func openImage(path string) *image {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	var m image
	if m.data, err = unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE); err != nil {
		return nil
	}
	if guard(func() { m.File, _ = elf.NewFile(bytes.NewReader(m.data)) }); m.File == nil {
		m.close()
		return nil
	}
	return &m
}

func (m *image) close() {
	if m != nil {
		unix.Munmap(m.data)
	}
}

// guard abandons work that meets a damaged file, or one cut short while it is mapped.
func guard(work func()) {
	defer func() { _ = recover() }()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	work()
}

func (m *image) section(name string) []byte {
	switch s := m.Section(name); {
	case s == nil || s.Type == elf.SHT_NOBITS:
		return nil
	case s.Flags&elf.SHF_COMPRESSED == 0:
		return m.data[s.Offset:][:s.Size]
	case s.Size > maxInflated:
		return nil
	default:
		data, _ := s.Data()
		return data
	}
}

// at returns the bytes that the file maps from an address on.
func (m *image) at(address uint64) []byte {
	for _, p := range m.Progs {
		if p.Type == elf.PT_LOAD && address-p.Vaddr < p.Filesz {
			return m.data[p.Off:][address-p.Vaddr : p.Filesz]
		}
	}
	return nil
}

func (m *image) buildID() []byte {
	const header = 16 // of a note named GNU
	note := m.section(".note.gnu.build-id")
	return note[min(len(note), header):]
}

// module is a program or a library.
type module struct {
	path  string
	image *image // nil if it cannot be read

	loaded   chan struct{} // closed when the rest is set
	separate *image        // its debug file
	symbols  ranges[string]
	debug    *debugInfo
}

// openModule takes the path from root, the process's own view of the files.
func openModule(root, path string) *module {
	m := &module{path: path, image: openImage(root + path), loaded: make(chan struct{})}
	go func() {
		defer close(m.loaded)
		if m.image != nil {
			guard(func() { m.load(root) })
		}
	}()
	return m
}

func (m *module) ready() bool {
	select {
	case <-m.loaded:
		return true
	default:
		return false
	}
}

func (m *module) close() {
	<-m.loaded
	m.image.close()
	m.separate.close()
}

// address turns an offset in the file into the address that its symbols use.
func (m *module) address(offset uint64) uint64 {
	if m.image != nil {
		for _, p := range m.image.Progs {
			if p.Type == elf.PT_LOAD && offset-p.Off < p.Filesz {
				return offset - p.Off + p.Vaddr
			}
		}
	}
	return offset
}

func (m *module) load(root string) {
	if m.image.Section(".debug_info") == nil {
		m.separate = m.findDebugFile(root)
	}
	source := cmp.Or(m.separate, m.image)
	for _, table := range []func() ([]elf.Symbol, error){source.Symbols, m.image.Symbols, m.image.DynamicSymbols} {
		symbols, _ := table()
		for _, s := range symbols {
			if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 && s.Section != elf.SHN_UNDEF {
				name, _, _ := strings.Cut(s.Name, "@")
				m.symbols = append(m.symbols, span[string]{s.Value, s.Value + s.Size, name})
			}
		}
		if m.symbols != nil {
			break
		}
	}
	m.symbols.sort()

	part := func(name string) []byte { return source.section(".debug_" + name) }
	data, err := dwarf.New(part("abbrev"), nil, nil, part("info"), part("line"), nil, part("ranges"), part("str"))
	if err != nil {
		return
	}
	for _, name := range []string{"addr", "line_str", "str_offsets", "rnglists"} {
		data.AddSection(".debug_"+name, part(name))
	}
	m.debug = newDebugInfo(data)
}

// findDebugFile looks where GDB does: by build id, then by the name in .gnu_debuglink.
func (m *module) findDebugFile(root string) *image {
	var paths []string
	id := m.image.buildID()
	if len(id) > 1 {
		paths = append(paths, fmt.Sprintf("%s/.build-id/%x/%x.debug", debugRoot, id[:1], id[1:]))
	}
	link := m.image.section(".gnu_debuglink")
	if name, dir := trace.Text(link), filepath.Dir(m.path); name != "" {
		paths = append(paths, dir+"/"+name, dir+"/.debug/"+name, debugRoot+dir+"/"+name)
	}
	for _, path := range paths {
		found := openImage(root + path)
		if found != nil && found.Section(".debug_info") != nil && bytes.Equal(found.buildID(), id) &&
			(len(id) > 1 || crc32.ChecksumIEEE(found.data) == m.image.ByteOrder.Uint32(link[len(link)-4:])) {
			return found
		}
		found.close()
	}
	return nil
}

func (m *module) frames(address uint64, loaded bool) (frames []trace.Frame) {
	symbol := ""
	if loaded {
		if s := m.symbols.find(address); s != nil {
			symbol = s.value
		}
		if m.debug != nil {
			guard(func() { frames = m.debug.frames(address) })
		}
	}
	if frames == nil {
		frames = []trace.Frame{{}}
	}
	// Debug information gives a C++ function that is not exported only its bare name.
	if outer := &frames[len(frames)-1]; outer.Function == "" || mangled(symbol) && !mangled(outer.Function) {
		outer.Function = symbol
	}
	for i := range frames {
		frames[i].Module, frames[i].Address, frames[i].Inlined = m.path, address, i < len(frames)-1
	}
	return frames
}

func mangled(name string) bool { return strings.HasPrefix(name, "_Z") }
