package text

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cltape/cltape/trace/stats"
)

func activityColumns[T any](p *reportPrinter, of func(*T) *stats.Activity) []column[T] {
	figure := func(title string, text func(*stats.Activity) string) column[T] {
		return column[T]{title, 'r', func(row *T) string {
			a := of(row)
			return when(a.Busy+a.Idle > 0, p.estimate(a.Estimated, text(a)))
		}}
	}
	return []column[T]{
		{"Commands", 'r', func(row *T) string { return Count(of(row).Commands) }},
		figure("Busy", func(a *stats.Activity) string { return Duration(a.Busy) }),
		figure("Idle", func(a *stats.Activity) string { return Duration(a.Idle) }),
		figure("Use", func(a *stats.Activity) string { return percent(float64(a.Busy) / float64(a.Busy+a.Idle)) }),
	}
}

func (p *reportPrinter) activity() {
	type d = stats.Device
	section(p, "Devices, from their first command to their last", p.Devices, p.top, append(
		activityColumns(p, func(r *d) *stats.Activity { return &r.Activity }), []column[d]{
			{"Process", 'l', func(r *d) string { return p.process(r.Process) }},
			{"Device", 'l', func(r *d) string { return fmt.Sprintf("%d: %s", r.ID, r.Name) }},
		}...)...)

	type q = stats.Queue
	several := slices.ContainsFunc(p.Queues, func(r q) bool { return r.Device != p.Queues[0].Device })
	section(p, "Queues, and how long commands waited in them", p.Queues, p.top, append(
		activityColumns(p, func(r *q) *stats.Activity { return &r.Activity }), []column[q]{
			{"Mean wait", 'r', func(r *q) string { return when(r.Timed > 0, p.estimate(r.Estimated, Duration(r.MeanWait))) }},
			{"Max wait", 'r', func(r *q) string { return when(r.Timed > 0, p.estimate(r.Estimated, Duration(r.MaxWait))) }},
			{"Process", 'l', func(r *q) string { return p.process(r.Process) }},
			{"Queue", 'l', func(r *q) string { return fmt.Sprint(r.ID) + when(r.OutOfOrder, " (out of order)") }},
			{"Device", 'l', func(r *q) string { return when(several, r.Device) }},
		}...)...)
}

func (p *reportPrinter) ranks() {
	if len(p.Processes) < 2 {
		return
	}
	type r = stats.Process
	section(p, "Processes", p.Processes, p.top, []column[r]{
		{"Start", 'r', func(r *r) string { return Duration(r.Start) }},
		{"Ran", 'r', func(r *r) string { return Duration(r.Duration) }},
		{"Launches", 'r', func(r *r) string { return Count(r.Launches) }},
		{"Kernels", 'r', func(r *r) string { return p.estimate(r.Estimated, Duration(r.KernelTime)) }},
		{"Transfers", 'r', func(r *r) string { return p.estimate(r.Estimated, Duration(r.TransferTime)) }},
		{"In calls", 'r', func(r *r) string { return Duration(r.CallTime) }},
		{"Blocked", 'r', func(r *r) string { return Duration(r.WaitTime) }},
		{"Peak memory", 'r', func(r *r) string { return Bytes(r.PeakMemory) }},
		{"Host", 'l', func(r *r) string { return r.Host }},
		{"Process", 'l', func(r *r) string { return r.Name }},
	}...)

	type i = stats.Imbalance
	section(p, "Imbalance of kernel time between processes", p.Imbalance, p.top, []column[i]{
		{"Min", 'r', func(r *i) string { return p.estimate(r.Estimated, Duration(r.Min)) }},
		{"Mean", 'r', func(r *i) string { return p.estimate(r.Estimated, Duration(r.Mean)) }},
		{"Max", 'r', func(r *i) string { return p.estimate(r.Estimated, Duration(r.Max)) }},
		{"Over mean", 'r', func(r *i) string { return p.estimate(r.Estimated, percent(r.Excess)) }},
		{"Slowest", 'l', func(r *i) string { return r.Slowest }},
		{"Kernel", 'l', func(r *i) string { return cmp.Or(r.Name, "(all kernels)") }},
	}...)
}

func (p *reportPrinter) clocks() {
	type d = stats.Device
	fitted := slices.DeleteFunc(slices.Clone(p.Devices), func(r d) bool { return r.Clock == nil })
	section(p, "Clocks", fitted, p.top, []column[d]{
		{"Drift", 'r', func(r *d) string { return fmt.Sprintf("%.2f ppm", r.Clock.Drift) }},
		{"Segments", 'r', func(r *d) string { return Count(int64(r.Clock.Segments)) }},
		{"Checked", 'r', func(r *d) string { return Count(r.Clock.Checked) }},
		{"Awaited", 'r', func(r *d) string { return Count(r.Clock.Awaited) }},
		{"Early", 'r', func(r *d) string { return Count(r.Clock.Early) }},
		{"Late", 'r', func(r *d) string { return Count(r.Clock.Late) }},
		{"Worst", 'r', func(r *d) string { return when(r.Clock.Worst > 0, Duration(r.Clock.Worst)) }},
		{"Stray", 'r', func(r *d) string { return Count(r.Clock.Stray) }},
		{"Disordered", 'r', func(r *d) string { return Count(r.Clock.Disordered) }},
		{"Overlapping", 'r', func(r *d) string { return Count(r.Clock.Overlapping) }},
		{"Process", 'l', func(r *d) string { return p.process(r.Process) }},
		{"Device", 'l', func(r *d) string { return fmt.Sprintf("%d: %s", r.ID, r.Name) }},
	}...)
}
