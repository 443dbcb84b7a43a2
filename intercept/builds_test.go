package intercept_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
)

// includes returns the contents of a trace's bundled files, each of which must come just before its build.
func includes(t *testing.T, path string) map[string]string {
	t.Helper()
	f, files, owner := cltest.Open(t, path), map[string]string{}, int64(-1)
	for record := range f.Reader().All() {
		switch r := record.(type) {
		case *trace.Include:
			content, err := f.LoadBlob(r.Blob)
			if err != nil {
				t.Fatal(err)
			}
			files[r.Path], owner = string(content), r.Call
		case *trace.Call:
			if owner >= 0 && (r.Index != owner || r.Func.Param("options") < 0) {
				t.Errorf("a file of call %d came before call %d, %s", owner, r.Index, r.Func.Name)
			}
			owner = -1
		}
	}
	return files
}

func TestIncludedFilesAreBundled(t *testing.T) {
	program, dir := cltest.Compile(t, "testdata/builds.c"), t.TempDir()
	path, _ := cltest.PoCL(t).Record(t, program, "short_lived_header", dir)
	if got, want := includes(t, path), map[string]string{dir + "/answer.h": "#define ANSWER 42"}; !maps.Equal(got, want) {
		t.Errorf("bundled %q, want %q", got, want)
	}

	cltest.PoCL(t).Cltape(t, "replay", path).Want(t, 0, "Verdict: match")

	// The compiler lacked the file as well, so a replay loses nothing.
	path, _ = cltest.PoCL(t).Record(t, program, "missing_header")
	cltest.Env(nil).Cltape(t, "info", "--json", path).Want(t, 0, `"faithful"`)
}

// Runtimes disagree on whether the working folder or -I comes first.
func TestTheFileThatTheDriverChoseIsBundled(t *testing.T) {
	program, dir := cltest.Compile(t, "testdata/builds.c"), t.TempDir()
	os.Mkdir(dir+"/sub", 0o700)
	os.WriteFile(dir+"/answer.h", []byte("#define ANSWER 1"), 0o600)
	os.WriteFile(dir+"/sub/answer.h", []byte("#define ANSWER 2"), 0o600)
	t.Chdir(dir)
	for _, c := range []struct {
		env          cltest.Env
		file, answer string
	}{{cltest.PoCL(t), "answer.h", "1"}, {cltest.Rusticl(t), "sub/answer.h", "2"}} {
		path, result := c.env.Record(t, program, "embedded_header", "-I sub")
		result.Want(t, 0, "answer "+c.answer)
		if got, want := includes(t, path), map[string]string{filepath.Join(dir, c.file): "#define ANSWER " + c.answer}; !maps.Equal(got, want) {
			t.Errorf("bundled %q, want %q", got, want)
		}
	}
}
