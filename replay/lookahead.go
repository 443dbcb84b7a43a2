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

// lookahead reads on to the end of a split call, so that the call can be made at its entry. It holds only
// the split calls that ended between the replay's position and its own.
type lookahead struct {
	file     *trace.File
	reader   *trace.Reader
	attached attachments
	ended    map[int64]*trace.Call
}

// end returns the Resumed or Unfinished record of a call. Calls must be asked for in order.
func (l *lookahead) end(index int64) (*trace.Call, attachment) {
	if l.reader == nil {
		l.reader, l.ended = l.file.Reader(), map[int64]*trace.Call{}
	}
	for l.ended[index] == nil {
		switch r := l.reader.Next().(type) {
		case nil:
			return nil, attachment{}
		case *trace.Call:
			if r.Phase == trace.Whole {
				l.attached.take(r.Index)
			} else if r.Phase != trace.Entered {
				l.ended[r.Index] = r.Clone()
			}
		case *trace.Memory:
			if r.Role == trace.Input || r.Role == trace.Element {
				l.attached.add(r)
			}
		case *trace.Include:
			l.attached.add(r)
		}
	}
	call := l.ended[index]
	delete(l.ended, index)
	return call, l.attached.take(index)
}
