package replay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cltape/cltape/replay/outcome"
)

// A difference need not be a fault, nor a fault the driver's. Further runs, each with one thing changed, tell:
//
//   - what a launch really wrote, where another had given the bytes another type (retype.go);
//   - whether bytes were written at all, as new memory holds poison instead of zeros (unwritten.go);
//   - whether a race in the program reaches a result, and how it came out in the recording (races.go);
//   - whether a result changes from one run to the next, with nothing changed.

// maxMismatches bounds the mismatches that a result lists.
const maxMismatches = 100

// judgement is a result in the making.
type judgement struct {
	*session
	first  *report
	result *outcome.Result
	// The runs on poison: as the first, and with the recorded kernels. Nil if not made, or if they failed.
	poisoned, reference *rerun
	precedents          precedents
	doubtful            bool
}

// rerun is a further run.
type rerun struct {
	*report
	byKey map[checkKey]difference
}

func byKey(differences []difference) map[checkKey]difference {
	all := map[checkKey]difference{}
	for _, d := range differences {
		all[d.Key] = d
	}
	return all
}

// sameAs reports whether two runs saw the same in a check.
func (d difference) sameAs(other difference) bool {
	return d.Differing == other.Differing && d.Hash == other.Hash && d.PeerHash == other.PeerHash && (d.Cause == outcome.Status) == (other.Cause == outcome.Status)
}

// newDifferences returns those of a run in which something differs, and not as it did in an earlier run.
func newDifferences(run, earlier []difference) []difference {
	known := byKey(earlier)
	return slices.DeleteFunc(slices.Clone(run), func(d difference) bool { return d.sameAs(difference{}) || d.sameAs(known[d.Key]) })
}

func (s *session) judge(r *report) *outcome.Result {
	j, faults := s.weigh(r)
	if j.followRaces(faults) {
		j, faults = s.weigh(r)
	}
	j.conclude(j.explain(j.setAsideRaces(faults)))
	return j.result
}

// weigh returns those of a run's differences that count, with a judgement that accounts for the others.
func (s *session) weigh(r *report) (j *judgement, faults []difference) {
	if !s.job.Once {
		s.settleTypes(r)
		s.withdrawGuesses(r)
	}
	j = &judgement{session: s, first: r, doubtful: r.Doubtful, result: &outcome.Result{
		CheckedBytes: r.Checked, UncheckedBytes: r.Unchecked, Tolerated: r.Tolerated, Mismatches: []outcome.Mismatch{},
		Adaptations: append([]string{}, r.Adaptations...), Remarks: append([]string{}, r.Remarks...),
		Devices: append([]outcome.Device{}, r.Devices...), Kernels: append([]outcome.Kernel{}, r.Kernels...),
		Calls: r.Calls, Launches: r.Launches, Duration: r.Duration, Repeats: s.job.Repeat}}
	if r.Lenient {
		j.doubt("some values passed as floating-point, but a kernel also took them for another type; --exact or --against settles it")
	}
	j.runOnPoison()
	for _, d := range r.Differences {
		if j.isFault(&d) {
			faults = append(faults, d)
		}
	}
	faults = append(faults, j.faultsOnPoison()...)
	slices.SortStableFunc(faults, func(a, b difference) int { return cmp.Compare(a.Key.Record, b.Key.Record) })
	return j, faults
}

// faithful reports whether the first run had the recording's devices and kernels.
func (j *judgement) faithful() bool { return j.first.Same && !j.job.altered() }

// doubt rules out a match, and says why.
func (j *judgement) doubt(remark string) {
	j.result.Remarks, j.doubtful = addOnce(j.result.Remarks, remark), true
}

// uncheck counts bytes as not judged after all.
func (j *judgement) uncheck(size uint64) {
	j.result.CheckedBytes -= min(size, j.result.CheckedBytes)
	j.result.UncheckedBytes += size
}

func isWrong(d difference) bool { return d.Differing > 0 && !d.Guessed }

// withdrawGuesses tries without taking any doubtful change for the host's, in case a guess caused a difference.
func (s *session) withdrawGuesses(r *report) {
	if !slices.ContainsFunc(r.Differences, func(d difference) bool { return d.Guessed }) {
		return
	}
	plain, err := s.again(func(j *job) { j.NoGuesses = true })
	if err != nil || slices.ContainsFunc(plain.Differences, func(d difference) bool { return d.Differing > d.Zeros || d.Shared }) {
		return
	}
	// What does not come back with the guesses was not their doing.
	if guessing, err := s.again(func(*job) {}); err == nil && len(newDifferences(r.Differences, guessing.Differences)) == 0 {
		s.job.NoGuesses = true
		s.adopt(r, plain)
	}
}

// adopt takes the results of a further run for those of the first.
func (s *session) adopt(first, further *report) {
	if first.Findings = further.Findings; s.job.recording() {
		first.Remarks = addOnce(first.Remarks, "the verdict is that of a further run; the new trace holds the first, whose results may differ")
	}
}

