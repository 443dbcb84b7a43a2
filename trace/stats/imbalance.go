package stats

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
)

// balance gathers the times that processes spent in a kernel.
type balance struct {
	Imbalance
	processes, total int64
}

// balance adds what the rows have gained from a process that has just been walked.
func (c *collector) balance(p *process) {
	totals := map[string]int64{"": p.KernelTime}
	for _, g := range p.groups {
		if g.kind == api.Launch && g.total != g.balanced {
			totals[g.name] += g.total - g.balanced
			g.balanced = g.total
		}
	}
	for name, total := range totals {
		b := c.balances[name]
		if b == nil {
			b = &balance{Imbalance: Imbalance{Name: timeline.Demangle(name), Min: total}}
			c.balances[name] = b
		}
		if total > b.Max {
			b.Max, b.Slowest = total, p.Name
		}
		b.Min, b.Estimated = min(b.Min, total), b.Estimated || p.Estimated
		b.processes, b.total = b.processes+1, b.total+total
	}
}

func (c *collector) listImbalance() {
	processes := int64(len(c.report.Processes))
	for _, b := range c.balances {
		if processes < 2 || b.total <= 0 {
			continue
		}
		if b.processes < processes {
			b.Min = 0
		}
		b.Mean, b.Excess = b.total/processes, ratio(b.Max*processes, b.total)-1
		c.report.Imbalance = append(c.report.Imbalance, b.Imbalance)
	}
	slices.SortFunc(c.report.Imbalance, func(a, b Imbalance) int {
		return cmp.Or(cmp.Compare(min(len(a.Name), 1), min(len(b.Name), 1)), cmp.Compare(b.Max-b.Mean, a.Max-a.Mean), cmp.Compare(a.Name, b.Name))
	})
}
