package replay

import (
	"fmt"
	"math"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"golang.org/x/sys/unix"
)

// watch is memory in which a worker shows its parent what it is doing. It holds no pointers. The worker
// writes most of it without synchronisation: the parent needs it exact only once the worker has stopped.
type watch struct {
	beat     uint64       // changes whenever the worker gets on
	limit    atomic.Int64 // how long it may go without that, in nanoseconds; 0 for ever
	total    atomic.Int64 // the trace's calls
	started  bool         // it has begun to make them
	call     int64
	function api.ID

	// The launches that are not known to have ended.
	running        int64
	oldest         int64
	latest         int64
	name           [256]byte // of the latest one's kernel
	nameSize       int
	severalKernels bool
}

// Time limits, as multiples of the usual one.
const (
	forever   = 0
	buildTime = 10
)

const watchSize = int(unsafe.Sizeof(watch{}))

// newWatchFile returns a file without a name, for both processes to map.
func newWatchFile() (*os.File, error) {
	descriptor, err := unix.MemfdCreate("cltape-watch", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptor), "watch")
	if err := file.Truncate(int64(watchSize)); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func mapWatch(file *os.File) (*watch, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, watchSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return (*watch)(unsafe.Pointer(&memory[0])), nil
}

func (w *watch) unmap() { _ = unix.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(w)), watchSize)) }

// allow multiplies the time limit until the returned function is called.
func (w *watch) allow(factor int64) (restore func()) {
	usual := w.limit.Load()
	w.limit.Store(min(usual, math.MaxInt64/max(factor, 1)) * factor)
	return func() {
		w.beat++
		w.limit.Store(usual)
	}
}

func (w *watch) enter(c *trace.Call) {
	w.beat++
	w.call, w.function, w.started = c.Index, c.Func.ID, true
}

func (w *watch) launching(launch int64, s *signature) {
	if w.running++; w.running == 1 {
		w.oldest, w.severalKernels = launch, false
	}
	w.latest = launch
	if name := s.name[:min(len(s.name), len(w.name))]; string(w.name[:w.nameSize]) != name {
		w.nameSize, w.severalKernels = copy(w.name[:], name), w.running > 1
	}
}

// settle takes note that every command has ended.
func (w *watch) settle() { w.running = 0 }

// where says what a worker that has stopped was doing.
func (w *watch) where() string {
	if !w.started || uint(w.function) >= uint(len(api.Funcs)) {
		return "while its devices were being listed"
	}
	text := fmt.Sprintf("in call %d (%s)", w.call, api.Funcs[w.function].Name)
	if w.running > 0 {
		text += ", " + w.underWay()
	}
	return text
}

// underWay names the launches that are not known to have ended, of which there must be some.
func (w *watch) underWay() string {
	kernel := string(w.name[:min(uint(w.nameSize), uint(len(w.name)))])
	switch {
	case w.latest < 0 || w.oldest < 0:
		return "while running kernel " + kernel
	case w.running == 1:
		return fmt.Sprintf("while running launch %d (kernel %s)", w.latest, kernel)
	case w.severalKernels:
		return fmt.Sprintf("while running launches %d to %d (the last of kernel %s)", w.oldest, w.latest, kernel)
	}
	return fmt.Sprintf("while running launches %d to %d (kernel %s)", w.oldest, w.latest, kernel)
}

// leastLimit is the time that any call may take.
const leastLimit = time.Minute

// timeLimit returns how long one call of a trace may take on the target.
func timeLimit(p *plan, t *target) time.Duration {
	slower := time.Duration(100)
	for _, recorded := range p.devices {
		if recorded.Number(api.CL_DEVICE_TYPE)&api.CL_DEVICE_TYPE_CPU == 0 && t.devices[recorded.ID].Type == "cpu" {
			slower = 5000
		}
	}
	// Some drivers compile at a kernel's first launch, where the recorded one may have had a cache.
	const compilePerByte = time.Second / 1024
	return max(leastLimit, min(time.Duration(p.longest), time.Hour)*slower, time.Duration(min(p.largestCode, 1<<30))*compilePerByte)
}
