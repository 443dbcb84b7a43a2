// Package sources writes out the source texts of a trace, and finds a user's edits of them.
//
// A file's name ends in a hash of the recorded text, and that alone says which text it stands for. So one
// folder serves a recording, what was extracted from it, and a later recording of the same program.
package sources

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/zeebo/xxh3"
)

// Source is a distinct text: that of a program, of an embedded header, or of an included file.
type Source struct {
	File     string   `json:"file"`
	Size     uint64   `json:"size"`
	Kernels  []string `json:"kernels"`            // that the trace launches
	Options  []string `json:"options"`            // that it is built with
	Included string   `json:"included,omitempty"` // the name under which programs include it

	blob trace.Blob
	hash string
}

// Listing is a trace's sources.
type Listing struct {
	Sources []*Source `json:"sources"`
	Remarks []string  `json:"remarks"`
}

// maxListed bounds the kernels and the options of a source.
const maxListed = 256

func add(list []string, text string) []string {
	if len(list) >= maxListed || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

func hashOf(text []byte) string { return fmt.Sprintf("%010x", xxh3.Hash(text)>>24) }

// lister is the state of List.
type lister struct {
	Listing
	file           *trace.File
	objects        trace.Objects
	programs       trace.Programs
	byBlob, byHash map[string]*Source
	err            error
}

// List returns the sources that a trace builds, in the order of their first builds.
func List(file *trace.File) (*Listing, error) {
	l := &lister{Listing: Listing{[]*Source{}, []string{}}, file: file, byBlob: map[string]*Source{}, byHash: map[string]*Source{}}
	var lastKernel trace.Object
	r := file.Reader()
	for record := r.Next(); record != nil && l.err == nil; record = r.Next() {
		l.objects.Add(record)
		l.programs.Add(record)
		switch c, ok := record.(*trace.Call); {
		case !ok || c.Phase == trace.Entered:
		case c.Func.ID == api.ClBuildProgram || c.Func.ID == api.ClCompileProgram:
			l.addBuild(l.programs.Get(c.Args[0].Object()))
		case (c.Func.Command == api.Launch || c.Func.ID == api.ClCommandNDRangeKernelKHR) && c.At(c.Func.Kernel).Object() != lastKernel:
			lastKernel = c.At(c.Func.Kernel).Object()
			l.addKernel(l.objects.Get(lastKernel))
		}
	}
	if r.Err() != nil {
		l.Remarks = append(l.Remarks, fmt.Sprintf("there may be more: %v", r.Err()))
	}
	for _, s := range l.Sources {
		stem, extension := strings.TrimSuffix(path.Base(s.Included), path.Ext(s.Included)), ".h"
		if s.Included == "" {
			stem, extension = cmp.Or(append(slices.Clone(s.Kernels), "program")...), ".cl"
		}
		s.File = outfile.PlainName(stem) + "-" + s.hash + extension
	}
	return &l.Listing, l.err
}

func (l *lister) source(blob trace.Blob) *Source {
	key := blob.Key()
	if l.byBlob[key] == nil {
		text, err := l.file.LoadBlob(blob)
		l.err = cmp.Or(l.err, err)
		hash := hashOf(text)
		if l.byHash[hash] == nil {
			l.byHash[hash] = &Source{Size: blob.Size(), Kernels: []string{}, Options: []string{}, blob: blob, hash: hash}
			l.Sources = append(l.Sources, l.byHash[hash])
		}
		l.byBlob[key] = l.byHash[hash]
	}
	return l.byBlob[key]
}

func (l *lister) addBuild(p *trace.Program) {
	if p == nil {
		return
	} else if p.FromBinary && len(p.Units) == 0 {
		l.Remarks = add(l.Remarks, "a program came from a vendor binary; record with --portable to get its source")
	}
	for _, unit := range p.Units {
		if unit.IL {
			l.Remarks = add(l.Remarks, "a program came as SPIR-V, which has no source")
			continue
		}
		s := l.source(unit.Code)
		s.Options = add(s.Options, unit.Options)
		for _, h := range unit.Headers {
			name, err := l.file.LoadBlob(h.Name)
			l.source(h.Code).Included, l.err = trace.Text(name), cmp.Or(l.err, err)
		}
		for _, file := range unit.Includes {
			l.source(file.Blob).Included = file.Path
		}
	}
}

func (l *lister) addKernel(kernel *trace.Info) {
	if kernel == nil || kernel.Parent == nil || l.programs.Get(kernel.Parent.ID) == nil {
		return
	}
	for _, unit := range l.programs.Get(kernel.Parent.ID).Units {
		if !unit.IL {
			s := l.source(unit.Code)
			s.Kernels = add(s.Kernels, kernel.Name())
		}
	}
}

// Write puts a trace's sources in a new folder.
func Write(file *trace.File, dir string) (*Listing, error) {
	if err := outfile.CheckDir(dir); err != nil {
		return nil, err
	}
	l, err := List(file)
	if err != nil {
		return nil, err
	} else if len(l.Sources) == 0 {
		return nil, errors.New(strings.Join(append([]string{file.Path + " builds no source"}, l.Remarks...), ": "))
	}
	return l, outfile.WriteDir(dir, func(dir string) error {
		for _, s := range l.Sources {
			text, err := file.LoadBlob(s.blob)
			if err := cmp.Or(err, os.WriteFile(filepath.Join(dir, s.File), text, 0o600)); err != nil {
				return err
			}
		}
		return nil
	})
}
