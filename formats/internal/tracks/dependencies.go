package tracks

import "github.com/cltape/cltape/trace/timeline"

// These bound the memory for arrows, at the cost of those that reach far back or to a command that
// never shows.
const (
	rememberedCalls = 1 << 18
	maxAwaited      = 1 << 16
)

// dependencies joins commands to those in their wait lists, whichever is visited first.
type dependencies struct {
	shown []shown          // by call, modulo rememberedCalls
	early map[int64][]Span // the commands that wait for a call whose own has not been visited
	count uint64
}

type shown struct {
	call int64
	Span // with no Track if the command has no slice
}

func (p *process) depend(m *timeline.Command, span Span) {
	if m.Event == 0 && len(m.Waits) == 0 {
		return
	}
	d := &p.dependencies
	if d.shown == nil {
		d.shown, d.early = make([]shown, rememberedCalls), map[int64][]Span{}
	}
	for _, call := range m.Waits {
		if from := d.shown[call%rememberedCalls]; from.call == call {
			p.arrow(from.Span, span)
		} else if span.Track != nil {
			if len(d.early) == maxAwaited {
				clear(d.early)
			}
			d.early[call] = append(d.early[call], span)
		}
	}
	if m.Event != 0 {
		d.shown[m.Call%rememberedCalls] = shown{m.Call, span}
		for _, to := range d.early[m.Call] {
			p.arrow(span, to)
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
