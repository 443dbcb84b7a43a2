package stats

import (
	"fmt"
	"slices"

	"github.com/cltape/cltape/trace/timeline"
)

// notes explains figures that are missing or are less than the whole truth.
func (c *collector) notes(timelines []*timeline.Timeline) []string {
	notes := append([]string{}, timeline.Caveats(timelines)...)
	if len(c.report.Kernels)+len(c.report.Batched) == 0 && c.report.Complete && !slices.ContainsFunc(timelines, func(t *timeline.Timeline) bool { return !t.Filter.All() }) {
		notes = append(notes, "the program launched no kernel; cltape dump shows what it did")
	}
	if c.unreturned > 0 {
		notes = append(notes, fmt.Sprintf("%d of the calls never returned, and count until the end of the recording", c.unreturned))
	}
	if c.By.Caller && !slices.ContainsFunc(timelines, func(t *timeline.Timeline) bool { return len(t.Stacks) > 0 }) {
		notes = append(notes, "there are no callers to split by; record with --stacks")
	}
	return notes
}
