package main

import (
	"path/filepath"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
)

func example(t *testing.T, name string) string {
	return cltest.Compile(t, filepath.Join(cltest.Root(), "examples", name+".c"))
}

func TestExamples(t *testing.T) {
	for name, launches := range map[string]int64{"matmul": 10, "pipeline": 16, "histogram": 2, "brighten": 1} {
		t.Run(name, func(t *testing.T) {
			env := cltest.PoCL(t)
			path, result := env.Record(t, "--", example(t, name))
			result.Want(t, 0, "right")
			if s := cltest.Open(t, path).Verify(); !s.Complete || s.Launches != launches || s.Replayable != trace.Faithful {
				t.Errorf("the trace has %+v", s)
			}
			env.Cltape(t, "replay", path).Want(t, 0, "Verdict: match")
		})
	}
}
