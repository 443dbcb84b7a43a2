package replay

import (
	"slices"

	"github.com/cltape/cltape/trace"
)

// attachment is the records that came for a call before the one that ends it.
type attachment struct {
	memory   []trace.Memory // Input or Element
	includes []trace.Include
}

// attachments holds them by call, until the call takes them.
type attachments map[int64]attachment

func cloneMemory(m *trace.Memory) trace.Memory {
	clone := *m
	clone.Blob = slices.Clone(m.Blob)
	return clone
}

func (all *attachments) add(record trace.Record) {
	if *all == nil {
		*all = attachments{}
	}
	switch r := record.(type) {
	case *trace.Memory:
		a := (*all)[r.Call]
		a.memory = append(a.memory, cloneMemory(r))
		(*all)[r.Call] = a
	case *trace.Include:
		a := (*all)[r.Call]
		a.includes = append(a.includes, trace.Include{Call: r.Call, Dir: r.Dir, Path: r.Path, Blob: slices.Clone(r.Blob)})
		(*all)[r.Call] = a
	}
}

func (all attachments) take(call int64) (a attachment) {
	if len(all) > 0 {
		a = all[call]
		delete(all, call)
	}
	return a
}

// splits collects the ends of split calls, so that each can be made at its entry.
type splits struct {
	attached attachments
	ended    map[int64]splitCall
}

// splitCall is a Resumed or Unfinished record, with what came for it.
type splitCall struct {
	*trace.Call
	attachment
}

func (s *splits) add(record trace.Record) {
	switch r := record.(type) {
	case *trace.Call:
		if r.Phase == trace.Whole {
			s.attached.take(r.Index)
		} else if r.Phase != trace.Entered {
			if s.ended == nil {
				s.ended = map[int64]splitCall{}
			}
			s.ended[r.Index] = splitCall{r.Clone(), s.attached.take(r.Index)}
		}
	case *trace.Memory:
		if r.Role == trace.Input || r.Role == trace.Element {
			s.attached.add(r)
		}
	case *trace.Include:
		s.attached.add(r)
	}
}

// plannedSplits is how many split calls a plan holds. Most traces have fewer, and need no second reader.
const plannedSplits = 1 << 14

// lookahead finds the ends of the split calls past those of the plan. It holds only the ones that ended
// between the replay's position and its own.
type lookahead struct {
	splits
	reader *trace.Reader
}

// endOf returns the end of a split call. Calls must be asked for in order.
func (e *engine) endOf(index int64) (end splitCall) {
	if end, planned := e.plan.splits.ended[index]; planned {
		return end
	}
	l := &e.ahead
	if l.reader == nil {
		l.reader = e.file.SerialReader()
	}
	for end = l.ended[index]; end.Call == nil; end = l.ended[index] {
		record := l.reader.Next()
		if record == nil {
			break
		}
		l.add(record)
		if c, ok := record.(*trace.Call); ok && c.Index < index {
			delete(l.ended, c.Index)
		}
	}
	delete(l.ended, index)
	return end
}
