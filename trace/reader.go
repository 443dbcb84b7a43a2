package trace

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/cltape/cltape/trace/api"
)

// ErrCut is why a trace ends when its file was cut short or its recorder did not finish.
var ErrCut = errors.New("the file ends before the recording does")

// Reader goes through a trace's records in order.
type Reader struct {
	file      *File
	offset    int64 // of the next block
	current   int64 // the offset of the block being decoded
	payload   payload
	codec     codec
	launches  int64
	open      map[int64]*Call // Entered and not yet Resumed
	left      []int64         // the keys of open, once the blocks have ended
	midway    bool            // it did not start at the first block
	verifyAll bool
	ended     bool
	err       error

	calls   []*decodedCall // by position in the header, once met
	records [endTag + 1]Record
}

// Reader returns a reader at the first record.
func (f *File) Reader() *Reader {
	r := &Reader{file: f, offset: f.firstEnd, open: map[int64]*Call{}, calls: make([]*decodedCall, len(f.funcs))}
	r.codec = codec{decoding: true, words: make([]uint64, len(f.funcs)*wordsPerFunc)}
	r.records = [...]Record{new(Memory), new(Timing), new(Fact), new(Include), new(Stack), new(Note), new(End)}
	return r
}

// ReaderAt returns a reader that starts shortly before the call with the given index was entered.
// It may give Resumed calls and other records whose beginnings it did not see.
func (f *File) ReaderAt(call int64) *Reader {
	r := f.Reader()
	events := f.blocks().events
	if i := sort.Search(len(events), func(i int) bool { return int64(events[i].position) > call }) - 1; i > 0 {
		r.offset, r.midway = events[i].offset, true
		r.codec.nextCall, r.launches = int64(events[i].position), int64(events[i].launches)
	}
	return r
}

// Err says why the records ended: nil for a complete trace, else ErrCut, a *DamageError or a read error.
// The records before it are sound.
func (r *Reader) Err() error { return r.err }

// All returns the remaining records.
func (r *Reader) All() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for record := r.Next(); record != nil && yield(record); record = r.Next() {
		}
	}
}

// Next returns the next record, or nil after the last.
func (r *Reader) Next() Record {
	c := &r.codec
	for c.body.left() == 0 {
		if r.ended {
			return r.nextUnfinished()
		}
		r.nextBlock()
	}
	var record Record
	if tag := c.body.get(); tag-firstCallTag < uint64(len(r.calls)) {
		position := int(tag - firstCallTag)
		call := r.calls[position]
		if call == nil {
			call = newDecodedCall(r.file.funcs[position])
			r.calls[position] = call
		}
		c.decodeCall(call, position)
		if call.Launch = -1; call.Phase != Whole || call.Func.Command == api.Launch {
			r.follow(&call.Call)
		}
		record = &call.Call
	} else if tag < uint64(len(r.records)) {
		record = r.records[tag]
		record.code(c)
	}
	if record == nil || c.failed() {
		r.end(&DamageError{r.current, errMalformed})
		return r.nextUnfinished()
	}
	return record
}

// follow numbers launches and pairs the two records of a split call.
func (r *Reader) follow(call *Call) {
	if call.isLaunch() {
		call.Launch = r.launches
		r.launches++
	}
	switch {
	case call.Phase == Whole || r.codec.failed():
	case call.Phase == Entered:
		r.open[call.Index] = call.Clone()
		r.codec.bad = len(r.open) > maxOpen
	case r.open[call.Index] != nil && r.open[call.Index].Func == call.Func:
		delete(r.open, call.Index)
	default:
		r.codec.bad = !r.midway
	}
}

func (r *Reader) nextBlock() {
	b, err := r.file.readBlock(r.offset)
	if err != nil {
		r.end(err)
		return
	}
	if r.file.Progress != nil {
		r.file.Progress(r.offset)
	}
	r.current, r.offset = r.offset, b.end()
	if b.kind == trailerBlock {
		if r.end(nil); r.offset != r.file.Size {
			r.err = &DamageError{r.offset, fmt.Errorf("%d bytes follow the end of the trace", r.file.Size-r.offset)}
		}
		return
	}
	if b.kind == dataBlock && !r.verifyAll {
		return
	}
	data, err := r.payload.read(r.file, b)
	if err != nil {
		r.end(err)
	} else if b.kind == eventBlock {
		if int64(b.position) != r.codec.nextCall {
			r.end(&DamageError{b.offset, errors.New("it does not continue the block before it")})
			return
		}
		r.codec.reset(r.codec.nextCall, data[:b.size-b.tail], data[b.size-b.tail:])
	}
}

func (r *Reader) end(err error) {
	if err == io.EOF {
		err = ErrCut
	}
	if r.file.Progress != nil {
		r.file.Progress(r.file.Size)
	}
	r.ended, r.err, r.codec.body = true, err, column{}
	r.left = slices.Sorted(maps.Keys(r.open))
}

func (r *Reader) nextUnfinished() Record {
	if len(r.left) == 0 {
		return nil
	}
	call := r.open[r.left[0]]
	r.left = r.left[1:]
	call.Phase, call.End = Unfinished, max(call.Start, r.codec.clock)
	if end := r.records[endTag].(*End); end.Time > call.End {
		call.End = end.Time
	}
	// The launch in which a program died is the one that its user wants to extract.
	if call.Func.Command == api.Launch {
		call.Launch = r.launches
		r.launches++
	}
	return call
}
