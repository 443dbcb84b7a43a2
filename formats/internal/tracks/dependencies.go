package tracks

import (
	"github.com/cltape/cltape/trace/lookup"
	"github.com/cltape/cltape/trace/timeline"
)

// maxWaiting bounds the memory for arrows from commands that never show, as when a filter leaves them out.
const maxWaiting = 1 << 18

// dependencies joins commands to those in their wait lists, whichever is visited first.
type dependencies struct {
	shown   lookup.Ring[shown] // by call
	early   map[int64][]Span   // the commands that wait for a call whose own has not been visited
	waiting int                // in all of early
	count   uint64
}

type shown struct {
	call int64
	Span // with no Track if the command has no slice
}

func (p *process) depend(m *timeline.Command, span Span) {
	d := &p.dependencies
	for _, call := range m.Waits {
		if from := d.shown.At(uint64(call)); from.call == call {
			p.arrow(from.Span, span)
		} else if span.Track != nil {
			if d.early == nil || d.waiting == maxWaiting {
				d.early, d.waiting = map[int64][]Span{}, 0
			}
			d.early[call], d.waiting = append(d.early[call], span), d.waiting+1
		}
	}
	if m.Event != 0 {
		*d.shown.At(uint64(m.Call)) = shown{m.Call, span}
		for _, to := range d.early[m.Call] {
			p.arrow(span, to)
			d.waiting--
		}
		delete(d.early, m.Call)
	}
}

func (p *process) arrow(from, to Span) {
	if from.Track == nil || to.Track == nil {
		return
	}
	// Viewers drop an arrow that points backwards, as one between two devices' clocks may by a little.
	if from := (Span{from.Track, from.Start, min(from.End, to.Start)}); from.End >= from.Start {
		format, flow := p.format, p.flowBase+2*p.dependencies.count+1
		p.put(func(dst []byte) []byte { return format.Dependency(dst, flow, from, to) })
		p.dependencies.count++
	}
}
