package timeline_test

import (
	"slices"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
)

// commands returns a timeline's commands in the order of their calls.
func commands(t *testing.T, line *timeline.Timeline) (all []timeline.Command) {
	t.Helper()
	line.Fit()
	if err := line.Walk(timeline.Visitor{Command: func(c *timeline.Command) {
		all = append(all, *c)
		all[len(all)-1].Waits = slices.Clone(c.Waits)
	}}); err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(all, func(a, b timeline.Command) int { return int(a.Call - b.Call) })
	return all
}

func TestWorkload(t *testing.T) {
	b := tracetest.New(trace.Header{})
	b.Workload(5000)
	line := timeline.New(b.File(t))
	all := commands(t, line)
	if len(all) != 5025 || line.Clocks[b.Device].Segments() != 1 {
		t.Fatalf("%d commands, %d segments", len(all), line.Clocks[b.Device].Segments())
	}
	for _, c := range all {
		if c.Outcome != timeline.Measured || c.Awaited == 0 || c.Early() || c.Late() || c.Lane != 0 || c.Queued != (c.Entered+c.Returned)/2 {
			t.Fatalf("%+v", c)
		}
	}
}
