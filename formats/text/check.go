package text

import (
	"fmt"
	"io"
	"strings"

	"github.com/cltape/cltape/formats/dump"
	"github.com/cltape/cltape/trace/check"
)

// framesShown is how much of a finding's stack is printed.
const framesShown = 8

// Check prints findings, the worst first.
func Check(w io.Writer, r *check.Result) {
	for _, f := range r.Findings {
		finding(w, f)
	}
	if !r.Complete {
		fmt.Fprintf(w, "The trace is incomplete, so only a part of the run was checked: %s.\n", Safe(r.Damage))
	}
	for _, skipped := range r.Skipped {
		fmt.Fprintf(w, "Not checked for %s.\n", skipped)
	}
	if len(r.Findings) == 0 {
		fmt.Fprintln(w, "No findings.")
		return
	}
	fmt.Fprintf(w, "%s, %s, %s of advice\n", Plural(r.Count(check.Error), "error"), Plural(r.Count(check.Warning), "warning"), Plural(r.Count(check.Advice), "piece"))
}

func finding(w io.Writer, f *check.Finding) {
	fmt.Fprintf(w, "%v: call %d: %s [%s]\n", f.Level, f.Call, Safe(f.Message), f.Rule)
	if f.Record != nil {
		format := dump.Formatter{Objects: f.Objects, Limit: dump.DefaultLimit}
		fmt.Fprintf(w, "  %s\n", format.Call(f.Record))
	}
	for _, frame := range f.Stack[:min(len(f.Stack), framesShown)] {
		fmt.Fprintf(w, "    at %s\n", Safe(dump.Frame(frame)))
	}
	for line := range strings.Lines(SafeLines(f.Log)) {
		fmt.Fprint(w, "  | ", line)
	}
	var totals []string
	if f.Count > 1 {
		totals = append(totals, Plural(f.Count, "time"))
	}
	if f.Bytes > 0 {
		totals = append(totals, Bytes(f.Bytes))
	}
	if f.Cost > 0 {
		totals = append(totals, Duration(f.Cost)+" lost")
	}
	if totals != nil {
		fmt.Fprintf(w, "  %s%s\n", when(f.Count > 1, "in all: "), strings.Join(totals, ", "))
	}
	if f.Hint != "" {
		fmt.Fprintf(w, "  hint: %s\n", f.Hint)
	}
	fmt.Fprintln(w)
}
