// Package formats lists what traces can be exported as. Each format has a package of its own below this one.
package formats

import (
	"io"

	"github.com/cltape/cltape/formats/chrome"
	"github.com/cltape/cltape/formats/perfetto"
	"github.com/cltape/cltape/formats/pprof"
	"github.com/cltape/cltape/trace/timeline"
)

// Export is a format for another tool to show.
type Export struct {
	Name       string                                      `json:"name"`
	Extensions []string                                    `json:"extensions"` // the usual one first
	Write      func(io.Writer, []*timeline.Timeline) error `json:"-"`
	Viewer     string                                      `json:"viewer"` // what opens it
}

// Exports lists the formats.
var Exports = []Export{
	{"pprof", []string{".pprof", ".pb.gz", ".prof"}, pprof.Write, "go tool pprof"},
	{"chrome", []string{".json"}, chrome.Write, "https://ui.perfetto.dev or chrome://tracing"},
	{"perfetto", []string{".pftrace", ".perfetto-trace", ".perfetto"}, perfetto.Write, "https://ui.perfetto.dev"},
}
