package chrome_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"os"
	"testing"

	"github.com/cltape/cltape/formats/chrome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func TestScene(t *testing.T) {
	const golden = "testdata/scene.json"
	var out bytes.Buffer
	if err := chrome.Write(&out, timeline.Align(tracetest.Scene(t, trace.Header{PID: 1}))); err != nil || !json.Valid(out.Bytes()) {
		t.Fatalf("%v\n%s", err, &out)
	}
	if *update {
		if err := os.WriteFile(golden, out.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := cmp.Diff(string(want), out.String()); diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestRangeOfTimeKeepsTheMemoryInUse(t *testing.T) {
	var out bytes.Buffer
	line := timeline.New(tracetest.Scene(t, trace.Header{}))
	line.Filter = timeline.Filter{From: 2000, To: 2050}
	if err := chrome.Write(&out, []*timeline.Timeline{line}); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]int{`"ph":"C"`: 1, `"ts":2.000,"args":{"bytes":4096}`: 1, `"cat":"kernel"`: 1, `"cat":"api"`: 1, "wait list": 0} {
		if got := bytes.Count(out.Bytes(), []byte(text)); got != want {
			t.Errorf("%d of %s, want %d:\n%s", got, text, want, &out)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	tracetest.Benchmark(b, func(f *trace.File) { chrome.Write(io.Discard, timeline.Align(f)) })
}
