package sources_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/sources"
	"github.com/cltape/cltape/trace/tracetest"
)

func TestEditsAsUsersSaveThem(t *testing.T) {
	const recorded, edited = "kernel void k() {}\n", "kernel void k() { }\r\n"
	b := tracetest.New(trace.Header{})
	code := b.Store([]byte(recorded))
	b.Write(&trace.Memory{Role: trace.Element, Call: b.NextCall(), Shape: trace.Linear(code.Size()), Blob: code})
	b.Program = b.Create(api.ClCreateProgramWithSource, tracetest.Args{"context": b.Context})
	b.Call(api.ClBuildProgram, tracetest.Args{"program": b.Program})
	b.Launch(b.Queue(0), b.Kernel("../k"))
	file := b.File(t)
	listing, err := sources.Write(file, filepath.Join(t.TempDir(), "é dir"))
	if err != nil {
		t.Fatal(err)
	}
	name := listing.Sources[len(listing.Sources)-1].File

	for _, c := range []struct {
		files        map[string]string
		want, remark string
	}{
		{map[string]string{name: "\ufeff" + edited, name + "~": "backup", ".#" + name: "lock"}, edited, "replaces"},
		{map[string]string{strings.ToUpper(name): edited}, edited, "replaces"},
		{map[string]string{name: "\ufeff" + recorded}, recorded, "none of the trace's sources is changed"},
		{map[string]string{name: recorded, "mine.cl": edited}, recorded, "mine.cl is not used"},
	} {
		dir := t.TempDir()
		for name, content := range c.files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		edits, remarks, err := sources.ReadEdits(file, dir)
		got, _ := sources.Edited{File: file, Edits: edits}.LoadBlob(code)
		if err != nil || string(got) != c.want || !strings.Contains(strings.Join(remarks, "\n"), c.remark) {
			t.Errorf("%q gives %q, %q, %v", c.files, got, remarks, err)
		}
	}
}
