package reproducer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cltape/cltape/formats/reproducer"
	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/snapshot"
	"github.com/cltape/cltape/trace/tracetest"
)

// Programs that run are tested with the replay engine, which takes their snapshots.
func TestNamesStayText(t *testing.T) {
	const name = "../" + tracetest.AwkwardName + "%s*/\n#error escaped ??/"
	b := tracetest.New(trace.Header{})
	blob := b.Store([]byte("some text"))
	unit := snapshot.Unit{Unit: trace.Unit{Code: blob, Options: name, Headers: []trace.EmbeddedHeader{{Name: b.Store([]byte(name)), Code: blob}}}}
	s := &snapshot.Snapshot{Device: []trace.Fact{{Name: api.CL_DEVICE_NAME, Value: []byte(name)}}, Remarks: []string{name + `\`},
		Programs: []snapshot.Program{{Units: []snapshot.Unit{unit, unit}, Linked: true, Options: name}},
		Memory:   []snapshot.Memory{{Function: api.ClCreateBuffer, Parent: snapshot.None, Size: blob.Size()}},
		Launches: []snapshot.Launch{{Selected: snapshot.Selected{Kernel: name}, Global: []uint64{1}, Writes: []snapshot.Data{{Blob: blob}},
			Args: []snapshot.Arg{{Kind: snapshot.Object, Name: name, Type: name}, {Memory: snapshot.None, Type: name, Data: make([]byte, 40)},
				{Memory: snapshot.None, Type: "float", Data: []byte{0, 0, 0xc0, 0x7f}}}}}}
	dir := filepath.Join(t.TempDir(), "out")
	if err := reproducer.Write(dir, s, b.File(t)); err != nil {
		t.Fatal(err)
	}
	cltest.Env(nil).Run(t, "make", "-C", dir, "CFLAGS=-std=c11 -Wall -Wextra -Werror").Want(t, 0)
	if code, _ := os.ReadFile(filepath.Join(dir, "main.c")); strings.ContainsFunc(string(code), func(r rune) bool { return r > '~' || r < ' ' && r != '\n' }) {
		t.Errorf("main.c is not plain text:\n%q", code)
	}
	beside, _ := os.ReadDir(filepath.Dir(dir))
	if kernels, _ := os.ReadDir(filepath.Join(dir, "kernels")); len(beside) != 1 || len(kernels) != 4 {
		t.Errorf("wrote %v, with the kernels %v", beside, kernels)
	}
}