// rerun runs the trace again up to a record, or for 0 to its end. It returns nil if the run fails.
func (j *judgement) rerun(last int64, change func(*job)) *rerun {
	r, err := j.again(func(job *job) {
		job.StopAfter = last
		// Poison can send a kernel into an endless loop, which is not worth the usual wait. Another device or
		// other kernels may need time to compile.
		if change(job); job.Device == j.job.Device && job.altered() == j.job.altered() {
			job.Timeout = cmp.Or(job.Timeout, 10*time.Second+10*time.Duration(j.first.Duration))
		}
	})
	if err != nil || r.Unlisted > 0 {
		return nil
	}
	for _, d := range r.Differences {
		if d.Cause == outcome.Status && !slices.ContainsFunc(j.first.Differences, func(old difference) bool { return old.Key == d.Key }) {
			return nil // it may have stopped early
		}
	}
	return &rerun{r, byKey(r.Differences)}
}

// explain finds the causes of faults, and returns those that remain faults.
func (j *judgement) explain(faults []difference) []difference {
	if len(faults) == 0 && len(j.result.Irreproducible) == 0 {
		// What only a later run of --repeat got wrong varies by definition.
		faults = slices.Clone(j.first.Later)
		for i := range faults {
			faults[i].Cause, faults[i].Explanation = outcome.Nondeterministic, "the first run was right, and a later one was not"
		}
		return faults
	}
	varying := j.findVarying(faults[:min(len(faults), maxMismatches)])
	for i := range faults {
		d := &faults[i]
		resized := slices.IndexFunc(j.first.Resized, func(r resizing) bool { return r.Kernel == d.Kernel })
		if resized < 0 && !j.first.Isolated {
			resized = slices.IndexFunc(j.first.Resized, func(r resizing) bool { return r.Record < d.Key.Record })
		}
		switch {
		case d.Cause == outcome.Status:
		case varying[d.Kernel]:
			d.Cause, d.Explanation = outcome.Nondeterministic, "the result changes from run to run on one device, so it is not deterministic and the driver is not to blame"
		case resized >= 0:
			d.Cause, d.Explanation = outcome.WorkGroupSize, "the replay changed a work-group size, which a kernel may depend on: "+j.first.Resized[resized].Text
		case d.Cause == outcome.Differs && j.poisoned != nil && d.Hash != 0 && j.poisoned.byKey[d.Key].Hash != d.Hash:
			d.Cause, d.Explanation = outcome.Uninitialized, "the result depends on memory that nothing had written"
		case d.Cause == outcome.Differs && j.faithful() && !j.first.Isolated:
			d.Explanation = "the device and the kernels are the recorded ones, so look for a race, or for a change to a buffer's host memory without a map"
		}
	}
	// With the recorded device and kernels, garbage in is all that can explain such garbage out.
	return slices.DeleteFunc(faults, func(d difference) bool {
		garbage := d.Cause == outcome.Uninitialized && j.faithful() && !j.hasNoGarbage()
		if garbage {
			j.uncheck(d.Bytes)
			j.doubt(fmt.Sprintf("what kernel %s leaves in %s depends on memory that nothing had written", d.Kernel, d.Buffer))
		}
		return garbage
	})
}

// findVarying runs the trace a few more times, and returns the kernels whose results then change.
func (j *judgement) findVarying(faults []difference) map[string]bool {
	const mostRuns, worthIt = 4, 2 * time.Second
	varying := map[string]bool{}
	faults = slices.DeleteFunc(slices.Clone(faults), func(d difference) bool { return !isWrong(d) || d.Cause == outcome.Unwritten })
	if j.job.Once || len(faults) == 0 {
		return varying
	}
	// Without checkpoints, whatever follows the first fault may be its consequence.
	if !j.first.Isolated {
		faults = faults[:1]
	}
	start := time.Now()
	for run := 0; run < mostRuns && time.Since(start) < worthIt && len(faults) > 0; run++ {
		again := j.rerun(faults[len(faults)-1].Key.Record, func(*job) {})
		if again == nil {
			break
		}
		for _, d := range faults {
			if !d.sameAs(again.byKey[d.Key]) {
				varying[d.Kernel] = true
			}
		}
		faults = slices.DeleteFunc(faults, func(d difference) bool { return varying[d.Kernel] })
	}
	return varying
}

func (j *judgement) conclude(faults []difference) {
	r := j.result
	r.MismatchCount = int64(len(faults)) + j.first.Unlisted
	for _, d := range faults[:min(len(faults), maxMismatches)] {
		r.Mismatches = append(r.Mismatches, d.Mismatch)
	}
	// With equal inputs each launch stands alone, so a race need not hide a later launch that truly differs.
	i := slices.IndexFunc(faults, func(d difference) bool { return d.Kernel != "" })
	if steady := slices.IndexFunc(faults, func(d difference) bool { return d.Kernel != "" && d.Cause != outcome.Nondeterministic }); steady >= 0 && j.first.Isolated {
		i = steady
	}
	if i >= 0 {
		r.FirstDivergence = &outcome.Divergence{Launch: faults[i].Launch, Kernel: faults[i].Kernel, Cause: faults[i].Cause, Isolated: j.first.Isolated}
	}
	switch {
	case r.MismatchCount > 0:
		r.Verdict = outcome.Mismatched
	case r.CheckedBytes == 0 || j.doubtful:
		r.Verdict = outcome.Unchecked
	default:
		r.Verdict = outcome.Match
	}
	if j.first.Unlisted > 0 {
		r.Remarks = append(r.Remarks, fmt.Sprintf("only the first %d differences were looked into", maxDifferences))
	}
}
