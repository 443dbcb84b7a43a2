package intercept

/*
#include "shim/protocol.h"

static int hold(Control *control) {
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  int error = pthread_mutex_init(&control->alive, &kind);
  return error ? error : pthread_mutex_lock(&control->alive);
}
*/
import "C"

import (
	"fmt"
	"os"
	"sort"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The protocol's constants, for the files that do without cgo.
const (
	recPad      = C.REC_PAD
	recBulk     = C.REC_BULK
	recText     = C.REC_TEXT
	recPart     = C.REC_PART
	recThread   = C.REC_THREAD
	recEnter    = C.REC_ENTER
	recArgument = C.REC_ARGUMENT
	recExit     = C.REC_EXIT
	recMemory   = C.REC_MEMORY
	recTiming   = C.REC_TIMING
	recFact     = C.REC_FACT
	recUnwind   = C.REC_UNWIND
	recStack    = C.REC_STACK
	recNote     = C.REC_NOTE

	spanUnread   = C.SPAN_UNREAD
	exitTimed    = C.EXIT_TIMED
	exitTransfer = C.EXIT_TRANSFER
	roleForget   = C.ROLE_FORGET
	maxRings     = C.MAX_RINGS
	timingOff    = C.TIMING_OFF

	sampleSlots     = C.SAMPLE_SLOTS
	sampleSlotShift = C.SAMPLE_SLOT_SHIFT
)

// shared is the recorder's view of the memory that it shares with one process.
type shared struct {
	file    *os.File
	memory  []byte
	control *C.Control

	ringsPossible int
	smallRings    C.int
}

// newShared must be called on a locked thread, whose death tells the shim that the recorder is gone.
func newShared(o Options, useTSC bool) (*shared, error) {
	fd, err := unix.MemfdCreate("cltape", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot make shared memory: %w", err)
	}
	s := &shared{file: os.NewFile(uintptr(fd), "shared memory")}
	if err = s.fitRings(); err == nil {
		err = s.file.Truncate(int64(s.offset(s.ringsPossible)))
	}
	if err == nil {
		s.memory, err = unix.Mmap(fd, 0, int(s.offset(s.ringsPossible)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err == nil {
		s.control = (*C.Control)(unsafe.Pointer(&s.memory[0]))
		if code := C.hold(s.control); code != 0 {
			err = syscall.Errno(code)
		}
	}
	if err != nil {
		s.file.Close()
		return nil, fmt.Errorf("cannot make shared memory: %w", err)
	}
	c := s.control
	c.rings_possible, c.small_rings = C.uint32_t(s.ringsPossible), C.uint32_t(s.smallRings)
	c.use_tsc, c.data, c.profile_queues = flag(useTSC), flag(!o.NoData), flag(o.Timing != "off")
	c.stacks, c.portable = flag(o.Stacks), flag(o.Portable)
	s.setTiming(o.timingAt(0))
	return s, nil
}

// fitRings chooses rings that fit under the limit on the size of files, which covers shared memory too.
func (s *shared) fitRings() error {
	const enough = 256 // threads
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit); err != nil {
		return err
	}
	if s.offset(enough) > limit.Cur {
		s.smallRings = 1
	}
	if s.ringsPossible = sort.Search(maxRings, func(i int) bool { return s.offset(i+1) > limit.Cur }); s.ringsPossible == 0 {
		return fmt.Errorf("it needs %d KiB, and ulimit -f allows %d; raise that limit", s.offset(1)>>10, limit.Cur>>10)
	}
	return nil
}

func (s *shared) offset(ring int) uint64 {
	return uint64(C.ring_offset(s.smallRings, C.uint32_t(ring)))
}

func flag(on bool) C.uint32_t {
	if on {
		return 1
	}
	return 0
}

func atomic32(field *C.uint32_t) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(field)) }
func atomic64(field *C.uint64_t) *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(field)) }

func (s *shared) ringsUsed() int {
	return min(int(atomic32(&s.control.rings_used).Load()), s.ringsPossible)
}
func (s *shared) threadsLost() bool { return atomic32(&s.control.threads_lost).Load() != 0 }
func (s *shared) exiting() bool     { return atomic32(&s.control.state).Load() == C.EXITING }

func (s *shared) setTiming(mode uint32) {
	if timing := atomic32(&s.control.timing); timing.Load() != mode {
		timing.Store(mode)
	}
}

func (s *shared) samplePlans() *[sampleSlots]atomic.Uint64 {
	return (*[sampleSlots]atomic.Uint64)(unsafe.Pointer(&s.control.sample_plans))
}

func (s *shared) ring(i int) *ring {
	r := &s.control.rings[i]
	start := unsafe.Pointer(&s.memory[s.offset(i)])
	return &ring{
		words:      unsafe.Slice((*uint64)(start), C.ring_size(s.smallRings, C.uint32_t(i))/8),
		sharedHead: atomic64(&r.head), sharedTail: atomic64(&r.tail), waiting: atomic32(&r.waiting), rule: atomic64(&r.rule),
	}
}

// sleep waits until the shim or wake asks for work, unless work reports that there is some already.
func (s *shared) sleep(limit time.Duration, work func() bool) {
	sleeping := atomic32(&s.control.sleeping)
	if sleeping.Store(1); !work() {
		timeout := unix.NsecToTimespec(int64(limit))
		unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(sleeping)), futexWait, 1, uintptr(unsafe.Pointer(&timeout)), 0, 0)
	}
	sleeping.Store(0)
}

func (s *shared) wake() { clearAndWake(atomic32(&s.control.sleeping)) }

// release lets a program go that waits at its exit, or for room in a ring.
func (s *shared) release() {
	state := atomic32(&s.control.state)
	state.Store(C.CLOSED)
	wakeAll(state)
}

func (s *shared) close() {
	s.release()
	C.pthread_mutex_unlock(&s.control.alive)
	s.file.Close()
	unix.Munmap(s.memory)
}

const futexWait, futexWake = 0, 1

func wakeAll(futex *atomic.Uint32) {
	unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(futex)), futexWake, 1<<31-1)
}

func clearAndWake(futex *atomic.Uint32) {
	if futex.Load() != 0 && futex.Swap(0) != 0 {
		wakeAll(futex)
	}
}

// readClocks returns the shim's ticks and the raw monotonic clock at one moment. Of a few tries it takes
// the one least likely to have been interrupted.
func readClocks(useTSC bool) (ticks uint64, nanoseconds int64) {
	if !useTSC {
		now := C.raw_nanoseconds()
		return uint64(now), int64(now)
	}
	best := ^uint64(0)
	for range 3 {
		before, now, after := C.read_ticks(1, 1), C.raw_nanoseconds(), C.read_ticks(1, 1)
		if gap := uint64(after - before); gap < best {
			best, ticks, nanoseconds = gap, uint64(before)+gap/2, int64(now)
		}
	}
	return ticks, nanoseconds
}
