package timeline

import (
	"encoding/binary"
	"strconv"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Command is something that a queue was given to do.
type Command struct {
	Call   int64 // the index of the call that enqueued it
	Launch int64 // or -1
	Func   *api.Func
	Name   string      // the kernel's as the program spells it (see Demangle), or else the function's
	Kernel *trace.Info // of a launch; may be nil
	Batch  *Batch      // of a command buffer that holds kernels
	Queue  *Queue
	Thread uint32
	Stack  uint32 // a key of Timeline.Stacks, or 0

	Global, Local Size
	Bytes         uint64
	Event         trace.Object // if the program asked for one
	Waits         []int64      // the calls that enqueued the commands in its wait list

	Entered, Returned int64 // the enqueue call
	Awaited           int64 // when a wait that covered it returned, or 0 if none did before its times were read

	Outcome Outcome
	// The rest is set only if Outcome is Measured.
	Weight                     int64 // how many commands it stands for: above 1 only under sampling
	Queued, Submit, Start, End int64 // ascending
	Disordered                 bool  // the driver's Queued or Submit was impossible, and has been replaced
	Lane                       int   // within its queue, from 0

	kernelID    trace.Object // spares a visit to Kernel, which has left the cache by the time of the Timing
	deviceStart uint64
	selected    bool
}

// Batch is the content of a command buffer. It stays valid after the walk.
type Batch struct {
	Kernels map[string]int64 // how often each is in it, by its name as the program spells it
}

// Outcome says what is known of a command's times.
type Outcome uint8

// The outcomes.
const (
	Untimed    Outcome = iota // timing was off, or impossible
	Measured                  // the device timed it
	Unfinished                // the recording ended first
	Failed                    // it failed, or the driver refused to give times
	Nonsense                  // the driver's stamps are no measurement, like rusticl's constants
	PassedOver                // sampling chose another to stand for it
	Outcomes
)

// Kind returns the kind of command.
func (c *Command) Kind() api.Command { return c.Func.Command }

// NameHint is a hint for a lookup.Hinted whose keys hold Name.
func (c *Command) NameHint() uint64 { return uint64(c.kernelID) - uint64(c.Func.ID) }

// Transfers reports whether the command moves or fills memory.
func (c *Command) Transfers() bool { return c.Kind() >= api.Read && c.Kind() <= api.Migrate }

// Duration returns the running time on the device, or 0 if it was not measured.
func (c *Command) Duration() int64 { return c.End - c.Start }

// Early reports whether the command seems to start before it was enqueued.
func (c *Command) Early() bool { return c.Outcome == Measured && c.Start < c.Entered }

// Late reports whether the command seems to end after the wait that covered it.
func (c *Command) Late() bool { return c.Outcome == Measured && c.Awaited != 0 && c.End > c.Awaited }

// Size is a work size. Dimensions that were not given are 0.
type Size [3]uint64

func (s *Size) read(a *trace.Arg) {
	for i := range min(len(s), len(a.Data)/8) {
		s[i] = binary.LittleEndian.Uint64(a.Data[8*i:])
	}
}

// Append appends the size in the form 64x64, or "auto" if the choice was left to the driver.
func (s Size) Append(text []byte) []byte {
	if s == (Size{}) {
		return append(text, "auto"...)
	}
	text = strconv.AppendUint(text, s[0], 10)
	for i := 1; i < len(s) && s[i] != 0; i++ {
		text = strconv.AppendUint(append(text, 'x'), s[i], 10)
	}
	return text
}

func (s Size) String() string { return string(s.Append(nil)) }

// Queue is a command queue. It stays valid after the walk.
type Queue struct {
	ID, Device trace.Object
	DeviceName string
	Index      int // in Timeline.Queues
	OutOfOrder bool

	lanes Lanes
	// The commands whose calls had returned by covered had ended by awaited.
	covered, awaited int64
	// The end of the latest command on the device's clock and on the axis.
	deviceEnd uint64
	end       int64
}

// cover notes a wait that returned at end and covered the commands enqueued by the time upTo.
func (q *Queue) cover(upTo, end int64) {
	if upTo > q.covered {
		q.covered, q.awaited = upTo, end
	}
}

var (
	globalSizeAt = api.Funcs[api.ClEnqueueNDRangeKernel].Param("global_size")
	localSizeAt  = api.Funcs[api.ClEnqueueNDRangeKernel].Param("local_size")
)

// describe fills in what is particular to the kind of command.
func (w *walker) describe(m *Command, c *trace.Call) {
	switch c.Func.Command {
	case api.Launch:
		m.kernelID = c.ObjectAt(c.Func.Kernel)
		m.Kernel = w.Objects.Get(m.kernelID)
		m.Name = m.Kernel.Name()
		if c.Func.ID == api.ClEnqueueNDRangeKernel {
			m.Global.read(&c.Args[globalSizeAt])
			m.Local.read(&c.Args[localSizeAt])
		} else {
			m.Global[0], m.Local[0] = 1, 1
		}
	case api.Batch:
		m.Batch = w.batches[c.Arg("command_buffer").Object()]
	case api.Read, api.Write, api.Copy, api.Fill, api.Migrate:
		m.Bytes = w.bytesMoved(c)
	case api.Map:
		m.Bytes = w.bytesMoved(c)
		w.mapped[c.Result|c.Arg("ptr").Word] = m.Bytes
	case api.Unmap:
		address := c.Arg("ptr").Word
		m.Bytes = w.mapped[address]
		delete(w.mapped, address)
	}
}

// followBatch applies a successful call that may change a command buffer.
func (w *walker) followBatch(c *trace.Call) {
	switch c.Func.ID {
	case api.ClCommandNDRangeKernelKHR:
		id := c.Args[0].Object()
		if w.batches[id] == nil {
			w.batches[id] = &Batch{map[string]int64{}}
		}
		w.batches[id].Kernels[w.Objects.Get(c.ObjectAt(c.Func.Kernel)).Name()]++
	case api.ClReleaseCommandBufferKHR:
		if id := c.Args[0].Object(); w.Objects.Get(id) == nil {
			delete(w.batches, id)
		}
	}
}

func (w *walker) bytesMoved(c *trace.Call) (bytes uint64) {
	if region := c.Arg("region"); region.Len() == 3 {
		// A region counts pixels if either side is an image, and bytes otherwise.
		element := uint64(1)
		for _, name := range [...]string{"mem", "src", "dst"} {
			element = max(element, w.Objects.Get(c.Arg(name).Object()).Number(api.CL_IMAGE_ELEMENT_SIZE))
		}
		return region.At(0) * region.At(1) * region.At(2) * element
	}
	if size := c.Func.Param("size"); size >= 0 {
		return c.Args[size].Word
	}
	for mem := range c.WordsAt(c.Func.Param("mems")) {
		bytes += w.memory.objects[trace.Object(mem)]
	}
	for size := range c.WordsAt(c.Func.Param("sizes")) {
		bytes += size
	}
	return bytes
}
