package main

import (
	"path/filepath"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
)

func TestExamples(t *testing.T) {
	for _, example := range []struct {
		name     string
		launches int64
	}{{"matmul", 10}, {"pipeline", 16}, {"histogram", 2}} {
		t.Run(example.name, func(t *testing.T) {
			env := cltest.PoCL(t)
			path, result := env.Record(t, "--", cltest.Compile(t, filepath.Join(cltest.Root(), "examples", example.name+".c")))
			result.Want(t, 0, "right")
			if s := cltest.Open(t, path).Verify(); !s.Complete || s.Launches != example.launches || s.Replayable != trace.Faithful {
				t.Errorf("the trace has %+v", s)
			}
		})
	}
}
