package viewer

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cltape/cltape/formats"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/tracetest"
)

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}

// workload has several blocks, and one slow launch of "needle" amid many others.
func workload(t testing.TB) (data []byte, needle int64) {
	b := tracetest.New(trace.Header{})
	b.Workload(20_000)
	queue, kernel := b.Queue(0), b.Kernel("needle")
	b.Run(queue, kernel, 1000)
	needle = b.NextCall()
	b.Run(queue, kernel, 900_000)
	b.Workload(20_000)
	return b.Bytes(t), needle
}

func TestQueriesOnALongTrace(t *testing.T) {
	data, needle := workload(t)
	c := newClient(t, tracetest.Open(t, data))
	s := ask[session](c, "session")
	info := s.Traces[0]
	screen := fmt.Sprintf("from=0&step=%d&pixels=101&lane=0&lanes=100", s.End/100)

	t.Run("a screen holds every span in few records", func(t *testing.T) {
		records, spans := c.spans(screen), 0.0
		for _, r := range records {
			spans += r.Count
		}
		want(t, "spans", int64(spans), info.Summary.Calls+info.Summary.Timed)
		if len(records) > 2*101*len(s.Tracks) {
			t.Errorf("%d records for 101 pixels of %d tracks", len(records), len(s.Tracks))
		}
	})
	t.Run("a search shows a match that shares its pixel", func(t *testing.T) {
		lit := slices.DeleteFunc(c.spans(screen+"&search=NEEDLE"), func(r shown) bool { return r.Dimmed == 1 })
		if len(lit) < 2 || lit[0].Count < 100 || info.Labels[int(lit[0].Label)].Kernel != "needle" {
			t.Errorf("lit: %+v", lit)
		}
		want(t, "last match", ask[match](c, "match?trace=0&search=needle&call=-1&direction=-1"), match{Total: 2, Position: 1, Call: int(needle)})
		want(t, "match after the last", ask[match](c, fmt.Sprint("match?trace=0&search=needle&direction=1&call=", needle)).Position, 0)
	})
	t.Run("a range agrees with the report", func(t *testing.T) {
		totals := map[string]int64{}
		for _, share := range ask[[]share](c, fmt.Sprint("range?from=0&to=", s.End)) {
			if share.Device {
				totals[share.Kernel] = share.Inside
			}
		}
		for _, k := range info.Kernels {
			want(t, k.Name, totals[k.Name], k.Total)
		}
		at := ask[detail](c, fmt.Sprint("call?trace=0&call=", needle)).Device
		part := ask[[]share](c, fmt.Sprintf("range?from=%d&to=%d", at.Start+5000, at.Start+5100))[0]
		want(t, "part of a launch", part, share{label{Function: "clEnqueueNDRangeKernel", Kernel: "needle", Kind: kernelKind}, true, 1, 100, 900_000})
	})
	t.Run("charts hold every launch", func(t *testing.T) {
		want(t, "slowest", int64(ask[launches](c, "kernel?trace=0&name=needle").Slowest), needle)
		l := ask[launches](c, "kernel?trace=0&name="+info.Kernels[0].Name)
		for _, buckets := range [][]bucket{l.Bins, l.Slices} {
			var count, total int64
			for _, b := range buckets {
				count, total = count+int64(b.Count), total+b.Total
			}
			want(t, "launches and time", [2]int64{count, total}, [2]int64{info.Kernels[0].Launches, info.Kernels[0].Total})
		}
	})
	t.Run("the call list reaches any row", func(t *testing.T) {
		const list = "calls?trace=0&thread=0&failed=0&count=10&"
		last := ask[callPage](c, list+"first=99999999")
		want(t, "last call", last.Rows[9].Call, info.Summary.Calls-1)
		page := ask[callPage](c, fmt.Sprint(list, "search=finish&around=", needle))
		want(t, "calls of clFinish", page.Total, 402)
		want(t, "middle row", page.Rows[5].Call, needle+1)
		if text := ask[detail](c, fmt.Sprint("call?trace=0&call=", needle)).Text; !strings.Contains(text, `"needle"`) {
			t.Errorf("the launch reads %s", text)
		}
	})
	t.Run("exports", func(t *testing.T) {
		for _, format := range formats.Exports {
			if w := c.try("/export/" + format.Name); w.Body.Len() < 100 || !strings.Contains(w.Header().Get("Content-Disposition"), "test"+format.Extensions[0]) {
				t.Errorf("%s: %d bytes, %v", format.Name, w.Body.Len(), w.Header())
			}
		}
	})
	t.Run("bad questions are refused", func(t *testing.T) {
		for _, query := range []string{"call?trace=1&call=0", "call?trace=0&call=99999999", "call?trace=0&call=-1", "arguments?trace=0&call=0",
			"source?trace=0&call=0&file=0", "kernel?trace=0&name=none", "range?from=NaN&to=1", "findings?trace=x", "neighbour?lane=99&time=0&call=0&steps=0",
			"spans?from=0&step=0&pixels=1&lane=0&lanes=1", "spans?from=0&step=1&pixels=99999999&lane=0&lanes=1", "contents"} {
			want(t, query, c.try("/api/"+query).Code, http.StatusUnprocessableEntity)
		}
	})
}

