package trace

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cltape/cltape/trace/api"
)

// batch is a run of decoded records from one block, with the storage that they point into.
type batch struct {
	records  []Record
	calls    []Call
	args     []Arg
	handles  []byte
	timings  []Timing
	memories []Memory
	extents  []Extent

	offset int64 // how far the file has been read
	last   bool  // the records are the Unfinished calls, and no more follow
	err    error // why, if last
}

func (b *batch) empty() {
	b.records, b.calls, b.args, b.handles = b.records[:0], b.calls[:0], b.args[:0], b.handles[:0]
	b.timings, b.memories, b.extents = b.timings[:0], b.memories[:0], b.extents[:0]
}

// extend returns n more elements of a list, as they were left. Those returned earlier stay where they are.
func extend[T any](list *[]T, n int) []T {
	s := *list
	if cap(s)-len(s) < n {
		s = make([]T, 0, 4*cap(s)+n)
	}
	*list = s[:len(s)+n]
	return s[len(s) : len(s)+n : len(s)+n]
}

// decoder turns blocks into batches. One goroutine has it at a time.
type decoder struct {
	file      *File
	midway    bool // it did not start at the first block
	verifyAll bool // data blocks too

	current, offset int64 // of the block being decoded, and of the next
	// payloads are used in turn. There is one for each batch, since each may point into a block of its own.
	payloads  []payload
	turn      int
	codec     codec
	functions []*function // by position in the header, once met
	launches  int64
	open      map[int64]*Call // Entered and not yet Resumed
	entered   []*Call         // in the batch being filled
	endTime   int64           // of the End record
	ended     bool
	err       error
}

func newDecoder(f *File) *decoder {
	return &decoder{file: f, offset: f.firstEnd, payloads: make([]payload, 1), codec: codec{decoding: true},
		functions: make([]*function, len(f.funcs)), open: map[int64]*Call{}}
}

// fill replaces the content of a batch with the records in about size more bytes of a block's body.
func (d *decoder) fill(b *batch, size int) {
	b.empty()
	c := &d.codec
	if c.body.left() == 0 {
		d.turn = (d.turn + 1) % len(d.payloads)
	}
	for c.body.left() == 0 && !d.ended {
		d.nextBlock()
	}
	if b.offset = d.offset; d.ended {
		b.records, b.offset, b.last, b.err = d.unfinished(), d.file.Size, true, d.err
		return
	}
	for limit := min(len(c.body.data), c.body.at+size); c.body.at < limit; {
		var record Record
		if tag := c.body.get(); tag-firstCallTag < uint64(len(d.functions)) {
			f := d.functions[tag-firstCallTag]
			if f == nil {
				f = newFunction(d.file.funcs[tag-firstCallTag])
				d.functions[tag-firstCallTag] = f
			}
			call := c.decodeCall(f, b)
			if call.Phase != Whole || f.isLaunch {
				d.follow(call)
			}
			record = call
		} else if tag == timingTag {
			timing := &extend(&b.timings, 1)[0]
			timing.code(c)
			record = timing
		} else {
			record = d.decodeOther(tag, b)
		}
		if c.failed() {
			d.end(&DamageError{d.current, errMalformed})
			break
		}
		b.records = append(b.records, record)
	}
	d.keepOpenCalls()
}

// keepOpenCalls copies out of a batch the calls that it entered and did not resume. With many threads, most
// calls are split, and few are still open at the end of a batch.
func (d *decoder) keepOpenCalls() {
	for _, call := range d.entered {
		if d.open[call.Index] != nil {
			d.open[call.Index] = call.Clone()
		}
	}
	d.entered = d.entered[:0]
}

// decodeOther decodes a record that is neither a call nor a timing. Most kinds are too rare to be worth a
// place in the batch.
func (d *decoder) decodeOther(tag uint64, b *batch) (record Record) {
	switch tag {
	case memoryTag:
		m := &extend(&b.memories, 1)[0]
		m.Blob, record = extend(&b.extents, 1), m // a blob of more extents gets room of its own
	case factTag:
		record = new(Fact)
	case includeTag:
		record = new(Include)
	case stackTag:
		record = new(Stack)
	case noteTag:
		record = new(Note)
	case endTag:
		end := new(End)
		end.code(&d.codec)
		d.endTime = end.Time
		return end
	default:
		d.codec.bad = true
		return nil
	}
	record.code(&d.codec)
	return record
}

// follow numbers launches and pairs the two records of a split call.
func (d *decoder) follow(call *Call) {
	if call.isLaunch() {
		call.Launch = d.launches
		d.launches++
	}
	switch {
	case call.Phase == Whole || d.codec.failed():
	case call.Phase == Entered:
		d.open[call.Index], d.entered = call, append(d.entered, call)
		d.codec.bad = len(d.open) > maxOpen
	case d.open[call.Index] != nil && d.open[call.Index].Func == call.Func:
		delete(d.open, call.Index)
	default:
		d.codec.bad = !d.midway
	}
}

func (d *decoder) nextBlock() {
	b, err := d.file.readBlock(d.offset)
	if err != nil {
		d.end(err)
		return
	}
	d.current, d.offset = d.offset, b.end()
	if b.kind == trailerBlock {
		if d.end(nil); d.offset != d.file.Size {
			d.err = &DamageError{d.offset, fmt.Errorf("%d bytes follow the end of the trace", d.file.Size-d.offset)}
		}
		return
	}
	if b.kind == dataBlock && !d.verifyAll {
		return
	}
	data, err := d.payloads[d.turn].read(d.file, b)
	switch {
	case err != nil:
		d.end(err)
	case b.kind != eventBlock:
	case int64(b.position) != d.codec.nextCall:
		d.end(&DamageError{b.offset, errors.New("it does not continue the block before it")})
	default:
		d.codec.reset(d.codec.nextCall, data[:b.size-b.tail], data[b.size-b.tail:])
		for _, f := range d.functions {
			if f != nil {
				clear(f.last[:])
			}
		}
	}
}

func (d *decoder) end(err error) {
	if err == io.EOF {
		err = ErrCut
	}
	d.ended, d.err, d.codec.body = true, err, column{}
}

// unfinished returns the calls that were entered and never resumed.
func (d *decoder) unfinished() (records []Record) {
	for _, index := range slices.Sorted(maps.Keys(d.open)) {
		call := d.open[index]
		call.Phase, call.End = Unfinished, max(call.Start, d.codec.clock, d.endTime)
		// The launch in which a program died is the one that its user wants to extract.
		if call.Func.Command == api.Launch {
			call.Launch = d.launches
			d.launches++
		}
		records = append(records, call)
	}
	return records
}
