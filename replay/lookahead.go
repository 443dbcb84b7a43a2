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

// attachedTo returns the call for which a record belongs in an attachment, if it does.
func attachedTo(record trace.Record) (call int64, ok bool) {
	switch r := record.(type) {
	case *trace.Memory:
		return r.Call, r.Role == trace.Input || r.Role == trace.Element
	case *trace.Include:
		return r.Call, true
	}
	return 0, false
}

// with adds a copy of a record that attachedTo accepts.
func (a attachment) with(record trace.Record) attachment {
	switch r := record.(type) {
	case *trace.Memory:
		a.memory = append(a.memory, cloneMemory(r))
	case *trace.Include:
		a.includes = append(a.includes, r.Clone())
	}
	return a
}

func (a attachment) followedBy(later attachment) attachment {
	return attachment{slices.Concat(a.memory, later.memory), slices.Concat(a.includes, later.includes)}
}

func cloneMemory(m *trace.Memory) trace.Memory {
	clone := *m
	clone.Blob = slices.Clone(m.Blob)
	return clone
}

// attachments holds them by call, until the call takes them.
type attachments map[int64]attachment

func (all attachments) take(call int64) (a attachment) {
	if len(all) > 0 {
		a = all[call]
		delete(all, call)
	}
	return a
}

// splits collects the ends of split calls, so that each can be made at its entry.
type splits struct {
	open  attachments // with an entry for each call under way
	ended map[int64]splitCall
}

// splitCall is a Resumed or Unfinished record, with what came for it since its entry.
type splitCall struct {
	*trace.Call
	attachment
}

func newSplits() splits { return splits{attachments{}, map[int64]splitCall{}} }

func (s *splits) add(record trace.Record) {
	switch c, isCall := record.(*trace.Call); {
	case !isCall:
		if call, ok := attachedTo(record); ok && s.isOpen(call) {
			s.open[call] = s.open[call].with(record)
		}
	case c.Phase == trace.Entered:
		s.open[c.Index] = attachment{}
	case c.Phase != trace.Whole:
		s.ended[c.Index] = splitCall{c.Clone(), s.open.take(c.Index)}
	}
}

func (s *splits) isOpen(call int64) bool {
	_, open := s.open[call]
	return open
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
		l.splits, l.reader = newSplits(), e.file.SerialReader()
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
