package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	tracecheck "github.com/cltape/cltape/trace/check"
	sourcesignature "github.com/cltape/cltape/trace/signature"
)

// Some programs' results depend on timing by design. When results differ, a further run follows such races from the
// commands that have them to the results that they can reach, and only those results are treated otherwise:
//
//   - Commands that nothing orders are run in the order in which the recorded device ran them (order.go).
//   - If they ran at the same time, or a kernel's work-items race through atomics, no run can do the same again.
//     With the recorded device and kernels, the replay is then refused. With others, it is still a mismatch.

// race is a reason why a command's results may depend on timing.
type race struct {
	Text string
	// Hopeless says that the trace does not show how it came out.
	Hopeless bool
}

// worse returns the race that leaves less hope, or else the first. Nil is none.
func worse(a, b *race) *race {
	if a == nil || b != nil && b.Hopeless && !a.Hopeless {
		return b
	}
	return a
}

// racing is the job of following races.
type racing struct {
	Unordered map[int64]race // by call
	Order     []int64        // the calls whose commands are to run one after another
	swaps     [][]int64      // a few unordered pairs, each in the order in which it did not run
}

// findRaces returns the commands that nothing orders, and the order in which all commands ran if there are any.
func findRaces(file *trace.File) *racing {
	const maxCommands = 1 << 20
	var pairs [][2]int64
	tracecheck.Races(file, func(earlier, later int64) {
		if len(pairs) < maxCommands {
			pairs = append(pairs, [2]int64{earlier, later})
		}
	})
	x := &racing{Unordered: map[int64]race{}}
	if len(pairs) == 0 {
		return x
	}
	timings := map[int64]trace.Timing{}
	for record := range file.Reader().All() {
		if t, ok := record.(*trace.Timing); ok && t.Valid() && len(x.Order) < maxCommands {
			timings[t.Call], x.Order = *t, append(x.Order, t.Call)
		}
	}
	slices.SortFunc(x.Order, func(a, b int64) int {
		return cmp.Or(cmp.Compare(timings[a].Start, timings[b].Start), cmp.Compare(a, b))
	})
	for _, i := range slices.Compact([]int{0, len(pairs) / 2, len(pairs) - 1}) {
		swap := []int64{pairs[i][1], pairs[i][0]}
		if timings[swap[0]].Start < timings[swap[1]].Start {
			slices.Reverse(swap)
		}
		x.swaps = append(x.swaps, swap)
	}
	for _, pair := range pairs {
		a, b := timings[pair[0]], timings[pair[1]]
		r := race{Text: fmt.Sprintf("calls %d and %d use the same memory, and nothing orders the two", pair[0], pair[1])}
		if !a.Valid() || !b.Valid() {
			r.Text, r.Hopeless = r.Text+"; the trace lacks the times that would show their order", true
		} else if a.Start < b.End && b.Start < a.End {
			r.Text, r.Hopeless = r.Text+"; they ran at the same time", true
		}
		for _, call := range pair {
			if old, known := x.Unordered[call]; !known || worse(&old, &r) == &r {
				x.Unordered[call] = r
			}
		}
	}
	return x
}

// followRaces finds the races behind faults. If the recorded order can account for them all, it takes the results of
// a run in that order for the first run's, and reports that it did.
func (j *judgement) followRaces(faults []difference) (reordered bool) {
	if j.job.Once || j.first.Isolated || !slices.ContainsFunc(faults, func(d difference) bool { return d.Cause != outcome.Status }) {
		return false
	}
	x := findRaces(j.file)
	if len(x.Unordered) == 0 && !j.faithful() {
		return false
	}
	run := j.rerun(0, func(job *job) { job.Racing = x })
	if run == nil && x.Order != nil {
		x.Order = nil
		for call, r := range x.Unordered {
			x.Unordered[call] = race{r.Text, true}
		}
		run = j.rerun(0, func(job *job) { job.Racing = x })
	}
	if run == nil {
		return false
	}
	j.races = run.Races
	if x.Order == nil || slices.ContainsFunc(faults, func(d difference) bool { return j.raceBehind(&d) == nil }) || !j.orderMatters(x, run, faults) {
		return false
	}
	j.job.Racing, j.first.Later = x, nil
	j.adopt(j.first, run.report)
	j.first.Adaptations = append(j.first.Adaptations, "commands run one at a time in the recorded order, since "+j.raceBehind(&faults[0]).Text)
	return true
}

