package trace

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cltape/cltape/trace/api"
)

// Summary holds a trace's totals.
type Summary struct {
	Complete bool   `json:"complete"`         // the file holds the whole recording
	Damage   string `json:"damage,omitempty"` // if not, why
	Abrupt   bool   `json:"abrupt"`           // see End
	Duration int64  `json:"duration_ns"`

	Calls      int64 `json:"calls"`
	Failed     int64 `json:"failed_calls"`
	Unfinished int64 `json:"unfinished_calls"`
	Commands   int64 `json:"commands"`
	Timed      int64 `json:"timed_commands"`
	Launches   int64 `json:"launches"`
	Threads    int   `json:"threads"`

	// The bytes of memory that went to and came from OpenCL, before equal chunks are merged.
	BytesIn  uint64 `json:"bytes_in"`
	BytesOut uint64 `json:"bytes_out"`

	Replayable Fidelity `json:"replayable"`
	Reasons    []string `json:"reasons"` // why it is not faithful
	Remarks    []string `json:"remarks"` // what else a user should know

	Created map[string]int64 `json:"created"` // by kind of object, events aside
	Devices []DeviceSummary  `json:"devices"` // those in a context
	Queues  []QueueSummary   `json:"queues"`  // the first maxListed
	Kernels []KernelSummary  `json:"kernels"` // the maxListed with the most time
}

const maxListed = 256

// DeviceSummary describes a device.
type DeviceSummary struct {
	ID       Object `json:"id"`
	Name     string `json:"name"`
	Type     string `json:"type"`
	Vendor   string `json:"vendor"`
	Version  string `json:"version"`
	Driver   string `json:"driver"`
	Platform string `json:"platform"`
}

// QueueSummary describes a queue as the program asked for it.
type QueueSummary struct {
	ID         Object `json:"id"`
	Device     Object `json:"device"`
	Properties string `json:"properties"`
}

// KernelSummary totals the launches of kernels with one name.
type KernelSummary struct {
	Name     string `json:"name"`
	Launches int64  `json:"launches"`
	Timed    int64  `json:"timed"`
	Total    int64  `json:"total_ns"` // an estimate under sampling
}

type summarizer struct {
	Summary
	objects       Objects
	allocations   Allocations
	programs      Programs
	kernels       map[string]*KernelSummary
	lastKernel    *KernelSummary
	pending       Pending[*KernelSummary]
	devices       map[Object]*Info
	threads       map[uint32]bool
	recentThreads [64]uint32 // spares most look-ups in threads
	returned      int64
	portable      bool // recorded with --portable
	notes         map[string]bool
	timesAll      bool  // a program's own run, under --timing all
	imposedEvents int64 // timed launches for which the program asked for no event
}

func newSummarizer(header Header) *summarizer {
	z := &summarizer{kernels: map[string]*KernelSummary{}, devices: map[Object]*Info{}, threads: map[uint32]bool{}, notes: map[string]bool{}}
	z.Summary = Summary{Reasons: []string{}, Remarks: []string{}, Created: map[string]int64{},
		Devices: []DeviceSummary{}, Queues: []QueueSummary{}, Kernels: []KernelSummary{}}
	z.portable = header.Portable
	z.timesAll = header.Timing == "all" && header.Origin == ""
	if header.NoData {
		z.note(Unreplayable, "it was recorded with --no-data, so it holds no memory contents")
	}
	return z
}

func (z *summarizer) add(r Record) {
	switch r := r.(type) {
	case *Call:
		z.addCall(r)
	case *Timing:
		k, _ := z.pending.Take(r.Call)
		if !r.Valid() {
			return
		}
		if z.Timed++; k != nil {
			k.Timed++
			k.Total += r.Duration() * int64(r.Weight)
		}
	case *Memory:
		if r.Role == Output || r.Role == Settled {
			z.BytesOut += r.Blob.Size()
		} else if r.Role == Element {
			z.programs.Add(r)
		} else {
			z.BytesIn += r.Blob.Size()
		}
	case *Fact:
		z.objects.addFact(r)
		if r.Name == api.CL_DEVICE_NAME && len(z.devices) < maxListed {
			z.devices[r.Object] = z.objects.Get(r.Object)
		}
	case *Note:
		z.note(r.Fidelity, r.Text)
	case *End:
		z.Abrupt, z.Duration = r.Abrupt, max(z.Duration, r.Time)
	}
}

