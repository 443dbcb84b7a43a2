package text_test

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/stats"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
)

// reportOf returns a trace's report with each run of spaces made one.
func reportOf(f *trace.File, top int) string {
	var out strings.Builder
	text.Report(&out, stats.Collect(timeline.Align(f), stats.Options{}), top)
	return strings.Join(strings.FieldsFunc(out.String(), func(r rune) bool { return r == ' ' }), " ")
}

func wantInReport(t *testing.T, report string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(report, line) {
			t.Errorf("no %q in:\n%s", line, report)
		}
	}
}

func TestReportTables(t *testing.T) {
	wantInReport(t, reportOf(tracetest.Scene(t, trace.Header{}), 2),
		"Launches Share Total Min Median P99 Max Kernel\n 1 60.0% 3.00 µs 3.00 µs 3.00 µs 3.00 µs 3.00 µs blur\n",
		`=a"b\c,<i>\n\x1b[2J\xff`+"\n",
		"1 4.00 KiB 3.81 GiB/s 1.00 µs",
		"3 4.00 µs 0 ns 100.0% 1: Test GPU",
		"more; --top 0 shows all")
}

func TestReportMarksEstimates(t *testing.T) {
	b := tracetest.New(trace.Header{Timing: "sampled"})
	queue, short := b.Queue(0), b.Kernel("short")
	b.Run(queue, b.Kernel("long"), 4e6)
	for range 100 {
		for range 9 {
			passedOver := b.Prepare(api.ClEnqueueTask, tracetest.Args{"queue": queue, "kernel": short})
			passedOver.Timed = false
			b.Emit(passedOver)
		}
		timing := tracetest.Timing(b.Launch(queue, short), b.Now, b.Now+1000)
		timing.Weight, b.Now = 10, b.Now+10_000
		b.Write(timing)
	}
	wantInReport(t, reportOf(b.File(t), 0), "~80.0% 4.00 ms 4.00 ms", "1,000 100 ~20.0% ~1.00 ms ±1.3% ~1.00 µs", "--timing sampled", "19 times in 20")
}

func TestReportCSVKeepsTextInert(t *testing.T) {
	var out strings.Builder
	if err := text.ReportCSV(&out, stats.Collect(timeline.Align(tracetest.Scene(t, trace.Header{})), stats.Options{})); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil || rows[2][1] != `'=a"b\c,<i>\n\x1b[2J\xff` || rows[0][9]+"="+rows[2][9] != "total_ns=2000" {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestKernelsInCommandBuffers(t *testing.T) {
	b := tracetest.New(trace.Header{})
	buffer := b.Create(api.ClCreateCommandBufferKHR, tracetest.Args{"num_queues": 1, "queues": b.Queue(0)})
	for _, name := range []string{"once", "_Z5twicev", "_Z5twicev"} {
		b.Call(api.ClCommandNDRangeKernelKHR, tracetest.Args{"command_buffer": buffer, "kernel": b.Kernel(name)})
	}
	for range 3 {
		b.Call(api.ClEnqueueCommandBufferKHR, tracetest.Args{"command_buffer": buffer})
	}
	b.Call(api.ClReleaseCommandBufferKHR, tracetest.Args{"command_buffer": buffer})
	wantInReport(t, reportOf(b.File(t), 0), "Runs Kernel\n 6 twice()\n 3 once\n")
}
