package viewer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/signature"
)

const (
	maxSource   = 8 << 20  // bytes of one file that are shown
	maxSearched = 64 << 20 // bytes of a program that are searched for a kernel
	maxFiles    = 4096
)

type sourceFile struct {
	name string
	code trace.Blob
}

// source is one file of a launch's program.
type source struct {
	Files   []string `json:"files"`
	File    int      `json:"file"`
	Text    string   `json:"text"`
	Line    int      `json:"line"` // of the kernel's definition, from 1, or 0 if it is not in this file
	Options string   `json:"options"`
	Missing string   `json:"missing"` // why there is no text, or not all of it

	parameters []signature.Param // if the file leaves no doubt about them
}

func (r *request) launch() (*store, int) {
	s, call := r.call()
	if r.err == nil && s.programOf(call) == nil {
		r.err = errors.New("that call did not launch a kernel")
	}
	return s, call
}

func launchSource(r *request) (any, error) {
	s, call := r.launch()
	file := r.int("file", -1, maxFiles)
	if r.err != nil {
		return nil, r.err
	}
	return s.source(call, file)
}

// source returns a file of a launch's program: for -1, the one that defines the kernel, or else the first.
func (s *store) source(call, file int) (*source, error) {
	program := s.programOf(call)
	files, err := s.filesOf(program)
	if err != nil {
		return nil, err
	}
	answer := &source{Files: []string{}, Options: program.Options}
	if len(files) == 0 {
		answer.Missing = whyNoSource(program)
		return answer, nil
	}
	if (program.FromBinary || program.Linked) && program.Units[0].Options != "" {
		answer.Options = program.Units[0].Options
	}
	for _, f := range files {
		answer.Files = append(answer.Files, f.name)
	}
	kernel := s.labels[s.calls.at(call).label].kernel.Name()
	show := func(i int) error {
		code, err := s.File.LoadBlob(files[i].code.Slice(0, maxSource))
		answer.File, answer.Text, answer.Missing = i, strings.TrimPrefix(string(code), "\uFEFF"), ""
		var definition signature.Function
		if strings.Contains(answer.Text, kernel) {
			definition = signature.Functions(code)[kernel]
		}
		if answer.Line, answer.parameters = definition.Line, definition.Params; files[i].code.Size() > maxSource {
			answer.Missing = "Only the first " + text.Bytes(maxSource) + " of the file are shown."
		}
		return err
	}
	for i, searched := 0, 0; file < 0 && i < len(files) && searched < maxSearched; i++ {
		if err := show(i); err != nil || answer.Line > 0 {
			return answer, err
		}
		searched += len(answer.Text)
	}
	return answer, show(max(0, min(file, len(files)-1)))
}

func whyNoSource(p *trace.Program) string {
	switch {
	case len(p.Units) > 0:
		return "The program was given as SPIR-V or another intermediate language, so the trace has no source."
	case p.FromBinary:
		return "The program was loaded as a binary, so the trace has no source. Record with --portable to get it."
	}
	return "The trace has no source for this kernel."
}

func (s *store) filesOf(p *trace.Program) (files []sourceFile, err error) {
	const longestName = 4096
	for i, unit := range p.Units {
		if unit.IL {
			continue
		}
		files = append(files, sourceFile{fmt.Sprint("Source ", i+1), unit.Code})
		for _, header := range unit.Headers[:max(0, min(len(unit.Headers), maxFiles-len(files)))] {
			name, err := s.File.LoadBlob(header.Name.Slice(0, longestName))
			if err != nil {
				return nil, err
			}
			files = append(files, sourceFile{trace.Text(name), header.Code})
		}
		for _, include := range unit.Includes[:max(0, min(len(unit.Includes), maxFiles-len(files)))] {
			files = append(files, sourceFile{include.Path, include.Blob})
		}
	}
	return files, nil
}