func (z *summarizer) count(calls int64, phase Phase, thread uint32, end int64) {
	if recent := &z.recentThreads[thread%uint32(len(z.recentThreads))]; *recent != thread {
		z.threads[thread], *recent = true, thread
	}
	if phase <= Entered {
		z.Calls += calls
	}
	if phase == Whole || phase == Resumed {
		z.returned += calls
		z.Duration = max(z.Duration, end)
	}
}

func (z *summarizer) addCall(c *Call) {
	z.count(1, c.Phase, c.Thread, c.End)
	if c.Status != 0 {
		z.Failed++
		if c.Status == api.CL_PLATFORM_NOT_FOUND_KHR {
			z.note(Faithful, "the program found no OpenCL platform; install a driver, such as the package pocl-opencl-icd, or check OCL_ICD_VENDORS")
		}
	}
	z.objects.AddCall(c)
	// The calls that only count references or ask are the cheapest, and the recorder must keep up with them.
	if f := c.Func; f.Retain || f.Release || f.Query && f.ID != api.ClGetProgramInfo {
		return
	}
	z.allocations.Add(c)
	z.programs.AddCall(c)
	if c.Succeeded() {
		z.addEffects(c)
		z.judge(c)
	}
}

func (z *summarizer) addEffects(c *Call) {
	if c.Func.Command != api.NoCommand {
		z.Commands++
	}
	if c.Func.Command == api.Launch {
		z.Launches++
		name := z.objects.Get(c.At(c.Func.Kernel).Object()).Name()
		if z.lastKernel == nil || z.lastKernel.Name != name {
			if z.kernels[name] == nil {
				z.kernels[name] = &KernelSummary{Name: name}
			}
			z.lastKernel = z.kernels[name]
		}
		if z.lastKernel.Launches++; c.Timed {
			z.pending.Put(c.Index, z.lastKernel)
			if c.At(c.Func.Event).Pointer == Null {
				z.imposedEvents++
			}
		}
	}
	if !c.Func.Creates || c.Func.Event >= 0 || c.Func.Result.Object == api.Event {
		return
	}
	for id, kind := range Created(c) {
		z.Created[kind.String()]++
		if kind == api.Queue && len(z.Queues) < maxListed {
			q := z.objects.Get(id)
			z.Queues = append(z.Queues, QueueSummary{id, q.Device(), api.GroupNamed("queue_flags").Flags(q.QueueFlags())})
		}
	}
}

func (z *summarizer) note(fidelity Fidelity, text string) {
	z.Replayable = max(z.Replayable, fidelity)
	if z.notes[text] || len(z.notes) >= maxListed {
		return
	}
	if z.notes[text] = true; fidelity == Faithful {
		z.Remarks = append(z.Remarks, text)
	} else {
		z.Reasons = append(z.Reasons, text)
	}
}

func (z *summarizer) finish() *Summary {
	z.Unfinished, z.Threads = z.Calls-z.returned, len(z.threads)
	for _, id := range slices.Sorted(maps.Keys(z.devices)) {
		d := z.devices[id]
		z.Devices = append(z.Devices, DeviceSummary{id, d.Name(), DeviceType(d.Number(api.CL_DEVICE_TYPE)),
			d.Text(api.CL_DEVICE_VENDOR), d.Text(api.CL_DEVICE_VERSION), d.Text(api.CL_DRIVER_VERSION),
			z.objects.Get(Object(d.Number(api.CL_DEVICE_PLATFORM))).Name()})
	}
	if z.timesAll {
		z.judgeOverhead()
	}
	for _, k := range z.kernels {
		z.Kernels = append(z.Kernels, *k)
	}
	slices.SortFunc(z.Kernels, func(a, b KernelSummary) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name))
	})
	z.Kernels = z.Kernels[:min(len(z.Kernels), maxListed)]
	return &z.Summary
}

// DeviceType returns the word for a CL_DEVICE_TYPE mask.
func DeviceType(mask uint64) string {
	switch {
	case mask&api.CL_DEVICE_TYPE_CPU != 0:
		return "cpu"
	case mask&api.CL_DEVICE_TYPE_GPU != 0:
		return "gpu"
	case mask&api.CL_DEVICE_TYPE_ACCELERATOR != 0:
		return "accelerator"
	}
	return "custom"
}
