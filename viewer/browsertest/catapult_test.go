package browsertest

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/cltape/cltape/intercept/cltest"
)

const catapultPage = `<!doctype html>
<script src="webcomponents.min.js"></script>
<link rel="import" href="trace_viewer_full.html">
<script>document.addEventListener('WebComponentsReady', () => { window.ready = true })</script>`

// importAndShow gives the export to Catapult's importer and its timeline, and returns what they made of it.
const importAndShow = `(async () => {
	const model = new tr.Model();
	new tr.importer.Import(model, new tr.importer.ImportOptions()).importTraces([await (await fetch('export.json')).text()]);
	const view = document.createElement('tr-ui-timeline-view');
	view.track_view_container = Object.assign(document.createElement('track-view-container'), {id: 'track_view_container'});
	Polymer.dom(view).appendChild(view.track_view_container);
	Polymer.dom(document.body).appendChild(view);
	view.model = model;
	await view.builtPromise;
	const kernels = model.getAllThreads().flatMap(thread => thread.sliceGroup.slices).filter(slice => slice.category === 'kernel');
	return {
		Warnings: model.importWarnings.map(warning => warning.message),
		Kernels: kernels.length,
		Nanoseconds: kernels.reduce((sum, slice) => sum + Math.round(slice.duration * 1e6), 0),
		Arrows: model.flowEvents.reduce((count, flow) => {
			const name = flow.startSlice.title + ' > ' + flow.endSlice.title;
			return {...count, [name]: (count[name] ?? 0) + 1};
		}, {}),
		Counters: model.getAllCounters().length,
		Shown: view.trackView.model === model,
	};
})()`

// Catapult is the viewer behind chrome://tracing. Go ships a copy for its own traces.
func TestCatapultLoadsTheChromeExport(t *testing.T) {
	env := cltest.PoCL(t)
	path, _ := env.Record(t, "--", cltest.Compile(t, filepath.Join(cltest.Root(), "examples/pipeline.c")))
	export := env.Cltape(t, "export", path, "--format", "chrome", "-o", "-").Want(t, 0).Stdout
	goroot := strings.TrimSpace(env.Run(t, "go", "env", "GOROOT").Want(t, 0).Stdout)

	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(filepath.Join(goroot, "src/internal/trace/traceviewer/static"))))
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte(catapultPage)) })
	mux.HandleFunc("/export.json", func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte(export)) })
	server := httptest.NewServer(mux)
	defer server.Close()

	p := newPage(t)
	p.do(chromedp.Navigate(server.URL))
	p.until("window.ready")
	got := eval[struct {
		Warnings          []string
		Kernels, Counters int
		Nanoseconds       int64
		Arrows            map[string]int
		Shown             bool
	}](p, importAndShow)

	want := cltest.Open(t, path).Summary().Kernels[0]
	if len(got.Warnings) > 0 || got.Kernels != 16 || got.Nanoseconds != want.Total || got.Counters != 1 || !got.Shown {
		t.Errorf("Catapult has %+v of %+v", got, want)
	}
	for _, arrow := range []string{"clEnqueueNDRangeKernel > scramble", "clEnqueueWriteBuffer > scramble", "scramble > clEnqueueReadBuffer"} {
		if got.Arrows[arrow] != 16 {
			t.Errorf("want 16 arrows %q among %v", arrow, got.Arrows)
		}
	}
}
