package trace

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

// blocksInFlight bounds a writer's memory, and the cores that it compresses on.
const blocksInFlight = 16

// pipeline compresses blocks in parallel and writes them in order.
type pipeline struct {
	free, queue chan *job
	made        int
	unwritten   sync.WaitGroup
	written     int64
	failure     atomic.Pointer[error]
}

// job is one block on its way to the file.
type job struct {
	raw, spare []byte
	sealed     chan []byte
}

func newPipeline(out io.Writer) *pipeline {
	p := &pipeline{free: make(chan *job, blocksInFlight), queue: make(chan *job, blocksInFlight)}
	write := func(data []byte) {
		if p.err() == nil {
			n, err := out.Write(data)
			p.written += int64(n)
			p.fail(err)
		}
	}
	write(binary.LittleEndian.AppendUint32([]byte(magic), FormatVersion))
	go func() {
		for j := range p.queue {
			write(<-j.sealed)
			p.free <- j
			p.unwritten.Done()
		}
	}()
	return p
}

// take returns a job whose raw buffer is ready for a payload to be appended.
func (p *pipeline) take() *job {
	if len(p.free) == 0 && p.made < blocksInFlight {
		p.made++
		return &job{raw: make([]byte, blockHeaderSize), sealed: make(chan []byte, 1)}
	}
	j := <-p.free
	j.raw = j.raw[:blockHeaderSize]
	return j
}

// send takes the next place in the file for a block.
func (p *pipeline) send(b block, j *job) {
	p.unwritten.Add(1)
	p.queue <- j
	go func() {
		if len(j.raw)-blockHeaderSize > maxBlock {
			p.fail(errors.New("a record is larger than the trace format allows"))
		}
		j.sealed <- b.seal(j.raw, &j.spare)
	}()
}

// wait returns the size of the file once all that was sent is written.
func (p *pipeline) wait() int64 {
	p.unwritten.Wait()
	return p.written
}

func (p *pipeline) close() {
	p.wait()
	close(p.queue)
}

func (p *pipeline) fail(err error) {
	if err != nil {
		p.failure.CompareAndSwap(nil, &err)
	}
}

func (p *pipeline) err() error {
	if err := p.failure.Load(); err != nil {
		return *err
	}
	return nil
}
