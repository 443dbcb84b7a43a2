package timeline

import (
	"fmt"
	"slices"
	"strings"
)

// tally is what a walk notes for Caveats, of the commands that it visits.
type tally struct {
	outcomes [Outcomes]int64
	sampled  bool
	err      error
}

// Caveats says why times are missing or uncertain in timelines that have been walked.
func Caveats(timelines []*Timeline) (caveats []string) {
	add := func(when bool, format string, args ...any) {
		if text := fmt.Sprintf(format, args...); when && !slices.Contains(caveats, text) {
			caveats = append(caveats, text)
		}
	}
	var count [Outcomes]int64
	var all, unexplained int64
	for _, t := range timelines {
		h, untimed := &t.File.Header, t.outcomes[Untimed] > 0
		window := h.TimingFrom > 0 || h.TimingFor > 0
		add(t.err != nil, "%s is incomplete, so this is only a part of the run: %v", t.File.Path, t.err)
		add(untimed && h.Timing == "off", "commands have no device times, because they were recorded with --timing off")
		add(untimed && window, "device times cover only the part of the run that --timing-from and --timing-for chose")
		add(t.sampled, "only a sample of the short, frequent commands was timed (--timing sampled)")
		add(h.Host != timelines[0].File.Header.Host, "the traces are from several hosts, and line up only as well as those hosts' clocks agree")
		if h.Timing == "all" && !window {
			unexplained += t.outcomes[Untimed]
		}
		for outcome, n := range t.outcomes {
			count[outcome], all = count[outcome]+n, all+n
		}
	}
	add(count[Nonsense] > 0, "%d of %d commands have no time, because the driver's stamps for them are not measurements "+
		"(rusticl's are constants); cltape replay --device gives times from another device", count[Nonsense], all)
	add(count[Failed] > 0, "%d of %d commands have no time, because they failed or the driver refused to give it", count[Failed], all)
	add(count[Unfinished] > 0, "%d of %d commands have no time, because the recording ended before they were seen to end", count[Unfinished], all)
	add(unexplained > 0, "%d of %d commands have no time, because their queue refused profiling or their function has no event", unexplained, all)
	if len(timelines) > 0 && all == 0 {
		f := &timelines[0].Filter
		add(len(f.Kernels) > 0, "no launch was selected by --kernel %s; cltape report without a filter lists the kernels", strings.Join(f.Kernels, ","))
		add(f.From > 0 || f.To > 0, "no command was selected between --from and --to, which count from the first OpenCL call")
	}
	return caveats
}
