package text

import (
	"fmt"
	"io"
	"math"

	"github.com/cltape/cltape/formats/dump"
	"github.com/cltape/cltape/trace/diff"
)

// Diff prints how a second trace differs from a first.
func Diff(w io.Writer, r *diff.Report) {
	fmt.Fprintf(w, "Before: %s\nAfter:  %s\n\n", Safe(r.Files[0]), Safe(r.Files[1]))
	if len(r.Kernels) > 0 {
		kernelChanges(w, r.Kernels)
		fmt.Fprintln(w)
	}
	callDifference(w, r)
	resultDifference(w, r)
	printRemarks(w, r.Notes)
}

var sideNames = diff.Pair[string]{"before:", "after: "}

func kernelChanges(w io.Writer, kernels []diff.Kernel) {
	t := Table{Align: "rrrrrrrll"}
	t.Row("Launches", "Total before", "Total after", "Each before", "Each after", "Change", "Noise", "", "Kernel")
	timed := func(t diff.Times, ns int64) string {
		if t.Timed == 0 {
			return "-"
		} else if t.Estimated {
			return "~" + Duration(ns)
		}
		return Duration(ns)
	}
	for _, k := range kernels {
		launches, change, noise, trend := Count(k.Before.Launches), "", "", string(k.Trend)
		if k.After.Launches != k.Before.Launches {
			launches += " then " + Count(k.After.Launches)
		}
		if k.Judged() {
			change, noise = when(k.Change >= 0, "+")+fraction(k.Change), "±"+fraction(k.Noise)
		}
		if k.Regression {
			trend = "REGRESSION"
		}
		t.Row(launches, timed(k.Before, k.Before.Total), timed(k.After, k.After.Total),
			timed(k.Before, k.Before.Typical), timed(k.After, k.After.Typical), change, noise, trend, k.Name)
	}
	t.Print(w)
}

// fraction is a percentage, or a factor where that would have too many digits, as between two devices.
func fraction(v float64) string {
	if v < 10 {
		return percent(v)
	}
	return Count(int64(math.Round(v))) + "x"
}

func callDifference(w io.Writer, r *diff.Report) {
	subject := "Calls"
	if r.LaunchesOnly {
		subject = "Launches"
	}
	if r.Call == nil {
		fmt.Fprintf(w, "%s: no difference\n", subject)
		return
	}
	fmt.Fprintf(w, "%s: the first difference is in the %s\n", subject, r.Call.What)
	for side, c := range r.Call.Calls {
		if c == nil {
			fmt.Fprintf(w, "  %s no such call\n", sideNames[side])
			continue
		}
		format := dump.Formatter{Objects: c.Objects, Limit: dump.DefaultLimit}
		fmt.Fprintf(w, "  %s call %d %s\n", sideNames[side], c.Index, format.Call(c.Record))
		if c.Argument != nil {
			fmt.Fprintf(w, "          %s is %s\n", r.Call.What, format.AppendKernelArg(nil, c.Argument))
		}
	}
}

func resultDifference(w io.Writer, r *diff.Report) {
	amount := Bytes(r.CheckedBytes) + " compared"
	if r.UncheckedBytes > 0 {
		amount += ", " + Bytes(r.UncheckedBytes) + " could not be judged"
	}
	if r.Tolerated > 0 {
		amount += ", " + tolerated(r.Tolerated)
	}
	switch r.Verdict {
	case diff.Match:
		fmt.Fprintf(w, "Results: match (%s)\n", amount)
		return
	case diff.Unchecked:
		fmt.Fprintf(w, "Results: unchecked (%s)\n", amount)
		return
	}
	fmt.Fprintf(w, "Results: %s of %s differ (%s); the first:\n", Count(r.Differing), Count(r.Compared), amount)
	for side, s := range r.First.Sources {
		if s == nil {
			fmt.Fprintf(w, "  %s no such read\n", sideNames[side])
			continue
		}
		fmt.Fprintf(w, "  %s %s from call %d %s", sideNames[side], Plural(int64(s.Size), "byte"), s.Call, s.Function)
		if s.After != nil {
			fmt.Fprintf(w, ", after launch %d of %s", s.After.Number, kernelLabel(s.After.Kernel))
		}
		fmt.Fprintln(w)
	}
	if d := r.First.Bytes; d.Values != nil {
		fmt.Fprintf(w, "  differing: %s, from offset %d, where the %s %s became %s; the largest error is %s\n",
			Plural(int64(d.Differing), "byte"), d.Offset, d.Type, d.Values[0], d.Values[1], largestError(d.MaxError))
	} else if d.Differing > 0 {
		fmt.Fprintf(w, "  differing: %s, from offset %d, where %s became %s\n", Plural(int64(d.Differing), "byte"), d.Offset, word(d.Words[0]), word(d.Words[1]))
	}
}

// word spells four bytes of unknown type.
func word(bits uint32) string {
	return fmt.Sprintf("%#08x (int %d, float %g)", bits, int32(bits), math.Float32frombits(bits))
}
