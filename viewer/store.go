package viewer

import (
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/check"
	"github.com/cltape/cltape/trace/stats"
	"github.com/cltape/cltape/trace/timeline"
)

// maxCalls is how many calls of a trace are loaded. They take about 12 GB.
const maxCalls = 250_000_000

// maxWaits is how much of a wait list is kept.
const maxWaits = 64

// store is one trace in memory.
type store struct {
	*timeline.Timeline
	report     *stats.Report
	summary    *trace.Summary
	start, end int64 // of all spans
	overflowed bool

	labels   []label
	tracks   []*track
	lanes    []*lane
	calls    column[callRow] // by index
	commands column[command]
	waits    column[uint32] // the wait lists of the commands, end to end
	builds   []build
	programs []trace.Program
	fatal    map[int]uint32               // the programs of launches that never returned, and so have no command
	handles  map[trace.Object]*trace.Info // samplers and queues, which may be kernel arguments

	findings func() *check.Result // reads the trace when first called
	chosen   latest[filter, *column[uint32]]
	hits     latest[string, map[*lane]*column[uint32]]
	surveyed latest[int, map[int64][]argument]
}

type callRow struct {
	label   uint32
	lane    uint32 // in store.lanes
	command uint32 // in store.commands, counting from 1
}

type build struct {
	start, end int64
	label      uint32
}

type command struct {
	queued, submit, start int64
	bytes                 uint64
	queue                 uint32 // in Timeline.Queues
	lane                  uint32 // in store.lanes, if it was measured
	program               uint32 // in store.programs
	firstWait, endWait    uint32
	outcome               timeline.Outcome
}

// commandOf returns the command that a call enqueued, or nil.
func (s *store) commandOf(call int) *command {
	if n := s.calls.at(call).command; n > 0 {
		return s.commands.at(int(n) - 1)
	}
	return nil
}

// programOf returns the program whose kernel a call launched, or nil if it launched none.
func (s *store) programOf(call int) *trace.Program {
	if m := s.commandOf(call); m != nil && s.labels[s.calls.at(call).label].Kind == kernelKind {
		return &s.programs[m.program]
	} else if n, ok := s.fatal[call]; ok {
		return &s.programs[n]
	}
	return nil
}

// choose returns the indexes of the calls that pass a filter.
func (s *store) choose(f filter) *column[uint32] {
	chosen, _ := s.chosen.get(f, func() (*column[uint32], error) {
		passes, chosen := f.passes(s.labels), new(column[uint32])
		for i := range s.calls.len {
			if row := s.calls.at(i); passes[row.label] && (f.thread == 0 || s.lanes[row.lane].track.ID == f.thread) {
				chosen.add(uint32(i))
			}
		}
		return chosen, nil
	})
	return chosen
}
