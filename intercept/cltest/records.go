package cltest

import (
	"testing"

	"github.com/cltape/cltape/trace"
)

// Open opens a trace for the rest of the test.
func Open(t testing.TB, path string) *trace.File {
	t.Helper()
	f, err := trace.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

// Calls returns a complete trace's calls of one function, or of all for "", without the Entered records.
func Calls(t testing.TB, f *trace.File, name string) (calls []*trace.Call) {
	t.Helper()
	r := f.Reader()
	for record := range r.All() {
		if c, ok := record.(*trace.Call); ok && c.Phase != trace.Entered && (name == "" || c.Func.Name == name) {
			calls = append(calls, c.Clone())
		}
	}
	if r.Err() != nil {
		t.Fatal(r.Err())
	}
	return calls
}