// orderMatters reports whether swapping two unordered commands changes a result that was wrong. If not, they may
// well keep to different parts of their memory, and the run in the recorded order only missed a fault.
func (j *judgement) orderMatters(x *racing, ordered *rerun, faults []difference) bool {
	return slices.ContainsFunc(x.swaps, func(swap []int64) bool {
		swapped := j.rerun(faults[len(faults)-1].Key.Record, func(job *job) { job.Racing = &racing{Order: swap} })
		return swapped != nil && slices.ContainsFunc(faults, func(d difference) bool { return !swapped.byKey[d.Key].sameAs(ordered.byKey[d.Key]) })
	})
}

// raceBehind returns the race that a difference may come from, or nil.
func (s *session) raceBehind(d *difference) *race {
	if r, found := s.races[checkKey{Record: d.Key.Record, Storage: d.Key.Storage}]; found && d.Cause != outcome.Status {
		return &r
	}
	return nil
}

// setAsideRaces returns the faults that the program's own races cannot account for.
func (j *judgement) setAsideRaces(faults []difference) []difference {
	const maxReasons = 5
	return slices.DeleteFunc(faults, func(d difference) bool {
		r := j.raceBehind(&d)
		if r == nil {
			return false
		} else if !r.Hopeless || !j.faithful() || d.Explanation == nothingWritten {
			j.result.Remarks = addOnce(j.result.Remarks, "a race in the program reaches these results: "+r.Text)
			return false
		}
		if j.uncheck(d.Bytes); len(j.result.Irreproducible) < maxReasons {
			j.result.Irreproducible = addOnce(j.result.Irreproducible, r.Text)
		}
		j.doubt("results in " + d.Buffer + " depend on timing")
		return true
	})
}

// raceOf returns the race that the command of a call has, or nil.
func (e *engine) raceOf(call int64) *race {
	if x := e.job.Racing; x != nil {
		if r, found := x.Unordered[call]; found {
			return &r
		}
	}
	return nil
}

// raceOfLaunch returns the worst of the races that a launch has, or that reach it through memory.
func (e *engine) raceOfLaunch(s *kernelState, w writer) *race {
	r := worse(e.raceOf(w.call), e.raceOfKernel(w.signature))
	for i := range s.args {
		if m, ok := s.args[i].object.(*memory); ok && m.storage != nil {
			r = worse(r, m.storage.race)
		}
		for _, address := range s.args[i].addresses {
			if a := pointee(&e.allocations.recorded, address); a != nil {
				r = worse(r, a.race)
			}
		}
	}
	if e.reachesAll(s) || s.execInfo[api.CL_KERNEL_EXEC_INFO_SVM_PTRS] != nil {
		for _, a := range e.allocations.named {
			r = worse(r, a.race)
		}
	}
	return r
}

// raceOfKernel returns the race that a kernel's work-items have among themselves, as far as its source shows.
func (e *engine) raceOfKernel(s *signature) *race {
	for i := 0; i < len(s.units) && !s.searched; i++ {
		unit := s.units[i]
		if e.order.atomics[unit] == nil && !unit.IL {
			if e.order.atomics == nil {
				e.order.atomics = map[*trace.Unit]map[string]string{}
			}
			e.order.atomics[unit] = sourcesignature.Racing(e.textOf(unit))
		}
		if atomic := e.order.atomics[unit][s.name]; atomic != "" {
			s.race = &race{fmt.Sprintf("what kernel %s does depends on the order in which its work-items get to %s", s.name, atomic), true}
		}
	}
	s.searched = true
	return s.race
}

// noteRace reports the race that a check's bytes may depend on.
func (e *engine) noteRace(k *check) {
	if r := worse(k.race, e.raceOf(k.call)); r != nil && len(e.report.Races) < maxDifferences {
		if e.report.Races == nil {
			e.report.Races = map[checkKey]race{}
		}
		e.report.Races[checkKey{Record: e.record, Storage: k.key}] = *r
	}
}
