package trace

import (
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/cltape/cltape/trace/api"
)

// eventBlockSize is where an event block is cut: small enough for a quick seek and for the cache.
const eventBlockSize = 256 << 10

// Writer writes a trace. It is for one goroutine; it compresses and writes on others.
// The first error sticks, and Flush and Close return it.
type Writer struct {
	out      *pipeline
	codec    codec
	first    block // the header of the event block being filled
	launches uint64
	data     dataWriter
	summary  *summarizer
}

// NewWriter begins a trace on out.
func NewWriter(out io.Writer, header Header) *Writer {
	w := &Writer{out: newPipeline(out), summary: newSummarizer(header), first: block{kind: eventBlock}}
	w.codec.words = make([]uint64, len(api.Funcs)*wordsPerFunc)
	w.data.out = w.out
	stored := storedHeader{Header: header}
	for _, f := range api.Funcs {
		stored.Signatures = append(stored.Signatures, f.Signature())
	}
	w.writeJSON(headerBlock, stored)
	return w
}

// NextCall returns the index that the next call to be entered will get.
func (w *Writer) NextCall() int64 { return w.codec.nextCall }

// Write appends a record. A Call must be of a function in api.Funcs and not Unfinished, a phase that
// readers derive. Write sets its Index unless it is Resumed.
func (w *Writer) Write(r Record) {
	if call, ok := r.(*Call); ok {
		w.WriteCall(call)
		return
	}
	r.code(&w.codec)
	w.summary.add(r)
	w.cutIfFull()
}

// WriteCall is Write for a call.
func (w *Writer) WriteCall(call *Call) {
	if call.Phase != Resumed {
		call.Index = w.codec.nextCall
	}
	if call.isLaunch() {
		w.launches++
	}
	call.code(&w.codec)
	w.summary.addCall(call)
	w.cutIfFull()
}

// Argument is a whole, successful call of clSetKernelArg.
type Argument struct {
	Index          uint32
	Start, End     int64
	Kernel, Object Object // see Arg
	Size           uint64
	Value          []byte // of that size, or nil for a null pointer
}

// WriteArguments is WriteCall for a short run, by one thread, of the call that outnumbers all others.
// The run must not be empty.
func (w *Writer) WriteArguments(thread uint32, list []Argument) {
	w.codec.putArguments(thread, list)
	w.summary.count(int64(len(list)), Whole, thread, w.codec.clock)
	w.cutIfFull()
}

// ArgumentRun gathers a long run of one thread's Arguments apart from any Writer, so that the runs of several
// threads can be encoded side by side. The zero value is empty.
type ArgumentRun struct {
	blocks []codec // those past its length are kept for their buffers
	calls  int
}

// Reset empties the run.
func (r *ArgumentRun) Reset() { r.blocks, r.calls = r.blocks[:0], 0 }

// Len returns the number of calls.
func (r *ArgumentRun) Len() int { return r.calls }

// Add appends calls. The list must not be empty.
func (r *ArgumentRun) Add(thread uint32, list []Argument) {
	n := len(r.blocks)
	if n == 0 || len(r.blocks[n-1].body.data) >= eventBlockSize {
		r.blocks, n = slices.Grow(r.blocks, 1)[:n+1], n+1
		c := &r.blocks[n-1]
		if c.words == nil {
			c.words = make([]uint64, (api.ClSetKernelArg+1)*wordsPerFunc)
		}
		c.reset(0, append(c.body.data[:0], make([]byte, blockHeaderSize)...), c.times.data[:0])
	}
	r.blocks[n-1].putArguments(thread, list)
	r.calls += len(list)
}

// WriteArgumentRun appends the calls in a run, and empties it.
func (w *Writer) WriteArgumentRun(r *ArgumentRun) {
	w.cut()
	for i := range r.blocks {
		c, job := &r.blocks[i], w.out.take()
		w.first.tail = uint32(len(c.times.data))
		job.raw, c.body.data = append(c.body.data, c.times.data...), job.raw
		w.out.send(w.first, job)
		w.codec.nextCall += c.nextCall
		w.first.position = uint64(w.codec.nextCall)
		w.summary.count(c.nextCall, Whole, c.thread, c.clock)
	}
	r.Reset()
}

func (c *Call) isLaunch() bool { return c.Func.Command == api.Launch && c.Succeeded() }

func (w *Writer) cutIfFull() {
	if len(w.codec.body.data) >= eventBlockSize {
		w.cut()
	}
}

// cut ends the event block, after the data that it refers to.
func (w *Writer) cut() {
	w.data.cut()
	c := &w.codec
	if len(c.body.data) == 0 {
		return
	}
	if c.bad {
		w.out.fail(errors.New("a record is past the limits of the trace format"))
	}
	job := w.out.take()
	w.first.tail = uint32(len(c.times.data))
	job.raw = append(append(job.raw, c.body.data...), c.times.data...)
	w.out.send(w.first, job)
	w.first.position, w.first.launches = uint64(c.nextCall), w.launches
	c.reset(c.nextCall, c.body.data[:0], c.times.data[:0])
}

func (w *Writer) writeJSON(kind blockKind, v any) {
	text, err := json.Marshal(v)
	w.out.fail(err)
	job := w.out.take()
	job.raw = append(job.raw, text...)
	w.out.send(block{kind: kind}, job)
}

// Err returns the first error so far, without waiting for what is being written.
func (w *Writer) Err() error { return w.out.err() }

// Flush writes out all records so far, so that they survive the writer's death.
func (w *Writer) Flush() error {
	w.cut()
	w.out.wait()
	return w.Err()
}

// Close completes the trace and returns its summary. It does not close the underlying writer.
func (w *Writer) Close() (*Summary, error) {
	w.cut()
	summary := w.summary.finish()
	at := w.out.wait()
	w.writeJSON(summaryBlock, summary)
	w.out.send(block{kind: trailerBlock, position: uint64(at)}, w.out.take())
	w.out.close()
	summary.Complete = w.Err() == nil
	return summary, w.Err()
}
