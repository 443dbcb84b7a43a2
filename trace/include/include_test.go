package include_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/include"
)

type tree map[string]string

// write makes the files in dir, with @ standing for dir.
func (files tree) write(t testing.TB, dir string) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		os.MkdirAll(filepath.Dir(path), 0o700)
		var err error
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = os.Symlink(target, path)
		} else {
			err = os.WriteFile(path, []byte(strings.ReplaceAll(content, "@", dir)), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// bundled returns a trace that holds the files.
func bundled(t testing.TB, dir string, files []include.File) (f *trace.File, bundle []trace.Include) {
	var data bytes.Buffer
	w := trace.NewWriter(&data, trace.Header{})
	for _, file := range files {
		bundle = append(bundle, trace.Include{Dir: trace.WorkingDir{Path: dir}, Path: file.Path, Blob: w.Store(file.Content)})
	}
	w.Close()
	f, err := trace.NewFile("test", bytes.NewReader(data.Bytes()), int64(data.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return f, bundle
}

// preprocess returns the words that the system's C preprocessor makes of a build, run in dir.
func preprocess(b include.Build, dir string) (string, error) {
	cmd := exec.Command("sh", "-c", "cc -E -P -w -undef -nostdinc -I. "+b.Options+" -x c -")
	cmd.Dir, cmd.Stdin = dir, bytes.NewReader(b.Source)
	output, err := cmd.CombinedOutput()
	return strings.Join(strings.Fields(string(output)), " "), err
}

const stringify = "#define S(x) #x\n#define STR(x) S(x)\n"

// Each build is found, its files are all replaced by decoys, and it must still come out the same.
func TestBuildsSurviveTheirFiles(t *testing.T) {
	for name, c := range map[string]struct {
		files           tree
		source, options string
		later, want     string // options added at the replay, and its result
	}{
		"-I in each spelling": {files: tree{"a/1.h": "one", "b/2.h": "two", "c d é/3.h": "three", "e f/4.h": "four"},
			source: "#include <1.h>\n#include \"2.h\"\n# include\t<3.h>\n#include<4.h>", options: `-I a -I@/b -I"@/c d é" -I 'e f'`, want: "one two three four"},
		"the first folder wins": {files: tree{"a/x.h": "first", "b/x.h": "second"}, source: "#include <x.h>", options: "-Ia -Ib", want: "first"},
		"working folder":        {files: tree{"x.h": "here"}, source: `#include "x.h"`, want: "here"},
		"beside the includer": {files: tree{"a/x.h": `#include "y.h"`, "a/y.h": `#include "../z/z.h"`, "y.h": "wrong", "z/z.h": "right"},
			source: `#include "a/x.h"`, want: "right"},
		"absolute":      {files: tree{"x.h": `#include "@/y.h"`, "y.h": "far"}, source: `#include "@/x.h"`, want: "far"},
		"forced":        {files: tree{"a/x.h": "forced"}, source: "after", options: "-Ia -include x.h", want: "forced after"},
		"include_next":  {files: tree{"a/x.h": "a\n#include_next <x.h>", "b/x.h": "b"}, source: "#include <x.h>", options: "-Ia -Ib", want: "a b"},
		"__has_include": {files: tree{"a/x.h": "-"}, source: "#if __has_include(<x.h>) && !__has_include(\"no.h\")\nyes\n#endif", options: "-Ia", want: "yes"},
		"cycle":         {files: tree{"x.h": "#ifndef X\n#define X\nonce\n#include \"./x.h\"\n#endif"}, source: `#include "x.h"`, want: "once"},
		"through a link": {files: tree{"real/sub/x.h": `#include "../y.h"`, "real/y.h": "physical", "link": "-> real/sub"},
			source: `#include "link/x.h"`, want: "physical"},
		"once under two names": {files: tree{"a/x.h": "#pragma once\nonce", "b": "-> a"}, source: "#include \"a/x.h\"\n#include \"b/x.h\"", want: "once"},
		"as editors save them": {files: tree{"x.h": "\xef\xbb\xbf#include \"y.h\"\r\n__LINE__\r\n", "y.h": "y\r\n"},
			source: "\xef\xbb\xbf/* a\r\nb */ # /**/ inc\\\r\nlude \\\r\n\"x.h\" /* c\r\n*/\r\n__LINE__", want: "y 2 6"},
		"comments and strings": {files: tree{"x.h": "x"}, source: "\"/*\"\n#if 0\nit's\n#endif\n// /*\n#include \"x.h\"\n/* */", want: `"/*" x`},
		"hashcat's macros": {files: tree{"cl/a.h": "a\n#define NEXT M2S(INCLUDE_PATH/b.h)", "cl/b.h": "b"},
			source: "#include M2S(INCLUDE_PATH/a.h)\n#include NEXT", options: `-D INCLUDE_PATH=@/cl -D 'XM2S(x)=#x' -D 'M2S(x)=XM2S(x)'`, want: "a b"},
		"a quoted -D": {files: tree{"x.h": "x"}, source: "#include FILE", options: `-DFILE=\"@/x.h\"`, want: "x"},
		"pasting": {files: tree{"impl_float.h": "pasted"}, options: "-DT=float", want: "pasted",
			source: stringify + "#define CAT(a, b) a ## b\n#define IMPL(t) STR(CAT(impl_, t).h)\n#include IMPL(T)"},
		"a template used twice": {files: tree{"t.h": "#include PART\n#undef PART", "a.h": "a", "sub/b.h": "b"}, want: "a b",
			source: "#define PART \"a.h\"\n#include \"t.h\"\n#define PART \"@/sub/b.h\"\n#include \"t.h\""},
		"a default that -D overrides": {files: tree{"a.h": "a", "b.h": "b"}, options: `-DPART=\"b.h\"`, want: "b",
			source: "#ifndef PART\n#define PART \"a.h\"\n#endif\n#include PART"},
		"another device's branch": {files: tree{"cpu/x.h": "cpu", "gpu/x.h": "gpu"}, later: " -DGPU", want: "gpu", options: "-DROOT=@",
			source: stringify + "#ifdef GPU\n#define DIR ROOT/gpu\n#else\n#define DIR sub/../cpu\n#endif\n#include STR(DIR/x.h)"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, err := os.MkdirTemp("", "include")
			if err != nil {
				t.Fatal(err)
			}
			defer os.RemoveAll(dir)
			os.Mkdir(dir+"/sub", 0o700)
			c.files.write(t, dir)
			b := include.Build{Source: []byte(strings.ReplaceAll(c.source, "@", dir)), Options: strings.ReplaceAll(c.options, "@", dir)}
			if got, err := preprocess(include.Build{Source: b.Source, Options: b.Options + c.later}, dir); got != c.want {
				t.Fatalf("the original gives %q (%v)", got, err)
			}
			files, notes := include.Find(include.Build{Source: include.Outline(b.Source), Options: b.Options}, trace.WorkingDir{Path: dir})
			if notes != nil {
				t.Errorf("notes: %v", notes)
			}
			for name, content := range c.files {
				if !strings.HasPrefix(content, "-> ") {
					tree{name: "decoy"}.write(t, dir)
				}
			}
			t.Chdir(dir)
			f, bundle := bundled(t, dir, files)
			if b, err = include.Unpack(t.TempDir(), f, bundle, b); err != nil {
				t.Fatal(err)
			}
			b.Options += c.later
			if got, err := preprocess(b, dir); got != c.want {
				t.Errorf("got %q (%v), want %q, from %s\n%s", got, err, c.want, b.Options, b.Source)
			}
		})
	}
}

func TestHeadersComeBeforeFilesAndMayIncludeThem(t *testing.T) {
	dir := t.TempDir()
	tree{"lib/a.h": "shadowed", "disk.h": "disk"}.write(t, dir)
	b := include.Build{Source: []byte(`#include "lib/a.h"`), Headers: []include.Header{
		{Name: "lib/a.h", Source: []byte(`#include "b.h"`)}, {Name: "lib/b.h", Source: []byte(`#include "disk.h"`)}}}
	files, _ := include.Find(b, trace.WorkingDir{Path: dir})
	if len(files) != 1 || string(files[0].Content) != "disk" {
		t.Fatalf("found %q", files)
	}
	f, bundle := bundled(t, dir, files)
	parent := t.TempDir()
	got, err := include.Unpack(parent, f, bundle, b)
	if err != nil || !bytes.Equal(got.Source, b.Source) || !bytes.Equal(got.Headers[0].Source, b.Headers[0].Source) ||
		!bytes.Contains(got.Headers[1].Source, []byte(parent)) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNotes(t *testing.T) {
	dir := t.TempDir()
	tree{"large.h": "", "guarded.h": "#ifndef G\n#define G\n#include UNKNOWN\n#endif"}.write(t, dir)
	if os.Truncate(dir+"/large.h", include.MaxBytes+1) != nil || syscall.Mkfifo(dir+"/pipe.h", 0o600) != nil {
		t.Fatal("cannot make the files")
	}
	bomb := "#define M0 x\n"
	for i := range 60 {
		bomb += fmt.Sprintf("#define M%d M%d M%[2]d\n", i+1, i)
	}
	for source, want := range map[string]string{
		"#ifdef CONFIG\n#include CONFIG\n#include <stdio.h>\n#endif": "",
		"#include <opencl-c.h>": "unless the driver provides it",
		`#include "guarded.h"`:  "cannot tell which file #include UNKNOWN means",
		`#include "large.h"`:    "64 MiB",
		`#include "pipe.h"`:     "not a regular file",
		bomb + "#include M60":   "too intricate",
	} {
		files, notes := include.Find(include.Build{Source: []byte(source)}, trace.WorkingDir{Path: dir})
		if len(notes) != min(len(want), 1) || want != "" && !strings.Contains(notes[0].Text, want) {
			t.Errorf("%.40q gave %d files and %v, want %q", source, len(files), notes, want)
		}
	}
}

func TestUnpackStaysInItsFolder(t *testing.T) {
	outer := t.TempDir()
	tree{"secret.h": "secret"}.write(t, outer)
	t.Chdir(outer)
	parent := outer + "/a/b"
	os.MkdirAll(parent, 0o700)
	f, bundle := bundled(t, "/", []include.File{{Path: "/x.h", Content: []byte("x")}, {Path: outer + "/y.h", Content: []byte("y")}, {Path: "../../z.h"}})
	b, err := include.Unpack(parent, f, bundle, include.Build{Source: []byte(
		"#ifdef A\n#define F \"../../../../x.h\"\n#else\n#define F \"" + outer + "/y.h\"\n#endif\n#include F\n#include \"../../z.h\"")})
	if err != nil {
		t.Fatal(err)
	}
	filepath.WalkDir(outer, func(path string, entry os.DirEntry, _ error) error {
		if !entry.IsDir() && !strings.HasPrefix(path, parent+"/include") && entry.Name() != "secret.h" {
			t.Errorf("it wrote %s", path)
		}
		return nil
	})
	b.Source, b.Options = b.Source[:bytes.LastIndexByte(b.Source, '\n')], b.Options+" -DA"
	if got, err := preprocess(b, t.TempDir()); got != "x" {
		t.Errorf("got %q, %v", got, err)
	}

	for _, b := range []include.Build{
		{Source: []byte(`#include "secret.h"`)},
		{Source: []byte(`#include "` + outer + `/secret.h"`)},
		{Source: []byte(stringify + "#include STR(DIR/secret.h)"), Options: "-DDIR=" + outer},
		{Source: []byte("#include <../../../secret.h>"), Options: "-I " + parent},
		{Options: "-include " + outer + "/secret.h"},
	} {
		unpacked, err := include.Unpack(parent, f, nil, b)
		got, failed := preprocess(unpacked, outer)
		if err != nil || failed == nil || !strings.Contains(got, "not-in-the-trace/secret.h") {
			t.Errorf("%q gives %q, %v", b, got, err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(stringify+"#define F(a, ...) STR(a##__VA_ARGS__)\n#include F(/x,.h)\n#include G", "#include_next \\\n<x.h>", `-DG="/x.h" -D G=<y.h> -I"/" -include x.h`)
	f.Add("#define ONE < ## x.h ## >\n#define ONE <##x##>\n#include ONE", "", "")
	f.Fuzz(func(t *testing.T, source, file, options string) {
		held, bundle := bundled(t, "/", []include.File{{Path: "/x.h", Content: []byte(file)}, {Path: "/y.h"}})
		parent := t.TempDir()
		b, err := include.Unpack(parent, held, bundle, include.Build{Source: []byte(source), Options: options})
		if err == nil && bytes.Count(b.Source, []byte{'\n'}) != strings.Count(source, "\n") {
			t.Errorf("lines moved in %q", b.Source)
		}
		if entries, _ := os.ReadDir(parent); slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() }) {
			t.Errorf("it wrote beside its folder: %v", entries)
		}
	})
}

// BenchmarkFind measures sources that are large, and ones made to be costly.
func BenchmarkFind(b *testing.B) {
	for name, source := range map[string]string{
		"code":          strings.Repeat("x = f(y, \"z\"); // a comment\n", 1<<18),
		"definitions":   strings.Repeat("#define A 1\n", 1<<20),
		"directives":    strings.Repeat("#include <a>\n", 1<<20),
		"one long name": "#include " + strings.Repeat("A ", 1<<22),
		"nested calls":  "#define F(x) x x\n#include " + strings.Repeat("F(", 1<<10) + strings.Repeat(")", 1<<10),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(source)))
			b.ReportAllocs()
			for b.Loop() {
				include.Find(include.Build{Source: []byte(source)}, trace.WorkingDir{Path: "/nowhere"})
			}
		})
	}
}
