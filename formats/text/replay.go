package text

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace/timeline"
)

// Devices prints the devices that a replay can use.
func Devices(w io.Writer, devices []outcome.Device) {
	t := Table{Align: "lllrrll"}
	t.Row("ID", "Type", "Name", "Units", "Memory", "Platform", "Driver")
	for _, d := range devices {
		t.Row(d.ID, d.Type, d.Name, Count(int64(d.ComputeUnits)), Bytes(d.Memory), d.Platform, d.Driver)
	}
	t.Print(w)
}

// Replayed prints a replay's result, with its verdict last.
func Replayed(w io.Writer, r *outcome.Result) {
	fmt.Fprintf(w, "Replayed %s and %s in %s", Plural(r.Calls, "call"), Plural(r.Launches, "launch"), Duration(r.Duration))
	if len(r.Devices) > 0 {
		fmt.Fprintf(w, " on %s", deviceNames(r.Devices))
	}
	if len(r.Against) > 0 {
		fmt.Fprintf(w, ", against %s", deviceNames(r.Against))
	}
	fmt.Fprintln(w)
	for _, adaptation := range r.Adaptations {
		fmt.Fprintf(w, "  adapted: %s\n", Safe(adaptation))
	}
	if r.Output != "" {
		fmt.Fprintf(w, "Wrote %s\n", Safe(r.Output))
	}
	replayedKernels(w, r)
	const mismatchesShown = 5
	shown := r.Mismatches[:min(len(r.Mismatches), mismatchesShown)]
	for _, m := range shown {
		mismatch(w, m, len(r.Against) > 0)
	}
	if more := r.MismatchCount - int64(len(shown)); more > 0 {
		fmt.Fprintf(w, "\n... and %s more; --json lists the first %d\n", Count(more), len(r.Mismatches))
	}
	fmt.Fprintln(w)
	divergence(w, r.FirstDivergence)
	printRemarks(w, r.Remarks)
	fmt.Fprintln(w, replayVerdict(r))
}

func deviceNames(devices []outcome.Device) string {
	var names []string
	for _, d := range devices {
		names = append(names, Safe(fmt.Sprintf("%s %s (%s)", d.ID, d.Name, d.Platform)))
	}
	return strings.Join(names, " and ")
}

func replayedKernels(w io.Writer, r *outcome.Result) {
	if len(r.Kernels) == 0 {
		return
	}
	const kernelsShown = 20
	t := Table{Align: "rrrrrl"}
	heading := []string{"Launches", "Recorded", "Replayed", "Total ratio", "Median", "Kernel"}
	if r.Repeats > 0 {
		t.Align, heading = "r"+t.Align, append(heading[:5], "Spread", "Kernel")
	}
	t.Row(heading...)
	for _, k := range r.Kernels[:min(len(r.Kernels), kernelsShown)] {
		ratio, median := "-", "-"
		if k.Replayed.Timed > 0 {
			median = Duration(k.Replayed.Median)
		}
		if k.Recorded.Total > 0 && k.Replayed.Timed > 0 {
			ratio = fmt.Sprintf("%.2fx", float64(k.Replayed.Total)/float64(k.Recorded.Total))
		}
		row := []string{Count(k.Launches), totalTime(k.Recorded.Total, k.Recorded.Timed, k.Launches),
			totalTime(k.Replayed.Total, k.Replayed.Timed, k.Launches*int64(max(r.Repeats, 1))), ratio, median}
		if r.Repeats > 0 {
			row = append(row, percent(k.Replayed.Spread))
		}
		t.Row(append(row, timeline.Demangle(k.Name))...)
	}
	fmt.Fprintln(w)
	t.Print(w)
	if more := len(r.Kernels) - kernelsShown; more > 0 {
		fmt.Fprintf(w, "... and %s, which --json lists\n", Plural(int64(more), "more kernel"))
	}
}

func mismatch(w io.Writer, m outcome.Mismatch, against bool) {
	reference := "recorded"
	if against && m.Cause != outcome.Status {
		reference = "the other device has"
	}
	fmt.Fprintf(w, "\nMismatch at call %d (%s)", m.Call, Safe(m.Function))
	if m.Cause == outcome.Status {
		fmt.Fprintf(w, ": it returned %s, %s %s\n", m.Actual, reference, m.Expected)
	} else {
		fmt.Fprintf(w, " in %s\n", m.Buffer)
		what := m.Type
		if m.Struct != "" {
			what = fmt.Sprintf("%s, the %s at byte %d", Safe(m.Struct), m.Type, m.Member)
		}
		fmt.Fprintf(w, "  first at index %d (%s): got %s, %s %s\n", m.Index, what, m.Actual, reference, m.Expected)
		fmt.Fprintf(w, "  %s of %s differ; the largest error is %s\n", Count(int64(m.Differing)), Plural(int64(m.Compared), "value"), largestError(m.MaxError))
	}
	if m.Kernel != "" && m.Cause == outcome.Status {
		fmt.Fprintf(w, "  launching kernel %s\n", kernelLabel(m.Kernel))
	} else if m.Kernel != "" {
		fmt.Fprintf(w, "  last written by %s\n", launchName(m.Launch, m.Kernel))
	}
	if m.Explanation != "" {
		fmt.Fprintf(w, "  %s\n", Safe(m.Explanation))
	}
}

func largestError(distance float64) string {
	if distance == math.MaxFloat64 {
		return "infinite or NaN"
	}
	return strconv.FormatFloat(distance, 'g', 4, 64)
}

func tolerated(values uint64) string {
	return Plural(int64(values), "floating-point value") + " within the tolerance"
}

// kernelLabel spells a kernel's name as a report does.
func kernelLabel(name string) string { return Safe(timeline.Demangle(name)) }

func launchName(launch int64, kernel string) string {
	if launch < 0 {
		return "kernel " + kernelLabel(kernel)
	}
	return fmt.Sprintf("launch %d (kernel %s)", launch, kernelLabel(kernel))
}

func divergence(w io.Writer, d *outcome.Divergence) {
	switch {
	case d == nil || d.Cause == outcome.Status:
	case d.Isolated && d.Cause == outcome.Nondeterministic:
		fmt.Fprintf(w, "First divergence: %s is not deterministic\n", launchName(d.Launch, d.Kernel))
	case d.Isolated:
		fmt.Fprintf(w, "First divergence: %s gives other outputs from the same inputs\n", launchName(d.Launch, d.Kernel))
	default:
		fmt.Fprintf(w, "First wrong result: from %s or an earlier one; --against or --checkpoints tells which\n", launchName(d.Launch, d.Kernel))
	}
}

func replayVerdict(r *outcome.Result) string {
	counts := Bytes(r.CheckedBytes) + " checked"
	if r.UncheckedBytes > 0 {
		counts += ", " + Bytes(r.UncheckedBytes) + " could not be judged"
	}
	if r.Tolerated > 0 {
		counts += ", " + tolerated(r.Tolerated)
	}
	switch {
	case r.Verdict == outcome.Mismatched:
		return fmt.Sprintf("Verdict: mismatch in %s (%s)", Plural(r.MismatchCount, "result"), counts)
	case r.CheckedBytes+r.UncheckedBytes == 0:
		return "Verdict: unchecked (the program read no results back)"
	}
	return fmt.Sprintf("Verdict: %s (%s)", r.Verdict, counts)
}
