package replay

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/cltape/cltape/trace"
)

// A checkpoint follows a launch, and covers all that the launch could write. The reference's bytes are
// compared with this run's and then replace them, so each launch is judged on equal inputs and rounding
// cannot pile up.
//
// With --against, a second worker is the reference, and sends its bytes through a pipe. With --checkpoints,
// the recorded replay reads each storage and writes it back. That makes an ordinary trace, whose replay
// anywhere checks the read and takes the reference's bytes from the write.

// steps is the state of a run that takes checkpoints.
type steps struct {
	on       bool
	storages map[int64]*storage // by key
	dirty    []*storage         // since the last checkpoint
	in       *bufio.Reader
	out      *bufio.Writer
}

// peer says which side of --against a worker is on.
type peer struct{ Sends bool }

var peerPipe = os.NewFile(peerDescriptor, "the pipe between the two devices' replays")

// frame precedes a storage's bytes in the pipe. One with no bytes ends a checkpoint.
type frame struct {
	Storage int64
	Size    uint64
}

var errPeerGone = errors.New("the replay on the other device ended early")

func (s *steps) init(j *job) {
	s.on, s.storages = j.steps(), map[int64]*storage{}
	if j.Peer != nil && j.Peer.Sends {
		s.out = bufio.NewWriter(peerPipe)
	} else if j.Peer != nil {
		s.in = bufio.NewReader(peerPipe)
	}
}

func (s *steps) add(st *storage) {
	if s.on {
		s.storages[st.key] = st
	}
}

func (s *steps) remove(st *storage) { delete(s.storages, st.key) }

// mark takes note that a launch could write a storage.
func (s *steps) mark(st *storage) {
	if s.on && !st.dirty {
		st.dirty, s.dirty = true, append(s.dirty, st)
	}
}

func (e *engine) hasCheckpoints() bool {
	return strings.HasPrefix(e.file.Header.Origin, trace.CheckpointOrigin)
}

// isolated reports whether each launch starts from the reference's memory.
func (e *engine) isolated() bool { return e.job.Peer != nil || e.hasCheckpoints() }

// checkpoint is called wherever launches may have become able to run. It takes one if all are.
func (e *engine) checkpoint() error {
	s := &e.steps
	if !s.on {
		return nil
	}
	if err := e.drain(); err != nil {
		return err
	}
	if !e.idle() {
		e.remark("launches that a user event held back share a checkpoint")
		return nil
	}
	dirty := s.dirty
	s.dirty = nil
	for _, st := range dirty {
		st.dirty = false
	}
	if s.in != nil {
		return e.receiveCheckpoint()
	}
	for _, st := range dirty {
		// The recorder sees shared memory without being shown.
		if st.gone() || s.out == nil && st.allocation != nil && st.allocation.direct {
			continue
		}
		data, err := st.read(0, st.size)
		if err == nil && s.out == nil {
			err = st.write(0, data)
		} else if err == nil {
			e.allocations.restore(data, 0)
			err = e.send(frame{st.key, st.size}, data)
		}
		if err != nil {
			return err
		}
	}
	if s.out != nil {
		return e.send(frame{}, nil)
	}
	return nil
}

func (e *engine) send(f frame, data []byte) error {
	defer e.watch.allow(forever)()
	_ = binary.Write(e.steps.out, binary.LittleEndian, f) // the writer keeps its error
	_, err := e.steps.out.Write(data)
	if f.Size == 0 {
		err = e.steps.out.Flush()
	}
	if err != nil {
		return errPeerGone
	}
	return nil
}

// receive returns the next storage of a checkpoint with the reference's bytes, or nil after the last.
func (e *engine) receive() (*storage, []byte, error) {
	defer e.watch.allow(forever)()
	var f frame
	if binary.Read(e.steps.in, binary.LittleEndian, &f) != nil {
		return nil, nil, errPeerGone
	}
	st := e.steps.storages[f.Storage]
	if f.Size == 0 {
		return nil, nil, nil
	} else if st == nil || st.size != f.Size {
		return nil, nil, errors.New("the two devices' replays are out of step")
	}
	data := make([]byte, f.Size)
	if _, err := io.ReadFull(e.steps.in, data); err != nil {
		return nil, nil, errPeerGone
	}
	return st, data, nil
}

func (e *engine) receiveCheckpoint() error {
	for {
		st, expected, err := e.receive()
		if st == nil {
			return err
		}
		actual, err := st.read(0, st.size)
		if err != nil {
			return err
		}
		e.allocations.reconcile(expected, actual, 0)
		whole := region{st, 0, trace.Linear(st.size)}
		k := check{region: whole, history: whole.pieces(), exposed: true, expected: expected, actual: actual}
		for i := range k.history {
			k.history[i].defined = true // both sides began with zeros
		}
		equal := bytes.Equal(expected, actual)
		if e.compare(k, equal); equal {
			continue
		}
		e.relocate(expected, 0, st)
		if err := st.write(0, expected); err != nil {
			return err
		}
	}
}
