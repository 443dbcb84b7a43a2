package browsertest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/cltape/cltape/intercept/cltest"
)

// patience is how long a page may take to reach a state, on a busy machine.
const patience = time.Minute

// page is one tab of a browser that lasts for the test.
type page struct {
	t   testing.TB
	ctx context.Context

	mu     sync.Mutex
	errors []string
}

func chromium(t testing.TB) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	cltest.Missing(t, "the package chromium")
	return ""
}

// newPage starts a browser with a blank tab.
func newPage(t testing.TB) *page {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(patience))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)

	p := &page{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Type == chromedp.ConsoleError {
				p.mu.Lock()
				p.errors = append(p.errors, m.String())
				p.mu.Unlock()
			}
		}
	}()
	p.do(chromedp.EmulateViewport(1280, 800))
	return p
}

// consoleErrors returns the errors and uncaught exceptions so far.
func (p *page) consoleErrors() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.errors)
}

// run returns the result of an action, which must succeed.
func run[T any](p *page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, 2*patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatalf("%v; console: %q", err, p.consoleErrors())
	}
	return result
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, chromedp.Steps(steps...))
}

// eval returns the value of a JavaScript expression, or of the promise that it gives.
func eval[T any](p *page, expression string) T {
	p.t.Helper()
	return run(p, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// until waits for a JavaScript expression to be true.
func (p *page) until(expression string) {
	p.t.Helper()
	poll := chromedp.Poll[chromedp.Void](expression, chromedp.WithPollingInterval(20*time.Millisecond), chromedp.WithPollingTimeout(patience))
	if err := chromedp.Do(p.ctx, poll); err != nil {
		p.t.Fatalf("waiting for %s: %v; console: %q; page:\n%s", expression, err, p.consoleErrors(), eval[string](p, "document.body.innerText"))
	}
}

// The other tests pass on an empty console, so it must not be empty for want of listening.
func TestConsoleErrorsAreSeen(t *testing.T) {
	p := newPage(t)
	p.do(chromedp.Navigate("data:text/html,<script>console.error('logged'); window.ran = true; throw new Error('thrown')</script>"))
	p.until("window.ran")
	for deadline := time.Now().Add(patience); len(p.consoleErrors()) < 2; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("console errors: %q, want a logged and a thrown one", p.consoleErrors())
		}
	}
}
