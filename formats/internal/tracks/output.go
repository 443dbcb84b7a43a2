package tracks

import (
	"io"
	"sync/atomic"
)

const (
	// A batch is sent when it has this many steps, or this much text. Smaller ones lose the gain of the
	// second core to waking it.
	batchSteps, batchText = 8192, 1 << 20
	// batches is one to fill, one to spell, and one that evens out their speeds.
	batches   = 3
	writeSize = 256 << 10
)

// step is a slice, unless other is set to spell something else.
type step struct {
	Slice
	other func(dst []byte) []byte
}

// batch is a run of steps, with the storage that they point into.
type batch struct {
	steps []step
	args  []Arg
	text  []byte
}

// output spells and writes steps on a goroutine of its own, which is about half the work of an export.
// Only that goroutine uses the format.
type output struct {
	*batch       // being filled
	firstArg int // of the slice that has begun

	format     Format
	full, free chan *batch
	failed     atomic.Bool
	done       chan error
}

func newOutput(w io.Writer, format Format) *output {
	o := &output{batch: new(batch), format: format, full: make(chan *batch, batches), free: make(chan *batch, batches), done: make(chan error)}
	for range batches - 1 {
		o.free <- new(batch)
	}
	go func() { o.done <- writeBatches(w, format, o.full, o.free, &o.failed) }()
	return o
}

// writeBatches goes on taking batches after an error, so that the sender never blocks.
func writeBatches(w io.Writer, format Format, full <-chan *batch, free chan<- *batch, failed *atomic.Bool) (err error) {
	out := format.Begin(nil)
	for b := range full {
		for i := 0; i < len(b.steps) && err == nil; i++ {
			if s := &b.steps[i]; s.other != nil {
				out = s.other(out)
			} else {
				out = format.Slice(out, &s.Slice)
			}
			if len(out) >= writeSize {
				_, err = w.Write(out)
				out = out[:0]
			}
		}
		failed.Store(err != nil)
		b.steps, b.args, b.text = b.steps[:0], b.args[:0], b.text[:0]
		free <- b
	}
	if err == nil {
		_, err = w.Write(out)
	}
	return err
}

// close writes what is left, and returns the first error.
func (o *output) close() error {
	o.full <- o.batch
	close(o.full)
	return <-o.done
}

// next adds a step, which stays in the batch being filled until the one after it is added.
func (o *output) next() *step {
	if len(o.steps) == batchSteps || len(o.text) >= batchText {
		o.full <- o.batch
		o.batch = <-o.free
	}
	o.steps = append(o.steps, step{})
	return &o.steps[len(o.steps)-1]
}

// put adds a step that is no slice. The function must use nothing that changes later.
func (o *output) put(spell func(dst []byte) []byte) { o.next().other = spell }

// begin starts a slice, which addNumber and addText add to until end.
func (o *output) begin(name *Name, track *Track, start, end int64) *Slice {
	s := &o.next().Slice
	s.Name, s.Track, s.Start, s.End, o.firstArg = name, track, start, end, len(o.args)
	return s
}

func (o *output) end(s *Slice) { s.Args = o.args[o.firstArg:] }

func (o *output) addArg(key Key, number int64, text []byte) {
	// Filling it in place is several times faster than appending a literal.
	o.args = append(o.args, Arg{})
	a := &o.args[len(o.args)-1]
	a.Key, a.Number, a.Text = key, number, text
}

func (o *output) addNumber(key Key, n int64) { o.addArg(key, n, nil) }

// addText takes the result of appending to o.text, and adds what was appended unless that is nothing.
func (o *output) addText(key Key, text []byte) {
	if len(text) > len(o.text) {
		o.addArg(key, 0, text[len(o.text):])
		o.text = text
	}
}
