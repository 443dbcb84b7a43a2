// Package stats works out where the time in one or more traces went.
//
// Totals, minima and maxima are exact, and a figure that is not says so beside it. Memory follows the
// number of rows in the report, not the length of the traces.
package stats

import "github.com/cltape/cltape/trace"

// Report holds the statistics. Kernels, Transfers, Commands, Calls and Builds have the most time first.
type Report struct {
	Complete  bool            `json:"complete"` // no trace is cut short or damaged
	Notes     []string        `json:"notes"`    // what a reader must know to trust the figures
	Kernels   []Kernel        `json:"kernels"`
	Batched   []BatchedKernel `json:"command_buffer_kernels"`
	Transfers []Transfer      `json:"transfers"`
	Commands  []Transfer      `json:"other_commands"` // command buffers, markers and the like
	Calls     []Call          `json:"calls"`
	Builds    []Build         `json:"builds"` // the MaxBuilds longest
	Queues    []Queue         `json:"queues"`
	Devices   []Device        `json:"devices"`
	Processes []Process       `json:"processes"`
	Imbalance []Imbalance     `json:"imbalance"` // if there are several processes; the greatest excess first
}

// Split tells apart the rows of one name. It has the parts that Options.By asks for.
type Split struct {
	Process string       `json:"process,omitempty"`
	Device  string       `json:"device,omitempty"`
	Queue   trace.Object `json:"queue,omitempty"`
	Global  string       `json:"global_size,omitempty"`
	Caller  string       `json:"caller,omitempty"`
}

// Kernel is the launches of kernels with one name.
type Kernel struct {
	Name    string `json:"name"`
	Mangled string `json:"mangled_name,omitempty"`
	Split
	Launches int64 `json:"launches"`
	Timed    int64 `json:"timed"`
	Times
	Share    float64 `json:"share"`        // of all kernels' time, from 0 to 1
	MeanWait int64   `json:"mean_wait_ns"` // from being queued to starting

	Local string `json:"local_size"` // such as 16x16, "auto" or "varies"
	// The greatest of the driver's answers about the kernel.
	MaxWorkGroup  uint64 `json:"max_work_group_size"`
	LocalMemory   uint64 `json:"local_memory_bytes"`
	PrivateMemory uint64 `json:"private_memory_bytes"`
}

// BatchedKernel is a kernel in command buffers. The driver times those only as a whole.
type BatchedKernel struct {
	Name string `json:"name"`
	Runs int64  `json:"runs"`
}

// Transfer is the commands that one function enqueued.
type Transfer struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Split
	Count int64 `json:"count"`
	Timed int64 `json:"timed"`
	Times
	Bytes     uint64  `json:"bytes"`
	Bandwidth float64 `json:"bytes_per_second"` // of the timed ones, while they ran
}

// Call is the calls of one function, and their time on the host.
type Call struct {
	Name   string `json:"name"`
	Count  int64  `json:"count"`
	Failed int64  `json:"failed"`
	Times
	Share float64 `json:"share"` // of all calls' time
}

// MaxBuilds is the most builds that a report lists. Calls counts them all.
const MaxBuilds = 1000

// Build is one call that builds, compiles or links.
type Build struct {
	Process  string       `json:"process"`
	Call     int64        `json:"call"`
	Function string       `json:"function"`
	Program  trace.Object `json:"program"`
	Options  string       `json:"options"`
	Status   string       `json:"status"`
	Total    int64        `json:"total_ns"`
}

// Activity is how much of its time a queue or device was at work. Markers and barriers are no work.
type Activity struct {
	Commands  int64 `json:"commands"`
	Timed     int64 `json:"timed"`
	Busy      int64 `json:"busy_ns"` // while at least one command ran
	Idle      int64 `json:"idle_ns"` // the rest, between the first start and the last end
	Estimated bool  `json:"estimated"`
}

// Queue is the use of one queue.
type Queue struct {
	Process    string       `json:"process"`
	ID         trace.Object `json:"id"`
	Device     string       `json:"device"`
	OutOfOrder bool         `json:"out_of_order"`
	Activity
	// From being queued to starting.
	MeanWait int64 `json:"mean_wait_ns"`
	MaxWait  int64 `json:"max_wait_ns"`
}

// Device is the use of one device by one process.
type Device struct {
	Process string       `json:"process"`
	ID      trace.Object `json:"id"`
	Name    string       `json:"name"`
	Activity
	Clock *Clock `json:"clock,omitempty"` // with Options.Clocks
}

// Clock says how well a device's stamps fit the host's clock. Its counts are of timed commands.
type Clock struct {
	Drift    float64 `json:"drift_ppm"`
	Segments int     `json:"segments"`
	Checked  int64   `json:"checked"`
	Awaited  int64   `json:"awaited"` // covered by a wait, so that their end could be checked too

	Early       int64 `json:"start_before_enqueue"`
	Late        int64 `json:"end_after_wait"`
	Worst       int64 `json:"worst_ns"` // by how much
	Stray       int64 `json:"queued_outside_enqueue"`
	Disordered  int64 `json:"stamps_out_of_order"`
	Overlapping int64 `json:"overlap_in_order"` // with another on an in-order queue
}

// Process is the totals of one trace.
type Process struct {
	Name   string `json:"name"`
	File   string `json:"file"`
	Host   string `json:"host"`
	Rank   string `json:"rank,omitempty"`
	Damage string `json:"damage,omitempty"`

	Start        int64  `json:"start_ns"` // after the earliest trace's
	Duration     int64  `json:"duration_ns"`
	Calls        int64  `json:"calls"` // as trace.Summary counts them, with callbacks
	Launches     int64  `json:"launches"`
	KernelTime   int64  `json:"kernel_ns"`
	TransferTime int64  `json:"transfer_ns"`
	CallTime     int64  `json:"call_ns"`
	WaitTime     int64  `json:"wait_ns"`           // the part of CallTime in calls that block
	PeakMemory   uint64 `json:"peak_memory_bytes"` // of the whole run, whatever the filter
	Estimated    bool   `json:"estimated"`         // KernelTime and TransferTime
}

// Imbalance compares the time that each process spent in a kernel. Name is empty for all kernels together.
type Imbalance struct {
	Name      string  `json:"name"`
	Min       int64   `json:"min_ns"`
	Mean      int64   `json:"mean_ns"`
	Max       int64   `json:"max_ns"`
	Excess    float64 `json:"excess"` // Max/Mean - 1
	Slowest   string  `json:"slowest"`
	Estimated bool    `json:"estimated"`
}
