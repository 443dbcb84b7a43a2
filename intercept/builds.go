package intercept

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/include"
)

// maxOutlineBytes bounds what is kept of the sources of all live programs.
const maxOutlineBytes = 32 << 20

// text is a source or a list of names.
type text struct {
	data []byte
	lost bool // it was past a limit
}

func (t *text) add(piece []byte) {
	if t.lost = t.lost || len(t.data)+len(piece) > include.MaxBytes; !t.lost {
		t.data = append(t.data, piece...)
	}
}

func (t *text) take() (taken text) {
	taken, *t = *t, text{}
	return taken
}

// builds is what it takes to bundle the files that builds include.
type builds struct {
	process  *process
	outlines map[trace.Object]text // of the sources that have directives
	bytes    int
	onPoCL   bool                    // going by the platform that came into use last
	notes    map[*frame][]trace.Note // of the builds under way
}

func newBuilds(p *process) builds {
	return builds{process: p, outlines: map[trace.Object]text{}, notes: map[*frame][]trace.Note{}}
}

func (b *builds) keep(program trace.Object, source text) {
	outline := text{include.Outline(source.data), source.lost}
	if b.bytes+len(outline.data) > maxOutlineBytes {
		outline = text{lost: true}
	}
	if outline.lost || outline.data != nil {
		b.outlines[program] = outline
		b.bytes += len(outline.data)
	}
}

func (b *builds) forget(program trace.Object) {
	b.bytes -= len(b.outlines[program].data)
	delete(b.outlines, program)
}

// bundle writes the Include records of a build that has been entered, ahead of the call's own record.
// The shim holds the call's return until this is done, so the program cannot have removed the files.
func (d *decoder) bundle(headerNames text, f *frame) {
	b := &d.builds
	source := b.outlines[f.Arg("program").Object()]
	build, lost := include.Build{Source: source.data, Options: f.Arg("options").Text()}, source.lost
	names := headerNames.data
	for _, program := range f.Arg("headers").Words() {
		var name []byte
		name, names, _ = bytes.Cut(names, []byte{0})
		header := b.outlines[trace.Object(program)]
		build.Headers = append(build.Headers, include.Header{Name: string(name), Source: header.data})
		lost = lost || header.lost
	}
	// A process that died in the build has no working folder any more.
	dir := trace.WorkingDir{Path: cmp.Or(b.process.dir(), b.process.header.Dir), First: b.onPoCL}
	files, notes := include.Find(build, dir)
	for _, file := range files {
		d.out.Write(&trace.Include{Call: d.out.NextCall(), Dir: dir, Path: file.Path, Blob: d.out.Store(file.Content)})
	}
	if lost {
		notes = append(notes, include.Incomplete(errors.New("its source is too large to search")))
	}
	b.notes[f] = notes
}

func (d *decoder) buildEnded(f *frame) {
	for _, note := range d.builds.notes[f] {
		if f.Status == 0 {
			d.write(&note)
		}
	}
	delete(d.builds.notes, f)
}
