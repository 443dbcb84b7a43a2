package main

import (
	"path/filepath"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
)

var released = filepath.Join(cltest.Root(), "trace/testdata/version1.cltape")

// The trace has a record of every kind but a note. Neither it nor what is expected of it may ever change.
func TestTraceOfFormatVersion1(t *testing.T) {
	env, path := cltest.PoCL(t), released
	env.Cltape(t, "info", "--verify", "--json", path).Want(t, 0, `"complete": true`, `"calls": 25`, `"bytes_in": 832`, `"replayable": "faithful"`)
	env.Cltape(t, "report", "--json", path).Want(t, 0, `"name": "advance"`, `"launches": 3`, `"total_ns": 47298`, `"median_ns": 11932`)
	env.Cltape(t, "dump", "--full", path).Want(t, 0, "CL_MAP_WRITE", "CL_INVALID_ARG_INDEX", "step.h", "sample.c")
	env.Cltape(t, "replay", "--json", path).Want(t, 0, `"verdict": "match"`, `"checked_bytes": 832`)
	env.Cltape(t, "replay", "--build-options=-DSKEW=1", path).Want(t, 1)
}
