package tracks

import (
	"fmt"
	"slices"

	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
)

const (
	// maxWaitLanes bounds the tracks for a queue's waiting commands, of which there may be thousands.
	maxWaitLanes = 8
	// orderedLanes is how many of a queue's tracks keep their place before the next queue's.
	orderedLanes = 1000
)

type queue struct {
	group    *Group
	name     string
	order    int
	lanes    []*Track
	waiting  []*Track
	waitEnds []int64
}

func (p *process) queue(q *timeline.Queue) *queue {
	if known := p.queues.Get(q.ID); known != nil {
		return known
	}
	if p.devices[q.Device] == nil {
		p.devices[q.Device] = p.newGroup(fmt.Sprintf("%s: device %d, %s", p.label, q.Device, q.DeviceName))
	}
	met := &queue{group: p.devices[q.Device], name: fmt.Sprint("queue ", q.ID), order: p.queues.Len() * orderedLanes}
	p.queues.Put(q.ID, met)
	return met
}

// lane returns track i of a list, which it extends as needed.
func (p *process) lane(q *queue, tracks *[]*Track, i int, suffix string, order int) *Track {
	for n := len(*tracks); n <= i; n++ {
		name := q.name + suffix
		if n > 0 {
			name += fmt.Sprintf(" (%d)", n+1)
		}
		*tracks = append(*tracks, p.newTrack(Track{Group: q.group, Name: name, Order: q.order + order + n}))
	}
	return (*tracks)[i]
}

func (p *process) command(m *timeline.Command) {
	e, _ := p.enqueues.Take(m.Call)
	if e != nil {
		p.spare.Put(e)
	}
	if e == nil || m.Outcome != timeline.Measured || m.Start < 0 {
		p.depend(m, Span{})
		return
	}
	q := p.queue(m.Queue)
	span := Span{p.lane(q, &q.lanes, m.Lane, "", 0), m.Start, m.End}
	s := p.begin(p.name(m.Name, m.Kind().String(), m.NameHint()), span.Track, span.Start, span.End)
	s.Flow, s.Cause = p.callFlow(m.Call), e.Span
	p.addNumber(callKey, m.Call)
	if m.Kind() == api.Launch {
		p.addNumber(launchKey, m.Launch)
		p.addText(globalSizeKey, m.Global.Append(p.text))
		p.addText(localSizeKey, m.Local.Append(p.text))
		p.addText(argumentsKey, append(p.text, e.kernelArgs...))
	} else if m.Transfers() {
		p.addNumber(bytesKey, int64(m.Bytes))
	}
	p.addNumber(queuedKey, m.Submit-m.Queued)
	p.addNumber(submittedKey, m.Start-m.Submit)
	if m.Weight > 1 {
		p.addNumber(sampleWeightKey, m.Weight)
	}
	p.addCaller(m.Stack)
	p.end(s)
	p.stages(q, m)
	p.depend(m, span)
}

// stages shows a command's wait for its start. If all the lanes were taken when the wait began, it shows
// the part from when one came free.
func (p *process) stages(q *queue, m *timeline.Command) {
	lane := slices.IndexFunc(q.waitEnds, func(end int64) bool { return end <= m.Queued })
	if lane < 0 && len(q.waitEnds) < maxWaitLanes {
		lane, q.waitEnds = len(q.waitEnds), append(q.waitEnds, 0)
	} else if lane < 0 {
		lane = slices.Index(q.waitEnds, slices.Min(q.waitEnds))
	}
	free := q.waitEnds[lane]
	q.waitEnds[lane] = max(free, m.Start)
	stage := func(name *Name, start, end int64) {
		if end <= max(start, free) {
			return
		}
		s := p.begin(name, p.lane(q, &q.waiting, lane, " waiting", orderedLanes-maxWaitLanes), max(start, free), end)
		if p.addNumber(callKey, m.Call); free > start {
			p.addNumber(beganEarlierKey, free-start)
		}
		p.end(s)
	}
	stage(p.queued, m.Queued, m.Submit)
	stage(p.submitted, m.Submit, m.Start)
}
