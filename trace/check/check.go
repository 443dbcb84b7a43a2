// Package check finds mistakes and wasted time in a trace. docs/check.md describes the rules.
//
// It reads the trace once and keeps to these invariants:
//
//  1. An Error is something that the trace proves. Where it lacks a fact, such as which part of a buffer
//     a kernel touches, the finding has a lower level, or correct programs would fail a CI job.
//  2. When a table is full, the checker forgets in the direction that hides a finding, never in the one
//     that invents one.
//  3. Repeats are one Finding with a Count, so neither memory nor output grows with the run's length.
package check

import (
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/signature"
)

// Result is all that a check found.
type Result struct {
	Findings []*Finding `json:"findings"` // the worst first
	Complete bool       `json:"complete"`
	Damage   string     `json:"damage,omitempty"` // why it is not complete
	Skipped  []string   `json:"skipped"`          // what this trace could not be checked for, and why
}

// Count returns the number of findings of a level.
func (r *Result) Count(level Level) (n int64) {
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

type checker struct {
	file   *trace.File
	onRace func(earlier, later int64)
	findings
	objects     trace.Objects
	arguments   trace.KernelArgs
	programs    trace.Programs
	allocations trace.Allocations
	pending     trace.Pending[*timedCommand]
	spare       trace.Spares[timedCommand]
	exited      bool // the program ran to its end

	failures
	lifetimes
	events     events
	order      order
	memory     memory
	signatures *signature.Table
	uploads    uploads
	builds     map[uint64]int64 // from the hash of what was built to the first call that did
	compiled   int64            // how many builds there were
	stalls     map[*Finding]*stretch
}

// timedCommand is what to do with a command's times.
type timedCommand struct {
	origin
	device *device
	upload *Finding // that its running time is a cost of
	stall  stall    // that it ended
}

// Run checks a trace. One that is cut short or damaged is checked as far as it goes.
func Run(file *trace.File) *Result { return run(file, func(int64, int64) {}) }

// Races visits the calls of each pair of commands behind a Race that is more than Advice.
func Races(file *trace.File, visit func(earlier, later int64)) { run(file, visit) }

func run(file *trace.File, onRace func(earlier, later int64)) *Result {
	k := &checker{file: file, onRace: onRace, findings: newFindings(), lifetimes: newLifetimes(), events: newEvents(), order: newOrder(),
		memory: newMemory(), builds: map[uint64]int64{}, stalls: map[*Finding]*stretch{}}
	k.signatures = signature.NewTable(file, &k.programs)
	r := file.Reader()
	for record := r.Next(); record != nil; record = r.Next() {
		if c, ok := record.(*trace.Call); !ok {
			k.add(record)
		} else if c.Phase != trace.Unfinished {
			k.addCall(c)
		} else if r.Err() == nil {
			k.neverReturned(c)
		}
	}
	result := &Result{Complete: r.Err() == nil, Skipped: []string{}}
	if !result.Complete {
		result.Damage = r.Err().Error()
	}
	if result.Complete && k.exited {
		k.reportLeaks()
	} else {
		k.drop(func(f *Finding) bool { return f.Rule == Leak })
		result.Skipped = append(result.Skipped, "leaks, because the trace does not reach a normal exit")
	}
	if file.Header.NoData {
		result.Skipped = append(result.Skipped, "repeated uploads, because it was recorded with --no-data")
	}
	k.reportSuspects()
	k.judgeStalls()
	result.Findings = k.sorted()
	return result
}

func (k *checker) add(record trace.Record) {
	switch r := record.(type) {
	case *trace.Timing:
		k.addTiming(r)
	case *trace.Memory:
		k.programs.Add(r)
		k.uploads.addMemory(r)
	case *trace.Include:
		k.programs.Add(r)
	case *trace.Fact:
		k.objects.Add(r)
		k.addLog(r)
	case *trace.Stack:
		k.addStack(r)
	case *trace.End:
		k.exited = !r.Abrupt
	}
}

func (k *checker) addCall(c *trace.Call) {
	f := c.Func
	if f.ID == api.Unknown {
		k.order.assumeAllEnded()
		return
	}
	if c.Phase != trace.Resumed {
		k.checkHandles(c)
	}
	switch {
	case c.Phase == trace.Entered:
		k.followAllocations(c)
	case c.Status != 0:
		k.programs.AddCall(c)
		k.failed(c)
		k.objects.AddCall(c)
		k.followWait(c)
	case f.ID == api.ClSetKernelArg:
		k.arguments.Add(c)
	case f.Command != api.NoCommand:
		k.addCommand(c)
	case f.Blocks:
		k.followAllocations(c)
		k.followWait(c)
	case len(f.Params) > 0 && f.Params[0].Object == api.Event || f.Result.Object == api.Event:
		k.followEvent(c)
	default:
		k.followObjects(c)
		k.followAllocations(c)
		k.arguments.Add(c)
		k.programs.AddCall(c)
		k.checkRebuild(c)
		k.checkCreation(c)
	}
}

func (k *checker) addCommand(c *trace.Call) {
	q, m := k.queueOf(c), k.spare.Get()
	*m = timedCommand{}
	if m.device = q.device; q.device.idle {
		m.stall = k.endStall(q.device, c)
	}
	k.setOrigin(&m.origin, c)
	at := k.enqueue(q, c)
	if c.Func.Command == api.Launch {
		k.launch(c, &m.origin, at)
	} else {
		m.upload = k.transfer(c, &m.origin, at)
		k.followAllocations(c)
	}
	if id := c.ObjectAt(c.Func.Event); id != 0 {
		k.addEvent(id, &m.origin, at, q.device)
	}
	if q.device.timed = c.Timed; c.Timed {
		k.pending.Put(c.Index, m)
	} else {
		k.spare.Put(m)
	}
	if c.Blocks() {
		k.order.learn(at)
		k.beginStall(q.device, c)
	}
}

func (k *checker) addTiming(t *trace.Timing) {
	m, ok := k.pending.Take(t.Call)
	if !ok {
		return
	}
	if k.spare.Put(m); !t.Valid() {
		k.commandFailed(&m.origin, t.Status)
		return
	}
	if m.upload != nil {
		m.upload.Cost += t.Duration() * int64(max(t.Weight, 1))
	}
	m.device.ran(t, m.stall)
}
