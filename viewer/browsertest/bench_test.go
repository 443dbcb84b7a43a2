package browsertest

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/tracetest"
)

// navigation zooms from the whole run to single calls and back, panning on the way. For each turn of the
// wheel it gives the milliseconds until the server's answer had come, and until that had been drawn.
const navigation = `(async () => {
  const canvas = document.querySelector('.tracks canvas'), moves = [];
  let answered;
  const read = Response.prototype.arrayBuffer;
  Response.prototype.arrayBuffer = function () { return read.call(this).then((data) => (setTimeout(answered, 0, performance.now()), data)); };
  for (let i = 0; i < 240; i++) {
    const wheel = i % 2 ? { deltaX: i % 4 === 1 ? 150 : -150 } : { deltaY: i % 80 < 40 ? -220 : 215 };
    const answer = new Promise((resolve) => (answered = resolve)), start = performance.now();
    canvas.dispatchEvent(new WheelEvent('wheel', { ...wheel, clientX: 1000, clientY: 200 }));
    const came = await answer;
    await new Promise(requestAnimationFrame);
    moves.push([came - start, performance.now() - start]);
  }
  return moves;
})()`

// BenchmarkTenMillion times the command and a browser that is already running, in a window of 1920 by 1080.
func BenchmarkTenMillion(b *testing.B) {
	path := filepath.Join(b.TempDir(), "large.cltape")
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	builder := tracetest.NewOn(file, trace.Header{})
	builder.Workload(2_000_000)
	summary, err := builder.Close()
	if err != nil {
		b.Fatal(err)
	}
	cltest.Binary(b)
	p := newPage(b)
	p.do(chromedp.EmulateViewport(1920, 1080))

	var pictures, answers, frames []float64
	var peak int64
	for b.Loop() {
		start := time.Now()
		address, server := view(b, path)
		p.do(chromedp.Navigate(address + "#view=timeline"))
		p.until("performance.getEntriesByType('resource').some((entry) => entry.name.includes('api/spans'))")
		eval[float64](p, "new Promise(requestAnimationFrame)")
		pictures = append(pictures, time.Since(start).Seconds())
		for _, move := range eval[[][2]float64](p, navigation) {
			answers, frames = append(answers, move[0]), append(frames, move[1])
		}
		// The peak is to include everything that a user may ask for.
		p.search("cl\r")
		p.shows(".toolbar", "1 of 8,0")
		for _, view := range [][2]string{{"Overview", "Not checked"}, {"Kernels", "Histogram"}, {"Slowest launch", "mem#"}, {"Calls", "CL_SUCCESS"}} {
			p.click(view[0])
			p.shows("main", view[1])
		}
		server.Process.Signal(os.Interrupt)
		server.Wait()
		peak = max(peak, server.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10)
	}
	b.ReportMetric(float64(summary.Calls+summary.Commands), "events")
	b.ReportMetric(percentile(pictures, 50), "first-picture-s")
	b.ReportMetric(percentile(answers, 95), "p95-answered-ms")
	b.ReportMetric(percentile(frames, 95), "p95-drawn-ms")
	b.ReportMetric(float64(peak)/1e6, "peak-MB")
	b.ReportMetric(0, "ns/op")
}

func percentile(values []float64, percent int) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*percent/100]
}
