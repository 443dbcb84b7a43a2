package stats

import (
	"maps"
	"slices"

	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
)

// How many stretches of work are kept open for a command that is reported out of order. A device's queues
// report at different moments; one queue's commands come almost in order.
const (
	deviceWindow = 1 << 15
	queueWindow  = 1 << 8
)

// activity measures how long at least one command ran.
type activity struct {
	Activity
	union
	unseen int64 // the time of the commands that sampled ones stand for
}

func (a *activity) add(m *timeline.Command) {
	if a.Commands++; m.Outcome != timeline.Measured {
		return
	}
	if a.Timed++; m.Kind() != api.Sync {
		a.union.add(interval{m.Start, m.End})
		a.unseen += m.Duration() * (m.Weight - 1)
		a.Estimated = a.Estimated || m.Weight > 1
	}
}

func (a *activity) finish() Activity {
	covered, span := a.measure()
	a.Busy = min(covered+a.unseen, span)
	a.Idle = span - a.Busy
	return a.Activity
}

type queueUse struct {
	activity
	device                *deviceUse
	weight, wait, maxWait int64
}

type deviceUse struct {
	activity
	name  string
	clock Clock
}

func (c *collector) use(p *process, m *timeline.Command) {
	for len(p.queues) <= m.Queue.Index {
		p.queues = append(p.queues, nil)
	}
	q := p.queues[m.Queue.Index]
	if q == nil {
		if p.devices[m.Queue.Device] == nil {
			p.devices[m.Queue.Device] = &deviceUse{activity: activity{union: union{window: deviceWindow}}, name: m.Queue.DeviceName}
		}
		q = &queueUse{activity: activity{union: union{window: queueWindow}}, device: p.devices[m.Queue.Device]}
		p.queues[m.Queue.Index] = q
	}
	q.add(m)
	q.device.add(m)
	wait := m.Start - m.Queued
	q.weight, q.wait, q.maxWait = q.weight+m.Weight, q.wait+wait*m.Weight, max(q.maxWait, wait)
	if c.Clocks && m.Outcome == timeline.Measured {
		q.device.clock.check(m)
	}
}

func (c *Clock) check(m *timeline.Command) {
	c.Checked++
	if m.Awaited != 0 {
		c.Awaited++
	}
	if m.Early() {
		c.Early, c.Worst = c.Early+1, max(c.Worst, m.Entered-m.Start)
	}
	if m.Late() {
		c.Late, c.Worst = c.Late+1, max(c.Worst, m.End-m.Awaited)
	}
	if m.Queued < m.Entered || m.Queued > m.Returned {
		c.Stray++
	}
	if m.Disordered {
		c.Disordered++
	}
	if m.Lane > 0 && !m.Queue.OutOfOrder {
		c.Overlapping++
	}
}

func (c *collector) listUse(p *process) {
	for i, use := range p.queues {
		if q := p.Queues[i]; use != nil {
			c.report.Queues = append(c.report.Queues,
				Queue{p.Name, q.ID, q.DeviceName, q.OutOfOrder, use.finish(), int64(ratio(use.wait, use.weight)), use.maxWait})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.devices)) {
		use := p.devices[id]
		d := Device{Process: p.Name, ID: id, Name: use.name, Activity: use.finish()}
		if fit := p.Clocks[id]; fit != nil && c.Clocks {
			clock := use.clock
			clock.Drift, clock.Segments, d.Clock = fit.Drift(), fit.Segments(), &clock
		}
		c.report.Devices = append(c.report.Devices, d)
	}
}
