package trace

import (
	"errors"
	"iter"
	"sort"
)

// ErrCut is why a trace ends when its file was cut short or its recorder did not finish.
var ErrCut = errors.New("the file ends before the recording does")

// worthWorkingAhead is the number of records in a batch from which the next is decoded on another goroutine.
const worthWorkingAhead = 1024

// Reader goes through a trace's records in order. It decodes one batch ahead, on a goroutine that ends with
// that batch, so a reader may be dropped at any point.
type Reader struct {
	records  []Record // of current
	at       int
	err      error
	progress func(offset int64)

	decoder        *decoder
	current, spare *batch
	busy           bool // a goroutine has the decoder and spare, until it sends that to filled
	filled         chan *batch
}

// Reader returns a reader at the first record.
func (f *File) Reader() *Reader {
	return &Reader{progress: f.Progress, decoder: newDecoder(f), current: new(batch), spare: new(batch), filled: make(chan *batch, 1)}
}

// SerialReader is Reader for a caller whose other cores have work of their own. It decodes on the caller's
// goroutine, in batches that stay in the cache.
func (f *File) SerialReader() *Reader {
	r := f.Reader()
	r.decoder.serial = true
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
		if r.busy {
			r.spare, r.current = r.current, <-r.filled
		} else {
			r.decoder.fill(r.current)
		}
		if r.busy = !r.current.last && len(r.current.records) >= worthWorkingAhead; r.busy {
			go func(spare *batch) { r.filled <- r.decoder.fill(spare) }(r.spare)
		}
		if r.err = r.current.err; r.progress != nil {
			r.progress(r.current.offset)
		}
	}
}
