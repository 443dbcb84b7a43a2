package include

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace"
)

// Loader is a *trace.File, or something that stands for one.
type Loader interface {
	LoadBlob(trace.Blob) ([]byte, error)
}

// Unpack returns a build that reads the trace's copies of its files, and none of this machine's.
//
// Call it for each clBuildProgram or clCompileProgram of a program that has source, with that source and
// the recorded options, and with the call's Include records (see their Clone), even if there are none. Append any
// options of your own afterwards. The copies go in a new private folder inside parent, which the caller
// removes once the driver has finished building.
//
// Which file a directive means depends on the options, so the directives themselves are rewritten: where
// the Source of the result or of one of its Headers differs from the one given, build a program made from
// the new text in place of the old. A build that includes nothing comes back as it is, and makes no folder.
func Unpack(parent string, f Loader, bundle []trace.Include, b Build) (Build, error) {
	blobs, dir := map[string]trace.Blob{}, trace.WorkingDir{}
	for _, file := range bundle {
		blobs[file.Path], dir = file.Blob, file.Dir
	}
	s := newSearch(b, dir, func(file string, limit int) ([]byte, error) {
		blob, bundled := blobs[path.Clean(file)]
		if !bundled {
			return nil, fs.ErrNotExist
		} else if blob.Size() > uint64(limit) {
			return nil, errTooLarge
		}
		return f.LoadBlob(blob)
	})
	if s.references == nil && s.problems == nil {
		return b, nil
	}
	var err error
	if len(s.problems) > 0 {
		err = s.problems[0]
	} else {
		b, err = unpack(parent, s, b)
	}
	if err != nil {
		return Build{}, fmt.Errorf("cannot unpack a program's included files: %w", err)
	}
	return b, nil
}

// unpacker fills the folder of one build.
type unpacker struct {
	folder string
	copies map[*unit]string // their names in the folder
	// forwarders are for directives that only the compiler can settle: under each name that one may stand
	// for, a file that includes the copy.
	forwarders map[string]*unit
}

func unpack(parent string, s *search, b Build) (Build, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return b, err
	}
	if strings.ContainsAny(parent, "\"\\\r\n") {
		return b, fmt.Errorf("#include cannot name a file in %q; set TMPDIR to a folder with a plainer name", parent)
	}
	p := &unpacker{copies: nameCopies(s.files), forwarders: map[string]*unit{}}
	if p.folder, err = os.MkdirTemp(parent, "include"); err != nil {
		return b, err
	}
	for _, r := range s.references {
		p.redirect(r)
	}
	root, err := os.OpenRoot(p.folder)
	if err != nil {
		return b, err
	}
	defer root.Close()
	for _, u := range s.files {
		// Build logs then name the original, which outlives the copy.
		line := fmt.Appendf(nil, "#line 1 \"%s\"\n", unquotable.ReplaceAllString(path.Clean(u.path), "_"))
		if err := root.WriteFile(p.copies[u], append(line, bytes.TrimPrefix(u.edited(), []byte(byteOrderMark))...), 0o600); err != nil {
			return b, err
		}
	}
	extra, err := p.writeForwarders(root)
	result := Build{Source: s.source.edited(), Options: string(s.options.edited()) + extra, Headers: slices.Clone(b.Headers)}
	for i, h := range result.Headers {
		if u := s.headers[path.Clean(h.Name)]; bytes.Equal(u.original, h.Source) {
			result.Headers[i].Source = u.edited()
		}
	}
	return result, err
}

var unquotable = regexp.MustCompile(`["\\?[:cntrl:]]`)

// nameCopies gives one copy to files with #pragma once that are equal, as they may be one file under two names.
func nameCopies(files []*unit) map[*unit]string {
	names, byContent := map[*unit]string{}, map[string]string{}
	for i, u := range files {
		names[u] = fmt.Sprintf("cltape-%d.h", i)
		if u.once {
			names[u] = cmp.Or(byContent[u.plain], names[u])
			byContent[u.plain] = names[u]
		}
	}
	return names
}

func (p *unpacker) redirect(r *reference) {
	switch found := r.found(); {
	case len(found) > 1:
		for _, t := range r.targets {
			p.forward(t)
		}
	case len(found) == 1 && found[0].path != "":
		p.replace(r, p.copies[found[0]])
	case len(found) == 0:
		// It may be the driver's own header, so it stays unless it leads to a file that the build did not have.
		if i := slices.IndexFunc(r.targets, leadsOutside); i >= 0 {
			p.replace(r, "not-in-the-trace/"+unquotable.ReplaceAllString(path.Base(r.targets[i].path), "_"))
		}
	}
}

func leadsOutside(t target) bool {
	if !filepath.IsLocal(t.path) {
		return true
	}
	_, err := os.Stat(t.path)
	return err == nil
}

func (p *unpacker) replace(r *reference, name string) {
	file := p.folder + "/" + name
	if strings.HasPrefix(r.form, "-") {
		file = optionValue(file)
	}
	r.in.edits = append(r.in.edits, edit{r.start, r.end, fmt.Sprintf(r.form, file)})
}

// optionValue quotes only where it must, because not every driver takes quotes.
func optionValue(s string) string {
	if strings.ContainsAny(s, " \t'") {
		return `"` + s + `"`
	}
	return s
}

// forward serves one meaning of a directive. Where the name is spelt as a path, it gets a prefix that
// leads nowhere else. A bare word stays as it is, since the code may use it too.
func (p *unpacker) forward(t target) {
	prefix, in := "cltape_names/", t.place.in
	if path.IsAbs(t.path) {
		prefix = strings.TrimSuffix(prefix, "/")
	}
	if at := in.originalOffset(t.place.at); at > 0 && at < len(in.original) && (in.original[at-1] == '"' || path.IsAbs(t.path)) {
		in.edits = append(in.edits, edit{t.place.at, t.place.at, prefix})
		t.path = prefix + t.path
	}
	if t.unit != nil && t.unit.path != "" {
		p.forwarders[t.path] = t.unit
	}
}

// writeForwarders returns the option that makes the compiler find them.
func (p *unpacker) writeForwarders(root *os.Root) (option string, err error) {
	if len(p.forwarders) == 0 {
		return "", nil
	}
	// The folder lies deep enough for no name to climb out of it.
	depth := 0
	for name := range p.forwarders {
		depth = max(depth, strings.Count(name, ".."))
	}
	dir := "names" + strings.Repeat("/_", depth)
	for name, u := range p.forwarders {
		file := dir + "/" + name
		if err := root.MkdirAll(file[:strings.LastIndexByte(file, '/')], 0o700); err != nil {
			return "", err
		}
		if err := root.WriteFile(file, fmt.Appendf(nil, "#include \"%s/%s\"\n", p.folder, p.copies[u]), 0o600); err != nil {
			return "", err
		}
	}
	return " -I " + optionValue(p.folder+"/"+dir), nil
}
