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
	sum, weight     int64   // of the run under way
	totals          []int64 // of the runs that have ended

	// What decides whether the next launch is timed.
	items, last int64 // the work items and the duration of the last timed launch
	skipped     int64
}

// add counts a duration that stands for weight launches.
func (k *kernelTimes) add(duration, weight int64) {
	k.durations.Add(duration, weight, k.budget)
	k.timed, k.last, k.sum, k.weight = k.timed+1, duration, k.sum+duration*weight, k.weight+weight
}

// sample returns how many launches the next one stands for if it is to be timed, or 0. An event costs
// some drivers more than a short kernel does, so a long series of those is sampled.
func (k *kernelTimes) sample(items int64) (weight int64) {
	const enough, plenty, short = 256, 1024, 50_000
	// Primes, so that no short cycle in the work is missed.
	every := int64(31)
	if k.timed >= plenty {
		every = 251
	}
	if k.timed >= enough && k.last < short && items == k.items && k.skipped < every-1 {
		k.skipped++
		return 0
	}
	if weight = 1; items == k.items {
		weight += k.skipped
	}
	k.items, k.skipped = items, 0
	return weight
}

// median is the value of nearest rank, as in a report.
func median(values []int64) int64 {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// endRun closes the total of one run through the trace.
func (k *kernelTimes) endRun() {
	k.totals = append(k.totals, k.sum+k.skipped*k.last)
	k.sum, k.weight, k.skipped = 0, 0, 0
}

func (k *kernelTimes) summary() outcome.Times {
	if k.timed == 0 {
		return outcome.Times{}
	}
	if k.weight > 0 {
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
		t.all[name] = &kernelTimes{name: name, budget: &t.budget}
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