func TestACutTraceOpensAndSaysSo(t *testing.T) {
	data, _ := workload(t)
	c := newClient(t, tracetest.Open(t, data[:len(data)*2/3]))
	info := ask[session](c, "session").Traces[0]
	if len(info.Kernels) == 0 || !strings.Contains(strings.Join(info.Notices, "\n"), "incomplete") {
		t.Errorf("%d kernels, notices %q", len(info.Kernels), info.Notices)
	}
	want(t, "calls", int64(ask[callPage](c, "calls?trace=0&thread=0&failed=0&count=5&first=99999999").Total), info.Summary.Calls)
}

func TestTheLaunchThatAProgramDiedInHasArguments(t *testing.T) {
	b := tracetest.New(trace.Header{})
	kernel := b.Kernel("k")
	b.Call(api.ClSetKernelArg, tracetest.Args{"kernel": kernel, "size": 4, "value": []byte{7, 0, 0, 0}})
	fatal := b.Prepare(api.ClEnqueueNDRangeKernel, tracetest.Args{"queue": b.Queue(0), "kernel": kernel})
	fatal.Phase = trace.Entered
	which := fmt.Sprint("?trace=0&call=", b.Emit(fatal).Index)
	c := newClient(t, b.File(t))
	want(t, "launch", ask[detail](c, "call"+which).Launch, 0)
	want(t, "argument", ask[[]argument](c, "arguments"+which)[0].Value, "7")
}

func TestEachMomentCountsOnce(t *testing.T) {
	b := tracetest.New(trace.Header{})
	first, second, kernel := b.Queue(0), b.Queue(0), b.Kernel("k")
	event := b.NewObject()
	upload := b.Call(api.ClEnqueueWriteBuffer, tracetest.Args{"queue": first, "mem": b.Buffer(64), "size": 64, "event": event})
	one, other := b.Launch(first, kernel), b.Launch(second, kernel, tracetest.Args{"num_events": 1, "wait_list": event})
	b.Finish(first, 100_000)
	b.Write(tracetest.Timing(upload, 10_000, 20_000))
	b.Write(tracetest.Timing(one, 20_000, 40_000))
	b.Write(tracetest.Timing(other, 30_000, 55_000))
	c := newClient(t, b.File(t))

	a := ask[session](c, "session").Traces[0].Activity
	want(t, "kernels, transfers and builds", []int64{sum(a.Kernel), sum(a.Transfer), sum(a.Build)}, []int64{35_000, 10_000, b.Cost})
	for call, reason := range map[int64]string{one.Index: "ahead in the queue", other.Index: "in its wait list"} {
		waits := ask[detail](c, fmt.Sprint("call?trace=0&call=", call)).Waits
		if len(waits) != 1 || int64(waits[0].Call) != upload.Index || waits[0].Reason != reason || waits[0].Device.End != 20_000 {
			t.Errorf("call %d waited for %+v, want the upload %s", call, waits, reason)
		}
	}
}

func TestRanksShareAnAxisAndOtherTracesDoNot(t *testing.T) {
	for _, test := range []struct {
		ranks [2]string
		start int64
	}{{[2]string{"0", "1"}, 1e9}, {[2]string{"", ""}, 0}, {[2]string{"0", "0"}, 0}} {
		var files []*trace.File
		for i, rank := range test.ranks {
			files = append(files, tracetest.New(trace.Header{Rank: rank, Start: time.Unix(int64(i), 0)}).File(t))
		}
		want(t, fmt.Sprintf("start of the second of %q", test.ranks), ask[session](newClient(t, files...), "session").Traces[1].Start, test.start)
	}
}

func TestExtractCommandSurvivesTheShell(t *testing.T) {
	for _, path := range []string{"a.cltape", "my trace's $(echo x) `é`;\n*.cltape"} {
		output, err := exec.Command("sh", "-c", `cltape() { printf '%s|' "$@"; }; `+extractCommand(path, 7)).Output()
		if err != nil {
			t.Fatal(err)
		}
		want(t, "words", string(output), "extract|"+path+"|--launch|7|-o|launch7.cltape|")
	}
}
