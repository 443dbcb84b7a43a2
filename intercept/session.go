package intercept

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cltape/cltape/trace"
	"golang.org/x/sys/unix"
)

const (
	// idleSleep is the longest that records lie in a ring. A ring that fills wakes the recorder sooner. Each
	// waking costs more than a thousand calls do, on a core that the program's kernels may want.
	idleSleep = 100 * time.Millisecond
	// flushEvery bounds what is lost if the recorder itself is killed.
	flushEvery = 250 * time.Millisecond
)

// Recording is the outcome of recording one process.
type Recording struct {
	Path    string // empty if no file was made
	Header  trace.Header
	Summary *trace.Summary
	Err     error
}

// session records one process.
type session struct {
	process *process
	shared  *shared
	clock   *clock
	output  *output
	decoder *decoder
	rings   []*ring
	heap    ringHeap
	ended   atomic.Bool // the process is gone, or the recording is to stop
}

// Serve records the process whose shim is at the other end of conn, until it ends or ctx does.
// Errors go to warn as soon as they happen, because the program may run on for long.
func Serve(ctx context.Context, conn *net.UnixConn, warn func(error)) (result Recording) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer conn.Close()
	s, err := startSession(conn)
	if err != nil {
		warn(err)
		return Recording{Err: err}
	}
	defer s.shared.close()
	defer s.decoder.stacks.process.Close()

	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() {
		s.process.await(ctx)
		s.ended.Store(true)
		s.shared.wake()
	})

	err = s.run()
	result.Summary, result.Err = s.decoder.out.Close()
	result.Path, result.Header = s.output.path, s.process.header
	if err = cmp.Or(err, result.Err, s.output.close()); err != nil {
		result.Err = fmt.Errorf("recording into %s stopped: %w; the program goes on unrecorded", cmp.Or(result.Path, s.output.wanted), err)
		warn(result.Err)
	}
	return result
}

func startSession(conn *net.UnixConn) (s *session, err error) {
	s = &session{clock: newClock()}
	if s.process, err = meet(conn, s.clock.start); err != nil {
		return nil, err
	}
	if s.output, err = newOutput(s.process); err != nil {
		return nil, err
	}
	if s.shared, err = newShared(s.process.options, s.clock.useTSC); err == nil {
		if _, _, err = conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(s.shared.file.Fd())), nil); err != nil {
			s.shared.close()
		}
	}
	if err != nil {
		s.output.close()
		return nil, err
	}
	s.decoder = newDecoder(trace.NewWriter(s.output.file, s.process.header), s.process)
	if s.process.options.Timing == "sampled" {
		s.decoder.sampler = &sampler{plans: s.shared.samplePlans()}
	}
	return s, nil
}

func (s *session) run() (err error) {
	defer func() {
		// The rings are in reach of the program's stray writes. What came before is still worth keeping.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("the program may have overwritten the shim's memory (%v)", problem)
			s.decoder.out.Write(&trace.Note{Fidelity: trace.Unreplayable, Text: "the recording stopped early: " + err.Error()})
		}
	}()
	out, flushed := s.decoder.out, time.Duration(0)
	for {
		exiting, ended := s.shared.exiting(), s.ended.Load()
		busy := s.pass()
		now := s.clock.elapsed()
		if exiting || ended {
			s.finish(!exiting)
		}
		// An earlier trace of the same name is replaced only once this one has a call on the disk.
		if first := s.output.path == "" && out.NextCall() > 0; first || now-flushed > flushEvery {
			s.decoder.announce()
			if flushed, err = now, out.Flush(); err == nil && first {
				err = s.output.publish()
			}
		}
		if err = cmp.Or(err, out.Err()); err != nil || exiting || ended {
			return err
		}
		s.shared.setTiming(s.process.options.timingAt(now))
		if !busy {
			// At first the naps are short, since the file awaits its name and the sampler its first times.
			s.shared.sleep(min(idleSleep, 2*time.Millisecond+now/4, s.process.options.timingLasts(now)), s.wanted)
		}
	}
}

// wanted reports whether the program waits for the recorder.
func (s *session) wanted() bool {
	for _, r := range s.rings {
		if r.waiting.Load() != 0 {
			return true
		}
	}
	return s.ended.Load() || s.shared.exiting() || s.shared.ringsUsed() > len(s.rings)
}

// pass decodes all that was published before it began. It reports whether that was a lot.
func (s *session) pass() (busy bool) {
	horizon := s.clock.advance()
	s.decoder.clock = s.clock.line
	for i := len(s.rings); i < s.shared.ringsUsed(); i++ {
		r := s.shared.ring(i)
		r.blob = s.decoder.out.NewBlob()
		s.rings = append(s.rings, r)
	}
	h := s.heap[:0]
	for _, r := range s.rings {
		r.head = r.sharedHead.Load()
		busy = busy || r.head-r.tail > uint64(len(r.words))
		if r.next == nil && (r.head != r.tail || r.waiting.Load() != 0) {
			r.advance()
		}
		h = append(h, r)
	}
	s.heap = h
	for h = h.ordered(); len(h) > 0 && h[0].next.ticks() < horizon; {
		if s.decoder.crowded(len(h)) && s.decoder.crowd(h, horizon) {
			h = h.ordered()
			continue
		}
		if s.decoder.decode(h[0], h.second(horizon)); h[0].next == nil {
			h[0], h = h[len(h)-1], h[:len(h)-1]
		}
		if len(h) > 1 {
			h.down(0)
		}
	}
	return busy
}

func (s *session) finish(abrupt bool) {
	if s.shared.threadsLost() {
		text := fmt.Sprintf("more than %d threads used OpenCL at once, and the calls of the rest are missing", s.shared.ringsPossible)
		if s.shared.ringsPossible < maxRings {
			text += "; raise ulimit -f, which also limits shared memory"
		}
		s.decoder.write(&trace.Note{Fidelity: trace.Unreplayable, Text: text})
	}
	s.decoder.write(&trace.End{Time: int64(s.clock.elapsed()), Abrupt: abrupt})
}
