// Package stack reads the ELF files that another process runs, to tell how to unwind its frames and what
// they are called.
//
// Invariants:
//
//  1. It never touches the process's memory, which would take the right to debug it.
//  2. A file that is missing, stripped or damaged costs detail and nothing else.
//  3. Debug information loads in the background and is waited for only so long, since the program may
//     be waiting for the recorder meanwhile.
package stack

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/cltape/cltape/trace"
)

// patience is the longest that a Process waits for debug information, in all.
const patience = 3 * time.Second

// Process is the code of one running process. It is for one goroutine.
type Process struct {
	pid      int
	mappings ranges[mapping]
	modules  map[fileID]*module
	patience time.Duration // what is left of it
}

type fileID struct {
	path  string // empty for code made at run time
	inode uint64
}

type mapping struct {
	file   fileID
	offset uint64
}

// NewProcess returns a Process, which must be closed.
func NewProcess(pid int) *Process {
	return &Process{pid: pid, modules: map[fileID]*module{}, patience: patience}
}

// Close releases the files.
func (p *Process) Close() {
	for _, m := range p.modules {
		go m.close()
	}
}

// Refresh reads anew what the process has mapped. That is needed after it has unloaded a library.
func (p *Process) Refresh() {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.pid))
	if len(maps) == 0 {
		return // it has ended, and its last stacks are still to be named
	}
	p.mappings = p.mappings[:0]
	for line := range strings.Lines(string(maps)) {
		if _, access, _ := strings.Cut(line, " "); len(access) < 3 || access[2] != 'x' {
			continue
		}
		var r span[mapping]
		var skipped string
		fmt.Sscanf(line, "%x-%x %s %x %s %d", &r.start, &r.end, &skipped, &r.value.offset, &skipped, &r.value.file.inode)
		if at := strings.IndexByte(line, '/'); at >= 0 {
			r.value.file.path = strings.TrimSuffix(line[at:], "\n")
		}
		p.mappings = append(p.mappings, r)
	}
}

// locate returns the module of an address of code, and the address that the module's file has for it.
func (p *Process) locate(pc uint64) (m *module, address uint64) {
	r := p.mappings.find(pc)
	if r == nil {
		return nil, 0
	}
	file := r.value.file
	if m = p.modules[file]; m == nil {
		m = openModule(fmt.Sprintf("/proc/%d/root", p.pid), file.path)
		p.modules[file] = m
	}
	if file.path == "" {
		return m, pc
	}
	return m, m.address(pc - r.start + r.value.offset)
}

// Rule tells how to find the caller of the frame that a return address leads back to. The process must
// be waiting for the answer, so that the code is still mapped.
func (p *Process) Rule(returnAddress uint64) Rule {
	if p.mappings.find(returnAddress-1) == nil {
		p.Refresh()
	}
	m, address := p.locate(returnAddress - 1)
	if m == nil {
		return Rule{}
	}
	return m.rule(address)
}

// Frames returns the functions that are active at a return address, innermost first, or none if it is
// not one of code. Unless the answer is final, debug information is still loading.
func (p *Process) Frames(returnAddress uint64) (frames []trace.Frame, final bool) {
	m, address := p.locate(returnAddress - 1)
	if m == nil {
		return nil, true
	}
	if !m.ready() && p.patience > 0 {
		start := time.Now()
		select {
		case <-m.loaded:
		case <-time.After(p.patience):
		}
		p.patience -= time.Since(start)
	}
	final = m.ready()
	return m.frames(address, final), final
}

// span is a range of addresses and what lies there.
type span[T any] struct {
	start, end uint64
	value      T
}

// ranges are spans in order of their starts.
type ranges[T any] []span[T]

func (rs ranges[T]) sort() {
	slices.SortFunc(rs, func(a, b span[T]) int { return cmp.Compare(a.start, b.start) })
}

func (rs ranges[T]) find(address uint64) *span[T] {
	i := sort.Search(len(rs), func(i int) bool { return rs[i].start > address })
	if i == 0 || address >= rs[i-1].end {
		return nil
	}
	return &rs[i-1]
}
