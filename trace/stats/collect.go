package stats

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
)

// Options say how to make a report.
type Options struct {
	By     By
	Clocks bool // fit and check the devices' clocks, which reads each trace twice
}

type collector struct {
	Options
	report     Report
	budget     Budget
	groups     groups
	calls      []callRow // by api.ID
	unknown    map[string]*callRow
	balances   map[string]*balance
	batches    batches
	unreturned int64 // calls
}

type callRow struct {
	Call
	durations Distribution
}

// process is what is gathered for one trace only.
type process struct {
	Process
	*timeline.Timeline
	queues  []*queueUse // by timeline.Queue.Index
	devices map[trace.Object]*deviceUse
	groups  []*group // that it has commands in
}

// Collect makes the report of timelines, for what their filters select.
func Collect(timelines []*timeline.Timeline, options Options) *Report {
	c := &collector{Options: options, calls: make([]callRow, len(api.Funcs)),
		unknown: map[string]*callRow{}, balances: map[string]*balance{}, batches: newBatches()}
	c.report = Report{Complete: true, Kernels: []Kernel{}, Transfers: []Transfer{}, Commands: []Transfer{},
		Calls: []Call{}, Builds: []Build{}, Queues: []Queue{}, Devices: []Device{}, Imbalance: []Imbalance{}}
	for i, name := range timeline.Names(timelines) {
		p := &process{Process: Process{Name: name}, Timeline: timelines[i], devices: map[trace.Object]*deviceUse{}}
		c.walk(p)
	}
	c.listGroups()
	c.report.Batched = c.batches.list()
	c.listCalls()
	c.listImbalance()
	c.trimBuilds()
	c.report.Notes = c.notes(timelines)
	return &c.report
}

func (c *collector) walk(p *process) {
	if c.Clocks {
		p.Fit()
	}
	err := p.Walk(timeline.Visitor{
		Call:    func(call *trace.Call) { c.addCall(p, call) },
		Command: func(m *timeline.Command) { c.addCommand(p, m) },
		Memory:  func(_ int64, bytes uint64) { p.PeakMemory = max(p.PeakMemory, bytes) },
	})
	if err != nil {
		p.Damage, c.report.Complete = err.Error(), false
	}
	f := p.Timeline.File
	p.Process.File, p.Host, p.Rank, p.Start, p.Duration = f.Path, f.Header.Host, f.Header.Rank, p.Shift, p.End-p.Shift
	c.report.Processes = append(c.report.Processes, p.Process)
	c.listUse(p)
	c.balance(p)
	p.queues, p.devices, p.groups = nil, nil, nil // rows keep p alive
}

func (c *collector) addCall(p *process, call *trace.Call) {
	f, duration := call.Func, call.End-call.Start
	p.Calls++
	row := c.callRow(f)
	if row == nil {
		return
	}
	row.Count++
	row.durations.Add(duration, 1, &c.budget)
	p.CallTime += duration
	if call.Status != 0 {
		row.Failed++
	}
	if call.Phase == trace.Unfinished {
		c.unreturned++
	}
	if call.Blocks() {
		p.WaitTime += duration
	}
	if f.ID == api.ClBuildProgram || f.ID == api.ClCompileProgram || f.ID == api.ClLinkProgram {
		c.addBuild(p, call)
	}
}

// callRow returns nil for what is not an OpenCL function, such as the program's own callback.
func (c *collector) callRow(f *api.Func) *callRow {
	switch {
	case f.Pseudo():
		return nil
	case f.ID != api.Unknown:
		return &c.calls[f.ID]
	case c.unknown[f.Name] == nil:
		c.unknown[f.Name] = &callRow{}
	}
	return c.unknown[f.Name]
}

func (c *collector) listCalls() {
	var total int64
	list := func(name string, row *callRow) {
		if row.Count > 0 {
			row.Name, row.Times = name, row.durations.Times()
			c.report.Calls, total = append(c.report.Calls, row.Call), total+row.Total
		}
	}
	for id := range c.calls {
		list(api.Funcs[id].Name, &c.calls[id])
	}
	for name, row := range c.unknown {
		list(name, row)
	}
	for i := range c.report.Calls {
		c.report.Calls[i].Share = ratio(c.report.Calls[i].Total, total)
	}
	slices.SortFunc(c.report.Calls, func(a, b Call) int { return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name)) })
}

func (c *collector) addBuild(p *process, call *trace.Call) {
	status := api.StatusName(call.Status)
	if !call.Returned() {
		status = "never returned"
	}
	c.report.Builds = append(c.report.Builds, Build{p.Name, call.Index, call.Func.Name,
		cmp.Or(call.Arg("program").Object(), trace.Object(call.Result)), call.Arg("options").Text(), status, call.End - call.Start})
	if len(c.report.Builds) == 2*MaxBuilds {
		c.trimBuilds()
	}
}

func (c *collector) trimBuilds() {
	slices.SortStableFunc(c.report.Builds, func(a, b Build) int { return cmp.Compare(b.Total, a.Total) })
	c.report.Builds = c.report.Builds[:min(len(c.report.Builds), MaxBuilds)]
}

func (c *collector) addCommand(p *process, m *timeline.Command) {
	c.group(p, m).add(m, &c.budget)
	c.use(p, m)
	p.Estimated = p.Estimated || m.Weight > 1
	if m.Kind() == api.Launch {
		p.Launches++
		p.KernelTime += m.Duration() * m.Weight
	} else if m.Transfers() {
		p.TransferTime += m.Duration() * m.Weight
	} else if m.Batch != nil {
		c.batches.add(m.Batch)
	}
}
