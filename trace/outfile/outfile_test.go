package outfile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cltape/cltape/trace/outfile"
)

func writing(text string, err error) func(io.Writer) error {
	return func(w io.Writer) error {
		io.WriteString(w, text)
		return err
	}
}

// wantFiles checks the names in the working folder, and what the file "out" holds.
func wantFiles(t *testing.T, names, content string) {
	t.Helper()
	found, _ := filepath.Glob("*")
	held, _ := os.ReadFile("out")
	if strings.Join(found, " ") != names || string(held) != content {
		t.Errorf("the folder has %q and the file %q, want %q and %q", found, held, names, content)
	}
}

func TestWholeOrNotAtAll(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := outfile.Write("out", nil, writing("first", nil)); err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat("out"); info.Mode() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
	failure := errors.New("failure")
	if err := outfile.Write("out", nil, writing(strings.Repeat("second", 1<<20), failure)); err != failure {
		t.Errorf("got %v", err)
	}
	if err := outfile.WriteDir("dir", func(string) error { return failure }); err != failure {
		t.Errorf("got %v", err)
	}
	wantFiles(t, "out", "first")
}

func TestLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("out", []byte("input"), 0o600), os.Symlink("out", "link")); err != nil {
		t.Fatal(err)
	}
	if err := outfile.Write("link", []string{"out"}, writing("lost", nil)); err == nil {
		t.Error("it wrote over its input")
	}
	wantFiles(t, "link out", "input")
	if err := outfile.Write("link", nil, writing("output", nil)); err != nil {
		t.Error(err)
	}
	wantFiles(t, "link out", "output")
}

func TestRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("out", nil, 0o600), os.MkdirAll("full/empty", 0o700)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		err  error
		want string
	}{
		{outfile.CheckWritable("absent/out"), "there is no folder absent"},
		{outfile.CheckWritable("out/out"), "cannot write out/out: not a directory"},
		{outfile.CheckWritable("full"), "full is a folder"},
		{outfile.CheckDir("absent/dir/"), "there is no folder absent"},
		{outfile.CheckDir("full"), "full exists"},
		{outfile.CheckDir("out"), "out exists"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("got %v, want %q", c.err, c.want)
		}
	}
	if err := outfile.WriteDir("full/empty/", func(string) error { return nil }); err != nil {
		t.Errorf("an empty folder gives %v", err)
	}
}
