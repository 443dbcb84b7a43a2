package trace

import (
	"errors"
	"iter"
	"runtime"
	"sort"
)

// ErrCut is why a trace ends when its file was cut short or its recorder did not finish.
var ErrCut = errors.New("the file ends before the recording does")

// The sizes of batches, in bytes of a block's body, which is 30 times larger decoded.
const (
	ownBatchSize   = 1 << 10  // for the reader's own goroutine: it stays in the cache
	aheadBatchSize = 48 << 10 // from another: it repays passing it on
)

// worthWorkingAhead is how many records a reader decodes itself. Touching the memory for working ahead would
// be most of a shorter read.
const worthWorkingAhead = 1 << 16

// Reader goes through a trace's records in order. A long read is decoded ahead on another core. A reader may be
// dropped at any point.
type Reader struct {
	records  []Record // of current
	at       int
	current  *batch
	progress func(offset int64)

	decoder *decoder // until ahead has it
	ahead   *ahead
	serial  bool
	count   int // of the records so far
}

// Reader returns a reader at the first record.
func (f *File) Reader() *Reader {
	return &Reader{current: new(batch), progress: f.Progress, decoder: newDecoder(f), serial: runtime.GOMAXPROCS(0) == 1}
}

// SerialReader is Reader for a caller whose other cores have work of their own. It never works ahead.
func (f *File) SerialReader() *Reader {
	r := f.Reader()
	r.serial = true
	return r
}

// ReaderAt returns a reader that starts shortly before the call with the given index was entered.
// It may give Resumed calls and other records whose beginnings it did not see.
func (f *File) ReaderAt(call int64) *Reader {
	r := f.Reader()
	events := f.blocks().events
	if i := sort.Search(len(events), func(i int) bool { return int64(events[i].position) > call }) - 1; i > 0 {
		d := r.decoder
		d.offset, d.midway = events[i].offset, true
		d.codec.nextCall, d.launches = int64(events[i].position), int64(events[i].launches)
	}
	return r
}

// Err says why the records ended: nil for a complete trace, else ErrCut, a *DamageError or a read error.
// The records before it are sound. It is set before the first Unfinished call.
func (r *Reader) Err() error { return r.current.err }

// All returns the remaining records.
func (r *Reader) All() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for record := r.Next(); record != nil && yield(record); record = r.Next() {
		}
	}
}

// Next returns the next record, or nil after the last.
func (r *Reader) Next() Record {
	if r.at == len(r.records) {
		r.advance()
	}
	r.at++
	return r.records[r.at-1]
}

// advance moves to the next batch that has records, or else to a nil record.
func (r *Reader) advance() {
	for r.records, r.at = nil, 0; len(r.records) == 0; r.records = r.current.records {
		if r.current.last {
			r.records = []Record{nil}
			return
		}
		if r.count += len(r.current.records); r.count >= worthWorkingAhead && r.ahead == nil && !r.serial {
			r.ahead, r.decoder = newAhead(r.decoder), nil
		}
		offset := r.current.offset
		if r.ahead != nil {
			r.current = r.ahead.next(r.current)
		} else {
			r.decoder.fill(r.current, ownBatchSize)
		}
		if r.progress != nil && r.current.offset != offset {
			r.progress(r.current.offset)
		}
	}
}
