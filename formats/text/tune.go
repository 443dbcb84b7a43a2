package text

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/cltape/cltape/replay/outcome"
)

func joined(numbers []uint64, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", separator)
}

func groupName(c *outcome.Candidate) string {
	switch {
	case c.Fault == outcome.NoBuild:
		return "any"
	case c.Local == nil:
		return "auto"
	}
	return joined(c.Local, "x")
}

func candidateName(c *outcome.Candidate) string {
	name := "work-groups of " + groupName(c)
	if c.Local == nil {
		name = "the driver's choice of work-groups"
	}
	if c.Options != "" {
		name += " and " + Safe(c.Options)
	}
	return name
}

// TuningProgress returns a function that tells of the candidates which are the fastest so far, and of
// another now and then.
func TuningProgress(w io.Writer) func(c outcome.Candidate, done, total int) {
	const patience = 5 * time.Second
	var best int64
	var last time.Time
	return func(c outcome.Candidate, done, total int) {
		if c.Fault == "" && (best == 0 || c.Median < best) {
			best, last = c.Median, time.Now()
			fmt.Fprintf(w, "[%d/%d] %s with %s\n", done, total, Duration(best), candidateName(&c))
		} else if time.Since(last) > patience {
			last = time.Now()
			fmt.Fprintf(w, "[%d/%d] nothing faster yet\n", done, total)
		}
	}
}

// Tuned prints the ranking of a launch's candidates, with the conclusion last.
func Tuned(w io.Writer, r *outcome.Tuning) {
	const rankedShown, rejectedShown = 10, 5
	fmt.Fprintf(w, "Tried %s for %s, global size %s, on %s\n\n", Plural(int64(len(r.Ranked)+len(r.Rejected)), "candidate"),
		launchName(r.Launch, r.Kernel), joined(r.Global, "x"), deviceNames([]outcome.Device{r.Device}))
	t := Table{Align: "rrrrll"}
	t.Row("Rank", "Median", "Spread", "Speed", "Work-group", "Options")
	for i, c := range r.Ranked {
		options := c.Options
		if options == "" && groupName(&c) == groupName(r.Recorded) {
			options = "(as recorded)"
		} else if i >= rankedShown {
			continue
		}
		t.Row(fmt.Sprint(i+1), Duration(c.Median), percent(c.Spread), fmt.Sprintf("%.2fx", c.Speedup), groupName(&c), options)
	}
	t.Print(w)
	if len(r.Rejected) > 0 {
		fmt.Fprintf(w, "\nRejected %s:\n", Plural(int64(len(r.Rejected)), "candidate"))
		t := Table{Align: "rlll", Indent: "  "}
		for _, c := range r.Rejected[:min(len(r.Rejected), rejectedShown)] {
			speed := "-"
			if c.Speedup > 0 {
				speed = fmt.Sprintf("%.2fx", c.Speedup)
			}
			t.Row(speed, groupName(&c), c.Options, string(c.Fault)+": "+c.Reason)
		}
		t.Print(w)
	}
	if len(r.Ranked) > rankedShown || len(r.Rejected) > rejectedShown {
		fmt.Fprintln(w, "... and more, which --json lists")
	}
	fmt.Fprintln(w)
	if printRemarks(w, r.Remarks); r.Interrupted {
		fmt.Fprintln(w, "Note: the search was interrupted, so these are the results so far")
	}
	if r.Best == nil {
		fmt.Fprintln(w, "Nothing is clearly faster than the launch as recorded")
		return
	}
	if r.Best.LocalBytes != nil {
		fmt.Fprintf(w, "Note: the arguments in local memory then need %s bytes\n", joined(r.Best.LocalBytes, " and "))
	}
	fmt.Fprintf(w, "Best: %s, %.2f times as fast (%s against %s)\n", candidateName(r.Best), r.Best.Speedup,
		Duration(r.Best.Median), Duration(int64(float64(r.Best.Median)*r.Best.Speedup)))
}
