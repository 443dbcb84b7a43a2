// Package reproducer writes a snapshot as a folder with a C program that needs only OpenCL.
//
// main.c is generated, and tells the launches step by step. What is the same for every snapshot is in files/.
//
// Invariants:
//
//  1. Text from a trace reaches C only through quote, comment and outfile.PlainName, so it never becomes code.
//  2. The package names every file itself.
//  3. compare.c judges results by the same rules as a replay.
package reproducer

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/cltape/cltape/trace/snapshot"
)

//go:embed files
var files embed.FS

// generator fills a folder. Its first error sticks.
type generator struct {
	*snapshot.Snapshot
	file *trace.File
	dir  string
	err  error

	code     bytes.Buffer
	taken    map[string]int    // how often each file's name was asked for
	stored   map[string]string // the data files, by the keys of their blobs
	variable []string          // of each memory
}

// Write makes a new folder at path. The snapshot's data is in file.
func Write(path string, s *snapshot.Snapshot, file *trace.File) error {
	return outfile.WriteDir(path, func(dir string) error {
		g := &generator{Snapshot: s, file: file, dir: dir, taken: map[string]int{}, stored: map[string]string{}}
		fixed, _ := fs.Sub(files, "files")
		g.note(cmp.Or(os.CopyFS(dir, fixed), os.Mkdir(filepath.Join(dir, "kernels"), 0o777), os.Mkdir(filepath.Join(dir, "data"), 0o777)))
		g.heading()
		g.programs()
		g.launches()
		g.line("int main(int argc, char **argv) {")
		g.line("  return reproduce(argc, argv, %s, build_programs, run_launches);\n}", quote(g.deviceFact(api.CL_DEVICE_NAME)))
		g.save("main.c", g.code.Bytes())
		return g.err
	})
}

func (g *generator) note(err error) { g.err = cmp.Or(g.err, err) }

func (g *generator) line(format string, args ...any) { fmt.Fprintf(&g.code, format+"\n", args...) }

func (g *generator) deviceFact(name uint32) string {
	for _, f := range g.Device {
		if f.Name == name {
			return trace.Text(f.Value)
		}
	}
	return ""
}

func (g *generator) heading() {
	g.line("// A reproducer of %s, made by cltape extract.", comment(g.Title()))
	g.line("// The expected outputs are those of %s, driver %s.", comment(g.deviceFact(api.CL_DEVICE_NAME)), comment(g.deviceFact(api.CL_DRIVER_VERSION)))
	for _, remark := range g.Remarks {
		g.line("// Note: %s.", comment(remark))
	}
	g.line("//\n// \"make run\" builds and runs it, and \"./reproducer -h\" lists its options. The files in kernels/ are read at")
	g.line("// each run, so they can be edited.\n#include \"support.h\"\n")
}

// newName returns a path in the folder that no other file has, even where letter case does not count.
func (g *generator) newName(folder, stem, extension string) string {
	name := folder + "/" + stem
	key := strings.ToLower(name + extension)
	if g.taken[key]++; g.taken[key] > 1 {
		name += fmt.Sprint(".", g.taken[key])
	}
	return name + extension
}

// save writes a file, and returns its name as C.
func (g *generator) save(name string, content []byte) string {
	g.note(os.WriteFile(filepath.Join(g.dir, name), content, 0o666))
	return quote(name)
}

// data writes a blob unless a file has it already, and returns that file's name as C.
func (g *generator) data(blob trace.Blob, stem string) string {
	key := blob.Key()
	if g.stored[key] == "" && g.err == nil {
		g.stored[key] = g.newName("data", stem, ".bin")
		out, err := os.Create(filepath.Join(g.dir, g.stored[key]))
		if g.note(err); err == nil {
			g.note(cmp.Or(g.file.VisitBlob(blob, func(piece []byte) error {
				_, err := out.Write(piece)
				return err
			}), out.Close()))
		}
	}
	return quote(g.stored[key])
}

// quote returns a C string literal. Octal escapes end after three digits, and a question mark could begin a trigraph.
func quote(s string) string {
	out := []byte{'"'}
	for _, b := range []byte(s) {
		switch {
		case b == '"' || b == '\\' || b == '?':
			out = append(out, '\\', b)
		case b < ' ' || b > '~':
			out = fmt.Appendf(out, `\%03o`, b)
		default:
			out = append(out, b)
		}
	}
	return string(append(out, '"'))
}

var breaksComment = regexp.MustCompile(`[^ -~]|[\\?]`)

// comment returns text that cannot end or continue a // comment.
func comment(s string) string { return breaksComment.ReplaceAllString(s, "_") }

// byteList returns a C array of the bytes, with its size before it.
func byteList(data []byte) string {
	const perLine = 16
	list := ""
	for i, b := range data {
		if i%perLine == 0 && len(data) > perLine {
			list += "\n      "
		}
		list += fmt.Sprintf("0x%02x, ", b)
	}
	return fmt.Sprintf("%d, (const unsigned char[]){%s}", len(data), cmp.Or(strings.TrimSuffix(strings.ReplaceAll(list, " \n", "\n"), ", "), "0"))
}
