package tracks_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/cltape/cltape/formats/chrome"
	"github.com/cltape/cltape/formats/perfetto"
	"github.com/cltape/cltape/formats/pprof"
	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/stats"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
	"github.com/google/pprof/profile"
	"pgregory.net/rapid"
)

// hostile draws a trace that is well formed and makes no sense: any functions, arguments and times.
func hostile(t *testing.T, draw *rapid.T) *trace.File {
	b := tracetest.New(trace.Header{})
	number := rapid.OneOf(rapid.Uint64Range(0, 12), rapid.Uint64())
	queue, kernel := b.Queue(0), b.Kernel("k")
	for range rapid.IntRange(0, 40).Draw(draw, "calls") {
		c := b.Prepare(api.ClEnqueueNDRangeKernel, tracetest.Args{"queue": queue, "kernel": kernel})
		if rapid.Bool().Draw(draw, "any function") {
			c = b.Prepare(api.ID(rapid.IntRange(0, len(api.Funcs)-1).Draw(draw, "function")), nil)
			for i, p := range c.Func.Params {
				if c.Args[i].Word = number.Draw(draw, "word"); p.Indirect {
					c.Args[i] = trace.Arg{Pointer: trace.Read, Data: tracetest.Words(rapid.SliceOfN(number, 0, 9).Draw(draw, "list")...)}
				}
			}
		}
		c.Result, c.Timed = number.Draw(draw, "result"), rapid.Bool().Draw(draw, "timed")
		b.Now, b.Stack = int64(number.Draw(draw, "time"))/4, uint32(number.Draw(draw, "stack"))
		b.Emit(c)
		start := number.Draw(draw, "start")
		b.Write(&trace.Timing{Call: c.Index - rapid.Int64Range(0, 2).Draw(draw, "back"), Weight: uint32(number.Draw(draw, "weight")),
			Queued: start - number.Draw(draw, "wait"), Submit: number.Draw(draw, "submit"), Start: start, End: start + number.Draw(draw, "duration")})
		b.Write(&trace.Fact{Object: trace.Object(number.Draw(draw, "object")), Name: api.CL_IMAGE_ELEMENT_SIZE, Value: tracetest.Words(start)})
	}
	return b.File(t)
}

func TestHostileTracesGiveValidOutputs(t *testing.T) {
	rapid.Check(t, func(draw *rapid.T) {
		timelines := timeline.Align(hostile(t, draw), hostile(t, draw))
		report := stats.Collect(timelines, stats.Options{Clocks: true, By: stats.By{Size: true, Caller: true}})
		text.Report(io.Discard, report, 0)
		var trace, gzipped bytes.Buffer
		err := errors.Join(json.NewEncoder(io.Discard).Encode(report), text.ReportCSV(io.Discard, report),
			perfetto.Write(io.Discard, timelines), chrome.Write(&trace, timelines), pprof.Write(&gzipped, timelines))
		if _, parseErr := profile.Parse(&gzipped); err != nil || parseErr != nil || !json.Valid(trace.Bytes()) {
			draw.Fatalf("%v, %v\n%s", err, parseErr, &trace)
		}
	})
}

type fullDisk struct{ writes int }

func (d *fullDisk) Write([]byte) (int, error) {
	d.writes++
	return 0, io.ErrShortWrite
}

func TestWriteErrorEndsTheExport(t *testing.T) {
	b, disk := tracetest.New(trace.Header{}), &fullDisk{}
	b.Workload(5000)
	if err := chrome.Write(disk, timeline.Align(b.File(t))); err != io.ErrShortWrite || disk.writes != 1 {
		t.Errorf("error %v after %d writes", err, disk.writes)
	}
}
