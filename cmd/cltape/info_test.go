package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/tracetest"
)

func TestInfoFindsDamagedContents(t *testing.T) {
	b, content := tracetest.New(trace.Header{}), []byte("what the program sent")
	b.Write(&trace.Memory{Shape: trace.Linear(uint64(len(content))), Blob: b.Store(content)})
	whole := b.Bytes(t)
	for want, data := range map[string][]byte{`"complete": true`: whole, `"complete": false`: bytes.Replace(whole, content, bytes.ToUpper(content), 1)} {
		path := filepath.Join(t.TempDir(), "a.cltape")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		cltest.Env(nil).Cltape(t, "info", "--json", path).Want(t, 0, want)
	}
}
