package stats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/lookup"
	"github.com/cltape/cltape/trace/timeline"
)

// By says what splits the commands of one name into several rows.
type By struct{ Size, Device, Queue, Process, Caller bool }

// ParseBy reads the words that --by takes.
func ParseBy(words []string) (by By, err error) {
	parts := map[string]*bool{"size": &by.Size, "device": &by.Device, "queue": &by.Queue, "process": &by.Process,
		"rank": &by.Process, "caller": &by.Caller}
	for _, word := range words {
		part := parts[strings.ToLower(strings.TrimSpace(word))]
		if part == nil {
			return by, fmt.Errorf("cannot split by %q; use size, device, queue, rank or caller", word)
		}
		*part = true
	}
	return by, nil
}

type groupKey struct {
	name string
	kind api.Command
	// split is nil unless Options.By asks for a part. Equal ones are the same pointer, which keeps this key short.
	split *split
}

type split struct {
	caller, deviceName string
	process            *process
	device, queue      trace.Object
	global, local      timeline.Size
}

// group is the commands of one row.
type group struct {
	groupKey
	Distribution
	count, timed, wait int64
	bytes              uint64
	timedBytes         float64
	transfers          bool
	latest             *process // to have a command in it
	balanced           int64    // the part of total that earlier processes had

	firstLocal timeline.Size
	varies     bool
	// Facts about a kernel follow its first launch, so they are read only when the next takes its place.
	kernel       *trace.Info
	kernelDevice trace.Object
	facts        [len(kernelFacts)]uint64
}

var kernelFacts = [...]uint32{api.CL_KERNEL_WORK_GROUP_SIZE, api.CL_KERNEL_LOCAL_MEM_SIZE, api.CL_KERNEL_PRIVATE_MEM_SIZE}

type groups struct {
	all    lookup.Hinted[groupKey, group]
	splits lookup.Hinted[split, split]
	list   []*group // in the order of their first commands
}

func (c *collector) group(p *process, m *timeline.Command) *group {
	key, hint := groupKey{name: m.Name, kind: m.Kind()}, m.NameHint()
	if c.By != (By{}) {
		var more uint64
		key.split, more = c.split(p, m)
		hint += more
	}
	g := c.groups.all.Get(&key, hint)
	if g == nil {
		g = c.groups.all.Add(key)
		*g = group{groupKey: key, firstLocal: m.Local, transfers: m.Transfers()}
		c.groups.list = append(c.groups.list, g)
	}
	if g.latest != p {
		g.latest, p.groups = p, append(p.groups, g)
	}
	return g
}

func (c *collector) split(p *process, m *timeline.Command) (_ *split, hint uint64) {
	var key split
	var stack uint32
	if c.By.Size && m.Kind() == api.Launch {
		key.global, key.local = m.Global, m.Local
	}
	if c.By.Device {
		key.device, key.deviceName = m.Queue.Device, m.Queue.DeviceName
	}
	if c.By.Queue {
		key.queue = m.Queue.ID
	}
	if c.By.Process {
		key.process = p
	}
	if c.By.Caller {
		key.caller, stack = p.CallerOf(m.Stack), m.Stack
	}
	hint = lookup.Hint(uint64(key.device+key.queue), uint64(stack), key.global[0], key.global[1]+key.local[0])
	s := c.groups.splits.Get(&key, hint)
	if s == nil {
		s = c.groups.splits.Add(key)
		*s = key
	}
	return s, hint
}

func (g *group) add(m *timeline.Command, budget *Budget) {
	g.count++
	g.bytes += m.Bytes
	if m.Local != g.firstLocal {
		g.varies = true
	}
	if m.Kernel != g.kernel || m.Queue.Device != g.kernelDevice {
		g.readFacts()
		g.kernel, g.kernelDevice = m.Kernel, m.Queue.Device
	}
	if m.Outcome == timeline.Measured {
		g.timed++
		g.Add(m.Duration(), m.Weight, budget)
		g.wait += (m.Start - m.Queued) * m.Weight
		g.timedBytes += float64(m.Bytes) * float64(m.Weight)
	} else if m.Outcome == timeline.PassedOver {
		g.sample.passedOver++
	}
}

func (g *group) readFacts() {
	for i, name := range kernelFacts {
		g.facts[i] = max(g.facts[i], trace.Number(g.kernel.Fact(name, g.kernelDevice)))
	}
}

func (c *collector) listGroups() {
	slices.SortStableFunc(c.groups.list, func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.total, a.total), cmp.Compare(b.count, a.count))
	})
	var kernelTime int64
	for _, p := range c.report.Processes {
		kernelTime += p.KernelTime
	}
	r := &c.report
	for _, g := range c.groups.list {
		switch {
		case g.kind == api.Launch:
			r.Kernels = append(r.Kernels, g.asKernel(c.By, kernelTime))
		case g.transfers:
			r.Transfers = append(r.Transfers, g.asTransfer(c.By))
		default:
			r.Commands = append(r.Commands, g.asTransfer(c.By))
		}
	}
}

func (g *group) asSplit(by By) Split {
	if g.split == nil {
		return Split{}
	}
	s := Split{Queue: g.split.queue, Caller: g.split.caller}
	if by.Process {
		s.Process = g.split.process.Name
	}
	if by.Device {
		s.Device = fmt.Sprintf("%d: %s", g.split.device, g.split.deviceName)
	}
	if by.Size && g.kind == api.Launch {
		s.Global = g.split.global.String()
	}
	return s
}

func (g *group) asKernel(by By, allKernels int64) Kernel {
	g.readFacts()
	k := Kernel{Name: timeline.Demangle(g.name), Split: g.asSplit(by), Launches: g.count, Timed: g.timed, Times: g.Times(),
		Share: ratio(g.total, allKernels), MeanWait: int64(ratio(g.wait, g.weight)), Local: g.firstLocal.String(),
		MaxWorkGroup: g.facts[0], LocalMemory: g.facts[1], PrivateMemory: g.facts[2]}
	if k.Name != g.name {
		k.Mangled = g.name
	}
	if g.varies {
		k.Local = "varies"
	}
	return k
}

func (g *group) asTransfer(by By) Transfer {
	return Transfer{Name: g.name, Kind: g.kind.String(), Split: g.asSplit(by), Count: g.count, Timed: g.timed, Times: g.Times(),
		Bytes: g.bytes, Bandwidth: ratio(g.timedBytes*1e9, float64(g.total))}
}
