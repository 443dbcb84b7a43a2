package dump

import (
	"cmp"
	"fmt"
	"io"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Options say what Write prints.
type Options struct {
	Filter
	JSON      bool
	Full      bool   // long strings and lists whole, and the text of sources
	CallsOnly bool   // no other records
	Bytes     uint64 // how much of each memory record's content to show
}

// flushSize is the size of each write.
const flushSize = 64 << 10

// Write prints a line for each chosen call at the point where it returned, and one for each record that
// belongs to such a call. The caveat says that the trace is cut short or damaged, or that no call was chosen.
func Write(w io.Writer, file *trace.File, options Options) (caveat, err error) {
	selector, err := newSelector(options.Filter)
	if err != nil {
		return nil, err
	}
	d := &dumper{options: options, file: file, selector: selector, ahead: map[int64][]byte{}, stacks: map[uint32][]byte{}}
	if d.format = (Formatter{Objects: &d.objects, JSON: options.JSON}); !options.Full {
		d.format.Limit = DefaultLimit
	}
	r := file.Reader()
	for record := r.Next(); record != nil && !d.pastRange(); record = r.Next() {
		if d.add(record); len(d.out) >= flushSize {
			if _, err := w.Write(d.out); err != nil {
				return nil, err
			}
			d.out = d.out[:0]
		}
	}
	if _, err := w.Write(d.out); err != nil {
		return nil, err
	}
	if damage := cmp.Or(r.Err(), d.damage); damage != nil {
		return fmt.Errorf("%s is incomplete, so this is only a part of the run: %w", file.Path, damage), nil
	} else if !d.printed {
		return fmt.Errorf("none of the %d calls in %s passes the filters", file.Summary().Calls, file.Path), nil
	}
	return nil, nil
}

type dumper struct {
	options  Options
	file     *trace.File
	selector *selector
	objects  trace.Objects
	format   Formatter
	out      []byte
	printed  bool  // a call
	damage   error // met in reading contents

	entered int64             // how many calls have begun
	ahead   map[int64][]byte  // for each call that has not returned, the lines that came before it
	stacks  map[uint32][]byte // the lines of the stacks that no printed call has had yet
	shown   []uint64          // a bit for each call, under a filter by content
	owed    int               // records still expected for printed calls
	content []byte
}

func (d *dumper) pastRange() bool {
	return d.entered-1 > d.selector.last && d.owed <= 0 && len(d.ahead) == 0
}

func (d *dumper) add(record trace.Record) {
	if c, ok := record.(*trace.Call); ok {
		d.addCall(c)
		return
	}
	if d.objects.Add(record); d.options.CallsOnly {
		return
	}
	f, unfiltered := &d.format, !d.selector.byContent() && d.selector.inRange(max(0, d.entered-1))
	switch r := record.(type) {
	case *trace.Timing:
		if d.wasShown(r.Call) {
			d.out = f.appendTiming(d.out, r)
			d.owed--
		}
	case *trace.Memory:
		if r.Call >= 0 {
			d.attach(r.Call, func(dst []byte) []byte { return f.appendMemory(dst, r, d.contentOf(r)) })
		} else if unfiltered {
			d.out = f.appendMemory(d.out, r, d.contentOf(r))
		}
		if (r.Role == trace.Output || r.Role == trace.Dropped) && d.wasShown(r.Call) {
			d.owed--
		}
	case *trace.Include:
		d.attach(r.Call, func(dst []byte) []byte { return f.appendInclude(dst, r) })
	case *trace.Stack:
		d.stacks[r.ID] = f.appendStack(nil, r)
	case *trace.Fact:
		if unfiltered {
			d.out = f.appendFact(d.out, r)
		}
	case *trace.Note:
		if unfiltered {
			d.out = f.appendNote(d.out, r)
		}
	case *trace.End:
		if unfiltered {
			d.out = f.appendEnd(d.out, r)
		}
	}
}

// attach prints a line that belongs to a call, or keeps it until the call is printed.
func (d *dumper) attach(call int64, appendLine func([]byte) []byte) {
	if lines, open := d.ahead[call]; open || call == d.entered && d.selector.inRange(call) {
		d.ahead[call] = appendLine(lines)
	} else if d.wasShown(call) {
		d.out = appendLine(d.out)
	}
}

func (d *dumper) addCall(c *trace.Call) {
	d.entered = max(d.entered, c.Index+1)
	if c.Phase == trace.Entered {
		if _, known := d.ahead[c.Index]; !known && d.selector.inRange(c.Index) {
			d.ahead[c.Index] = nil
		}
		return
	}
	// A new kernel is to have its name, and so is one at its last release.
	if c.Func.Creates {
		d.objects.AddCall(c)
	}
	if d.selector.passes(c, &d.objects) {
		d.show(c)
	}
	if !c.Func.Creates {
		d.objects.AddCall(c)
	}
	if len(d.ahead) > 0 {
		delete(d.ahead, c.Index)
	}
}

func (d *dumper) show(c *trace.Call) {
	if d.out, d.printed = d.format.AppendLine(d.out, c), true; d.options.CallsOnly {
		return
	}
	if len(d.ahead) > 0 {
		d.out = append(d.out, d.ahead[c.Index]...)
	}
	if c.Stack != 0 {
		d.out = append(d.out, d.stacks[c.Stack]...)
		delete(d.stacks, c.Stack)
	}
	if d.selector.byContent() {
		d.shown = append(d.shown, make([]uint64, max(0, int(c.Index/64)+1-len(d.shown)))...)
		d.shown[c.Index/64] |= 1 << (c.Index % 64)
	}
	if c.Timed {
		d.owed++
	}
	if kind := c.Func.Command; c.Succeeded() && !d.file.Header.NoData && (kind == api.Read || kind == api.Map || kind == api.Copy && c.Func.Blocking >= 0) {
		d.owed++
	}
}

func (d *dumper) wasShown(call int64) bool {
	if !d.selector.inRange(call) {
		return false
	}
	return !d.selector.byContent() || call/64 < int64(len(d.shown)) && d.shown[call/64]&(1<<(call%64)) != 0
}

// contentOf returns as much of a record's content as was asked for.
func (d *dumper) contentOf(m *trace.Memory) []byte {
	size := d.options.Bytes
	if d.options.Full && m.Role == trace.Element {
		size = trace.MaxLoad
	}
	d.content = d.content[:0]
	if size == 0 {
		return nil
	}
	if err := d.file.VisitBlob(m.Blob.Slice(0, min(size, trace.MaxLoad)), func(piece []byte) error {
		d.content = append(d.content, piece...)
		return nil
	}); err != nil {
		d.damage = err
	}
	return d.content
}
