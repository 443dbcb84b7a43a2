package browsertest

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/tracetest"
)

// view starts `cltape view` for the rest of the test, and returns its address.
func view(t testing.TB, traces ...string) (string, *exec.Cmd) {
	t.Helper()
	cmd := cltest.Env(nil).Command(t, append([]string{cltest.Binary(t), "view", "--no-browser"}, traces...)...)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cmd.Wait() })
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("cltape view printed no address: %v", err)
	}
	return strings.TrimSpace(address), cmd
}

// open shows traces in a new browser, and fails the test if the page ever logs an error.
func open(t *testing.T, traces ...string) *page {
	t.Helper()
	address, _ := view(t, traces...)
	p := newPage(t)
	t.Cleanup(func() {
		if errors := p.consoleErrors(); len(errors) > 0 {
			t.Errorf("console errors: %q", errors)
		}
	})
	p.do(chromedp.Navigate(address))
	p.shows("main", "Where the time went")
	return p
}

// shows waits until the first element that a selector finds has each text.
func (p *page) shows(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.until(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
	}
}

// click clicks the first link or enabled button with a text.
func (p *page) click(text string) {
	p.t.Helper()
	find := fmt.Sprintf("[...document.querySelectorAll('a, button:enabled')].find((e) => e.innerText === %q)", text)
	p.until("!!" + find)
	p.do(chromedp.Click(chromedp.JSPath(find)))
}

func (p *page) press(keys string) { p.t.Helper(); p.do(chromedp.KeyEvent(keys)) }

// search types into the field that the slash key focuses. KeyEvent would type the slash too.
func (p *page) search(text string) {
	p.t.Helper()
	if _, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeRawKeyDown, Key: "/"}); err != nil {
		p.t.Fatal(err)
	}
	p.press(text)
}

// inView returns the length of time on the timeline, once the address says that it is not the given one.
func (p *page) inView(not int64) int64 {
	p.t.Helper()
	const length = "((p) => p.get('to') - p.get('from'))(new URLSearchParams(location.hash.slice(1)))"
	p.until(fmt.Sprint(length, " !== ", not))
	return eval[int64](p, length)
}

// lastLane returns a point in the middle of the timeline's lowest lane.
func (p *page) lastLane() (x, y float64) {
	at := eval[[2]float64](p, "((r) => [(200 + r.right) / 2, r.bottom - 24])(document.querySelector('.tracks canvas').getBoundingClientRect())")
	return at[0], at[1]
}

func mouse(event input.DispatchMouseEventType, x, y float64, set func(*input.DispatchMouseEventParams)) chromedp.Action[chromedp.Void] {
	return chromedp.MouseEvent(event, x, y, set)
}

// record records the tour of the test program under a name.
func record(t *testing.T, name string, flags ...string) string {
	path, program := filepath.Join(t.TempDir(), name), cltest.Compile(t, "../testdata/memory.c")
	cltest.PoCL(t).Cltape(t, append(append([]string{"record", "-o", path}, flags...), "--", program, "tour")...).Want(t, 0)
	return path
}

