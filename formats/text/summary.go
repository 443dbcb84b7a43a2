package text

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/timeline"
)

// Recorded prints the few lines with which `record` ends.
func Recorded(w io.Writer, path string, size int64, s *trace.Summary) {
	fmt.Fprintf(w, "cltape: wrote %s (%s): %s, %s\n", Safe(path), Bytes(uint64(size)), Plural(s.Calls, "call"), Plural(s.Launches, "launch"))
	topKernels(w, s, 3)
	fmt.Fprintf(w, "cltape: %s\n", replayability[s.Replayable])
	caveats(w, s)
}

var replayability = map[trace.Fidelity]string{
	trace.Faithful:     "it replays faithfully",
	trace.Approximate:  "it replays approximately",
	trace.Unreplayable: "it can be profiled but not replayed",
}

func topKernels(w io.Writer, s *trace.Summary, limit int) {
	t := Table{Align: "rrl", Indent: "  "}
	for _, k := range s.Kernels[:min(limit, len(s.Kernels))] {
		t.Row(totalTime(k.Total, k.Timed, k.Launches), Plural(k.Launches, "launch"), timeline.Demangle(k.Name))
	}
	t.Print(w)
}

// totalTime marks a total as an estimate unless every launch was timed.
func totalTime(total, timed, launches int64) string {
	if timed == 0 {
		return "untimed"
	}
	return when(timed < launches, "~") + Duration(total)
}

func caveats(w io.Writer, s *trace.Summary) {
	for _, text := range slices.Concat(s.Reasons, s.Remarks) {
		fmt.Fprintf(w, "  - %s\n", Safe(text))
	}
}

// Info prints what a trace is, and whether it was checked for damage.
func Info(w io.Writer, d *trace.Description) {
	h, s, t := d.Header, d.Summary, Table{Align: "ll"}
	t.Row("Program", ShellWords(h.Command...))
	if h.Origin != "" {
		t.Row("Origin", h.Origin)
	}
	process := fmt.Sprintf("%d on %s", h.PID, h.Host)
	if h.Rank != "" {
		process += ", rank " + h.Rank
	}
	t.Row("Process", process+", in "+h.Dir)
	ran := h.Start.Format(time.DateTime+" MST") + " for " + Duration(s.Duration)
	if s.Abrupt {
		ran += ", and ran no exit handlers: it was killed, called _exit or exec, or is written in Go"
	}
	t.Row("Ran", ran)
	t.Row("Recorded", "by cltape "+h.Release+" with "+settings(h))
	for _, name := range slices.Sorted(maps.Keys(h.Env)) {
		t.Row("", name+"="+h.Env[name])
	}
	for _, device := range s.Devices {
		t.Row(fmt.Sprint("Device ", device.ID), fmt.Sprintf("%s (%s), %s, driver %s", device.Name, device.Type, device.Platform, device.Driver))
	}
	const queuesShown = 16
	for _, q := range s.Queues[:min(len(s.Queues), queuesShown)] {
		t.Row(fmt.Sprint("Queue ", q.ID), fmt.Sprintf("on device %d, properties %s", q.Device, q.Properties))
	}
	if more := s.Created["queue"] - queuesShown; more > 0 {
		t.Row("", "and "+Plural(more, "more queue"))
	}
	var created []string
	for _, kind := range slices.Sorted(maps.Keys(s.Created)) {
		created = append(created, Plural(s.Created[kind], strings.NewReplacer("mem", "memory object", "_", " ").Replace(kind)))
	}
	t.Row("Created", cmp.Or(strings.Join(created, ", "), "nothing"))
	t.Row("Calls", fmt.Sprintf("%s from %s; %s failed, %s never returned", Count(s.Calls), Plural(int64(s.Threads), "thread"), Count(s.Failed), Count(s.Unfinished)))
	t.Row("Commands", fmt.Sprintf("%s, of which %s; %s timed", Count(s.Commands), Plural(s.Launches, "launch"), Count(s.Timed)))
	t.Row("Size", fmt.Sprintf("%s, holding %s sent and %s read back", Bytes(uint64(d.Size)), Bytes(s.BytesIn), Bytes(s.BytesOut)))
	if s.Complete {
		t.Row("Complete", "yes"+when(!d.Checked, ", by its last block; --verify looks for damage before that"))
	} else {
		t.Row("Complete", "no: "+s.Damage)
	}
	t.Row("Replayable", s.Replayable.String())
	t.Print(w)
	caveats(w, s)
}

func settings(h trace.Header) string {
	text := "--timing " + h.Timing
	for _, option := range []struct {
		on   bool
		text string
	}{{h.TimingFrom > 0, "--timing-from " + h.TimingFrom.String()}, {h.TimingFor > 0, "--timing-for " + h.TimingFor.String()},
		{h.NoData, "--no-data"}, {h.Stacks, "--stacks"}, {h.Portable, "--portable"}} {
		if option.on {
			text += " " + option.text
		}
	}
	return text
}
