package reproducer

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/include"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/cltape/cltape/trace/snapshot"
)

func (g *generator) programs() {
	g.line("static cl_program programs[%d];\n\nstatic void build_programs(void) {", len(g.Programs))
	for i, p := range g.Programs {
		first := slices.IndexFunc(g.Launches, func(l snapshot.Launch) bool { return l.Program == i })
		program, stem := fmt.Sprintf("programs[%d]", i), outfile.PlainName(g.Launches[first].Kernel)
		switch {
		case len(p.Units) == 0:
			g.line("  %s = from_binary(%s);", program, g.save(g.newName("kernels", stem, ".bin"), g.load(p.Binary)))
			g.line("  build(%s, %s);", program, quote(p.Options))
		case p.Linked:
			parts := fmt.Sprint("parts", i)
			g.line("  cl_program %s[%d];", parts, len(p.Units))
			for j := range p.Units {
				part := fmt.Sprintf("%s[%d]", parts, j)
				g.compile(part, stem, g.unit(part, stem, &p.Units[j]))
			}
			g.line("  %s = link_programs(%s, %d, %s);", program, quote(p.Options), len(p.Units), parts)
		default:
			g.line("  build(%s, %s);", program, quote(g.unit(program, stem, &p.Units[0]).Options))
		}
	}
	g.line("}\n")
}

func (g *generator) load(blob trace.Blob) []byte {
	data, err := g.file.LoadBlob(blob)
	g.note(err)
	return data
}

// unit writes the making of a program, and returns what to build it with.
func (g *generator) unit(program, stem string, u *snapshot.Unit) include.Build {
	b := include.Build{Source: g.load(u.Code), Options: u.Options}
	if u.IL {
		g.line("  %s = from_il(%s);", program, g.save(g.newName("kernels", stem, ".spv"), b.Source))
		for _, c := range u.Constants {
			g.line("  specialize(%s, %d, %s);", program, uint32(c.ID), byteList(c.Value))
		}
		return b
	}
	for _, h := range u.Headers {
		b.Headers = append(b.Headers, include.Header{Name: trace.Text(g.load(h.Name)), Source: g.load(h.Code)})
	}
	b, err := g.unpack(u.Includes, b)
	g.note(err)
	g.line("  %s = from_source(%s);", program, g.save(g.newName("kernels", stem, ".cl"), bytes.TrimRight(b.Source, "\x00")))
	return b
}

func (g *generator) compile(program, stem string, b include.Build) {
	if len(b.Headers) == 0 {
		g.line("  compile(%s, %s, 0, NULL, NULL);", program, quote(b.Options))
		return
	}
	var sources, names []string
	for _, h := range b.Headers {
		name := g.newName("kernels", stem+"-"+outfile.PlainName(strings.TrimSuffix(path.Base(h.Name), ".h")), ".h")
		sources, names = append(sources, "from_source("+g.save(name, bytes.TrimRight(h.Source, "\x00"))+")"), append(names, quote(h.Name))
	}
	g.line("  compile(%s, %s, %d, (cl_program[]){%s},\n          (const char *[]){%s});", program, quote(b.Options), len(names),
		strings.Join(sources, ", "), strings.Join(names, ", "))
}

// unpack is include.Unpack into the folder, with paths that stay right wherever that is moved.
func (g *generator) unpack(bundle []trace.Include, b include.Build) (include.Build, error) {
	scratch, err := os.MkdirTemp("", "cltape-")
	if err != nil {
		return b, err
	}
	defer os.RemoveAll(scratch)
	b, err = include.Unpack(scratch, g.file, bundle, b)
	made, _ := os.ReadDir(scratch)
	if err != nil || len(made) == 0 {
		return b, err
	}
	from, err := filepath.Abs(filepath.Join(scratch, made[0].Name()))
	to := g.newName("kernels", "include", "")
	moved := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(from), []byte(to)) }
	b.Source, b.Options = moved(b.Source), strings.TrimSpace(string(moved([]byte(b.Options)))+" -I .")
	for i := range b.Headers {
		b.Headers[i].Source = moved(b.Headers[i].Source)
	}
	unpacked := os.DirFS(from)
	return b, cmp.Or(err, fs.WalkDir(unpacked, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return cmp.Or(err, os.Mkdir(filepath.Join(g.dir, to, name), 0o777))
		}
		text, err := fs.ReadFile(unpacked, name)
		g.save(filepath.Join(to, name), moved(text))
		return err
	}))
}
