package pprof_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/cltape/cltape/formats/pprof"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
)

func export(t *testing.T, f *trace.File) *profile.Profile {
	var out bytes.Buffer
	if err := pprof.Write(&out, timeline.Align(f)); err != nil {
		t.Fatal(err)
	}
	p, err := profile.Parse(&out)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSamples(t *testing.T) {
	got := map[string]string{}
	for _, s := range export(t, tracetest.Scene(t, trace.Header{})).Sample {
		var stack []string
		for _, l := range s.Location {
			for _, line := range l.Line {
				stack = append(stack, fmt.Sprint(line.Function.Name, ":", line.Line))
			}
		}
		got[strings.Join(stack, " ")] += fmt.Sprint(s.Value, s.Label)
	}
	for stack, want := range map[string]string{
		"blur:0 clEnqueueNDRangeKernel:0 step<float>:12 main:30": "[3000 0 1 0] map[device:[Test GPU] global_size:[1024] local_size:[auto] queue:[queue#5]]",
		"clEnqueueNDRangeKernel:0 step<float>:12 main:30":        "[0 100 0 0] map[]",
		"clEnqueueWriteBuffer:0":                                 "[0 100 0 0] map[][1000 0 0 4096] map[device:[Test GPU] queue:[queue#4]]",
	} {
		if diff := cmp.Diff(want, got[stack]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", stack, diff)
		}
	}
}

func TestSizesThatNeverRepeatShareASample(t *testing.T) {
	const launches = 60_000
	b := tracetest.New(trace.Header{})
	queue, kernel := b.Queue(0), b.Kernel("k")
	for i := range launches {
		b.Launch(queue, kernel, tracetest.Args{"global_size": i + 1})
	}
	p, total := export(t, b.File(t)), int64(0)
	for _, s := range p.Sample {
		total += s.Value[2]
	}
	if total != launches || len(p.Sample) > 51_000 {
		t.Errorf("%d launches in %d samples", total, len(p.Sample))
	}
}

func BenchmarkWrite(b *testing.B) {
	tracetest.Benchmark(b, func(f *trace.File) { pprof.Write(io.Discard, timeline.Align(f)) })
}
