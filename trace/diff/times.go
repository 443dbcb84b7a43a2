package diff

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/stats"
	"github.com/cltape/cltape/trace/timeline"
)

// Trend is what became of a kernel's time.
type Trend string

// The trends.
const (
	Slower  Trend = "slower"
	Faster  Trend = "faster"
	Same    Trend = "same" // within the noise
	Added   Trend = "added"
	Removed Trend = "removed"
	Untimed Trend = "untimed"
)

// Kernel compares the launches of the kernels with one name.
type Kernel struct {
	Name   string `json:"name"`
	Before Times  `json:"before"`
	After  Times  `json:"after"`
	// Change and Noise are fractions of Before.Typical.
	Change     float64 `json:"change"`
	Noise      float64 `json:"noise"`
	Trend      Trend   `json:"trend"`
	Regression bool    `json:"regression"`
}

// Judged reports whether both traces timed the kernel.
func (k *Kernel) Judged() bool { return k.Before.Timed > 0 && k.After.Timed > 0 }

// Times sums up a kernel's launches in one trace.
type Times struct {
	Launches  int64 `json:"launches"`
	Timed     int64 `json:"timed"`
	Total     int64 `json:"total_ns"`
	Estimated bool  `json:"estimated"` // from a sample
	// Typical is the median time of a launch, and Spread the distance between the quartiles. Launches of
	// different work sizes are no repeats of each other, so each is the mean of its values for those.
	Typical int64 `json:"typical_ns"`
	Spread  int64 `json:"spread_ns"`
}

// A whole run can be this many nanoseconds slower per launch than the next with no cause in the kernel. On
// a processor that is a matter of where and how soon the driver's threads wake.
const jitter, jitterOnCPU = 1000, 10_000

type profile struct {
	kernels map[string]Times
	devices []string
	onCPU   bool
	damage  string
}

func newProfiles(files Pair[*trace.File]) (profiles Pair[*profile]) {
	var both sync.WaitGroup
	for side, file := range files {
		both.Go(func() { profiles[side] = newProfile(file) })
	}
	both.Wait()
	return profiles
}

func newProfile(file *trace.File) *profile {
	line := timeline.New(file)
	report := stats.Collect([]*timeline.Timeline{line}, stats.Options{By: stats.By{Size: true}})
	p := &profile{kernels: map[string]Times{}, damage: report.Processes[0].Damage}
	for _, d := range report.Devices {
		p.devices = append(p.devices, d.Name)
		if line.Objects.Get(d.ID).Number(api.CL_DEVICE_TYPE)&api.CL_DEVICE_TYPE_CPU != 0 {
			p.onCPU = true
		}
	}
	slices.Sort(p.devices)
	weights := map[string]int64{}
	for _, row := range report.Kernels {
		t := p.kernels[row.Name]
		t.Launches, t.Timed, t.Total, t.Estimated = t.Launches+row.Launches, t.Timed+row.Timed, t.Total+row.Total, t.Estimated || row.Estimated
		if row.Timed > 0 {
			t.Typical, t.Spread = t.Typical+row.Median*row.Launches, t.Spread+row.Spread*row.Launches
			weights[row.Name] += row.Launches
		}
		p.kernels[row.Name] = t
	}
	for name, weight := range weights {
		t := p.kernels[name]
		t.Typical, t.Spread = t.Typical/weight, t.Spread/weight
		p.kernels[name] = t
	}
	return p
}

// Kernels is the part of Compare that is about times, for which no memory contents are read.
func Kernels(before, after *trace.File) []Kernel {
	return compareTimes(newProfiles(Pair[*trace.File]{before, after}), math.MaxFloat64)
}

func compareTimes(p Pair[*profile], limit float64) []Kernel {
	kernels, all := []Kernel{}, maps.Clone(p[0].kernels)
	maps.Copy(all, p[1].kernels)
	for name := range all {
		k := Kernel{Name: name, Before: p[0].kernels[name], After: p[1].kernels[name], Trend: Untimed}
		switch {
		case k.Before.Launches == 0:
			k.Trend = Added
		case k.After.Launches == 0:
			k.Trend = Removed
		case k.Judged():
			k.judge(p[0].onCPU || p[1].onCPU, limit)
		}
		kernels = append(kernels, k)
	}
	slices.SortFunc(kernels, func(a, b Kernel) int {
		return cmp.Or(cmp.Compare(max(b.Before.Total, b.After.Total), max(a.Before.Total, a.After.Total)), cmp.Compare(a.Name, b.Name))
	})
	return kernels
}

// judge takes the noise from the spread of the launches and not from the error of their median. That would
// shrink with their number, and the launches of one run share its clock speed, load and placement.
func (k *Kernel) judge(onCPU bool, limit float64) {
	before, after := float64(max(k.Before.Typical, 1)), float64(max(k.After.Typical, 1))
	// A few launches say little of their spread: one alone may well be off by a factor of two.
	launches := float64(min(k.Before.Timed, k.After.Timed))
	least := max(min(before, after)/launches, jitter)
	if onCPU { // which is shared with whatever else runs
		least = max(min(before, after)/math.Sqrt(launches), jitterOnCPU)
	}
	k.Change, k.Noise = after/before-1, max(float64(k.Before.Spread+k.After.Spread), least)/before
	switch {
	case math.Abs(k.Change) <= k.Noise:
		k.Trend = Same
	case k.Change < 0:
		k.Trend = Faster
	default:
		k.Trend, k.Regression = Slower, k.Change > limit
	}
}