func TestTimelineAndLaunch(t *testing.T) {
	const name = "<script>window.pwned=1<img src=x onerror='window.pwned=1'>.cltape"
	p := open(t, record(t, name, "--stacks"))
	p.shows("#bar", name)
	p.shows(".overview", "Kernels", "add", "copy", "leak")

	p.click("Timeline")
	p.shows(".details", "Commands in view", "add")
	p.search("add")
	p.shows(".toolbar", "3 matches")
	p.press(kb.Enter)
	p.shows(".toolbar", "1 of 3")
	p.press(kb.Enter)
	p.shows(".toolbar", "2 of 3")
	p.shows(".arguments", "amount", "20")
	p.press(kb.Escape + kb.Escape)
	p.shows(".details", "Commands in view")

	// The search left the launch in the middle, so zooming in on it keeps it under the pointer.
	p.until("!location.hash.includes('call=')")
	fitted := p.inView(0)
	x, y := p.lastLane()
	p.do(mouse(chromedp.MouseWheel, x, y, func(e *input.DispatchMouseEventParams) { e.DeltaX, e.DeltaY = 1, 200 }))
	wide := p.inView(fitted)
	p.press("w")
	if narrow := p.inView(wide); wide <= fitted || narrow >= wide {
		t.Errorf("the view went from %d ns to %d by the wheel, and to %d by W", fitted, wide, narrow)
	}
	p.do(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
	p.shows(".tooltip", "add")
	p.do(chromedp.MouseClickXY(x, y))
	p.shows(".summary", "add", "Running", "1024", "twice", "memory.c:", "--launch 2 -o")
	p.shows(".arguments", "values", "global uint *", "amount", "20")
	p.shows(".source", "kernel void add(", "</pre><script>window.pwned = 1</script>")
	p.shows(".source .defined .keyword", "kernel")

	p.click("After")
	p.shows(".contents", "The first read-back after the launch", "121", "122")
	p.click("Before")
	p.shows(".contents", "The last upload before the launch", "1 other command", "100")
	p.click("Picture")
	p.shows(".contents figcaption", "32 × 32", "100", "1123")

	p.until("location.hash.includes('call=')")
	p.do(chromedp.Reload())
	p.shows(".summary", "--launch 2 -o")
	p.press(kb.ArrowLeft)
	p.shows(".summary", "--launch 1 -o")

	shifted := func(e *input.DispatchMouseEventParams) {
		e.Button, e.Buttons, e.ClickCount, e.Modifiers = input.MouseButtonLeft, 1, 1, int64(kb.ModifierShift)
	}
	p.do(mouse(chromedp.MousePressed, 210, y, shifted), mouse(chromedp.MouseMoved, 1270, y, shifted), mouse(chromedp.MouseReleased, 1270, y, shifted))
	p.shows(".details", "Commands in the range", "add")
	if eval[bool](p, "'pwned' in window || document.scripts.length !== 1 || document.images.length !== 1") {
		t.Error("text from the trace became markup")
	}
}

func TestKernelsCallsAndComparison(t *testing.T) {
	p := open(t, record(t, "a.cltape"), record(t, "b.cltape"))
	p.click("Kernels")
	const firstRow = ".list tbody tr"
	p.click("Launches")
	p.shows(firstRow, "add")
	p.do(chromedp.Click(chromedp.CSS("th[aria-sort] button")))
	p.shows(firstRow, "copy")
	p.click("copy")
	p.shows(".chosen", "Histogram", "Duration over time")
	p.shows(".source .defined", "void copy(")
	p.click("Slowest launch")
	p.shows(".arguments", "gain", "(0.25, -3)")
	p.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	p.shows(firstRow, "copy")

	p.click("Calls")
	p.search("ndrange" + kb.Escape)
	p.shows(".toolbar", "4 of ")
	p.press(kb.End)
	p.shows(".summary", "--launch 3 -o")
	p.shows("[aria-selected=true]", "clEnqueueNDRangeKernel", `"add"`)

	p.click("Compare")
	p.shows(".compare", "Median ratio")
	cells := eval[[]string](p, "[...[...document.querySelectorAll('tbody tr')].find((r) => r.innerText.startsWith('add')).cells].map((c) => c.innerText)")
	medians := eval[[2]float64](p, "fetch('api/session').then((r) => r.json()).then((s) => s.traces.map((t) => t.kernels.find((k) => k.name === 'add').median_ns))")
	ratio, _ := strconv.ParseFloat(strings.TrimSuffix(cells[7], "×"), 64)
	if off := ratio / (medians[1] / medians[0]); cells[1] != "3" || cells[2] != "3" || off < 0.99 || off > 1.01 {
		t.Errorf("the row is %q, and the medians are %v", cells, medians)
	}

	const ground = "getComputedStyle(document.body).backgroundColor"
	before := eval[string](p, ground)
	p.press("t")
	p.until(fmt.Sprintf("%s !== %q", ground, before))
}

func TestTracesThatLackSomethingExplainThemselves(t *testing.T) {
	untimed := record(t, "untimed.cltape", "--timing", "off", "--no-data")
	data, err := os.ReadFile(untimed)
	if err != nil {
		t.Fatal(err)
	}
	cut, idle := filepath.Join(t.TempDir(), "cut.cltape"), filepath.Join(t.TempDir(), "idle.cltape")
	for path, content := range map[string][]byte{cut: data[:len(data)-50], idle: tracetest.New(trace.Header{}).Bytes(t)} {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	p := open(t, untimed, cut, idle)
	p.shows("#notices", "--timing off")
	p.shows(".parts", "Not timed")
	p.click("Kernels")
	p.shows(".chosen", "No launch of this kernel was timed", "kernel void")
	p.click("First launch")
	p.shows(".details", "Not timed", "--no-data")
	p.click("Compare")
	p.shows("#notices", "cut.cltape is incomplete", "launched no kernel")
	p.shows(".compare", "Not measured", "Not timed")
	p.do(chromedp.Evaluate[chromedp.Void]("location.hash = 'view=kernels&trace=2'"))
	p.shows("main", "No kernels")
}
