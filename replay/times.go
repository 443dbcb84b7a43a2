package replay

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace/stats"
)

// kernelTimes collects the durations of the launches with one name, in bounded memory.
type kernelTimes struct {
	name            string
	launches, timed int64
	durations       stats.Distribution
	budget          *stats.Budget
	sum             int64   // of the run under way
	totals          []int64 // of the runs that have ended

	series map[int64]*series // by the number of work items
	latest *series
}

// series is a kernel's launches of one size. An event costs some drivers more than a short kernel does, so a long
// series of those is sampled.
type series struct {
	items   int64
	last    int64 // the duration of the last timed launch, or -1
	skipped int64 // since then
}

// sample is a launch that is being timed, and how many it stands for. The zero value is one that is not.
type sample struct {
	times  *kernelTimes
	series *series // nil if the kernel has too many
	weight int64
}

// add counts a duration that stands for weight launches.
func (k *kernelTimes) add(duration, weight int64) {
	k.durations.Add(duration, weight, k.budget)
	k.timed, k.sum = k.timed+1, k.sum+duration*weight
}

func (s sample) add(duration int64) {
	if s.times.add(duration, s.weight); s.series != nil {
		s.series.last = duration
	}
}

// sample decides whether the next launch is timed.
func (k *kernelTimes) sample(items int64) sample {
	const enough, plenty, short = 256, 1024, 50_000
	// Primes, so that no short cycle in the work is missed.
	every := int64(31)
	if k.timed >= plenty {
		every = 251
	}
	s := k.seriesOf(items)
	if s == nil {
		return sample{k, nil, 1}
	}
	if k.timed >= enough && s.last >= 0 && s.last < short && s.skipped < every-1 {
		s.skipped++
		return sample{}
	}
	weight := 1 + s.skipped
	s.skipped = 0
	return sample{k, s, weight}
}

func (k *kernelTimes) seriesOf(items int64) *series {
	const maxSeries = 64
	if k.latest != nil && k.latest.items == items {
		return k.latest
	}
	if k.latest = k.series[items]; k.latest == nil && len(k.series) < maxSeries {
		k.latest = &series{items: items, last: -1}
		k.series[items] = k.latest
	}
	return k.latest
}

// median is the value of nearest rank, as in a report.
func median(values []int64) int64 {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// endRun closes the total of one run through the trace.
func (k *kernelTimes) endRun() {
	for _, s := range k.series {
		k.sum, s.skipped = k.sum+s.skipped*s.last, 0
	}
	k.totals, k.sum = append(k.totals, k.sum), 0
}

func (k *kernelTimes) summary() outcome.Times {
	if k.timed == 0 {
		return outcome.Times{}
	}
	if k.totals == nil {
		k.endRun()
	}
	each := k.durations.Times()
	t := outcome.Times{Timed: k.timed, Total: median(k.totals), Min: each.Min, Median: each.Median, Max: each.Max}
	t.Spread = float64(slices.Max(k.totals)-slices.Min(k.totals)) / float64(max(t.Total, 1))
	return t
}

// timesByKernel holds kernelTimes by name. The zero value is ready.
type timesByKernel struct {
	all    map[string]*kernelTimes
	last   *kernelTimes
	budget stats.Budget
}

func (t *timesByKernel) of(name string) *kernelTimes {
	if t.last != nil && t.last.name == name {
		return t.last
	}
	if t.all == nil {
		t.all = map[string]*kernelTimes{}
	}
	if t.all[name] == nil {
		t.all[name] = &kernelTimes{name: name, budget: &t.budget, series: map[int64]*series{}}
	}
	t.last = t.all[name]
	return t.last
}

// beside returns the kernels of the recording with their times in both, the slowest first.
func (t *timesByKernel) beside(recorded *timesByKernel) []outcome.Kernel {
	kernels := []outcome.Kernel{}
	for name, k := range recorded.all {
		kernels = append(kernels, outcome.Kernel{Name: name, Launches: k.launches, Recorded: k.summary(), Replayed: t.of(name).summary()})
	}
	slices.SortFunc(kernels, func(a, b outcome.Kernel) int {
		return cmp.Or(cmp.Compare(b.Replayed.Total, a.Replayed.Total), cmp.Compare(b.Recorded.Total, a.Recorded.Total), cmp.Compare(a.Name, b.Name))
	})
	return kernels
}
