package replay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	tracecheck "github.com/cltape/cltape/trace/check"
)

// A difference need not be a fault. Memory that nothing wrote holds garbage in a recording, and the host may
// have written shared memory while a kernel ran. Nor need a fault be the driver's. Further runs tell these apart:
//
//   - The first run fills new memory with zeros. A value that changes when the fill is poison was not written.
//   - If the kernels were altered, a run with the recorded ones shows what they should have written.
//   - A value that changes from one run to the next, with nothing else changed, comes from a race.

// maxMismatches bounds the mismatches that a result lists.
const maxMismatches = 100

// judgement is a result in the making.
type judgement struct {
	*session
	first  *report
	result *outcome.Result
	// The differences of the runs on poison, with the job's kernels and with the recorded ones. Nil if not run.
	poisoned, unaltered map[checkKey]difference
	doubtful            bool
}

func (s *session) judge(r *report) *outcome.Result {
	s.settleTypes(r)
	if !s.job.Once {
		s.withdrawGuesses(r)
	}
	j := &judgement{session: s, first: r, doubtful: r.Doubtful, result: &outcome.Result{
		CheckedBytes: r.Checked, UncheckedBytes: r.Unchecked, Tolerated: r.Tolerated, Mismatches: []outcome.Mismatch{},
		Adaptations: append([]string{}, r.Adaptations...), Remarks: append([]string{}, r.Remarks...),
		Devices: append([]outcome.Device{}, r.Devices...), Kernels: append([]outcome.Kernel{}, r.Kernels...),
		Calls: r.Calls, Launches: r.Launches, Duration: r.Duration, Repeats: s.job.Repeat}}
	j.runOnPoison()
	var faults []difference
	for _, d := range r.Differences {
		if j.isFault(&d) {
			faults = append(faults, d)
		}
	}
	faults = j.explain(faults)
	j.conclude(faults)
	return j.result
}

func isWrong(d difference) bool { return d.Differing > 0 && !d.Guessed }

// withdrawGuesses tries without taking any doubtful change for the host's, in case a guess caused a difference.
func (s *session) withdrawGuesses(r *report) {
	if !slices.ContainsFunc(r.Differences, func(d difference) bool { return d.Guessed }) {
		return
	}
	plain, err := s.again(func(j *job) { j.NoGuesses = true })
	if err == nil && !slices.ContainsFunc(plain.Differences, func(d difference) bool { return d.Differing > d.Zeros || d.Shared }) {
		s.job.NoGuesses = true
		r.Differences, r.Unlisted, r.Checked, r.Unchecked = plain.Differences, plain.Unlisted, plain.Checked, plain.Unchecked
	}
}

// differences runs the trace again up to a record, and returns what differs then. It is nil if the run fails.
func (j *judgement) differences(last int64, change func(*job)) map[checkKey]difference {
	r, err := j.again(func(job *job) {
		// Poison can send a kernel into an endless loop, which is not worth the usual wait.
		job.StopAfter, job.Timeout = last, cmp.Or(job.Timeout, 10*time.Second+10*time.Duration(j.first.Duration))
		change(job)
	})
	if err != nil || r.Unlisted > 0 {
		return nil
	}
	byKey := map[checkKey]difference{}
	for _, d := range r.Differences {
		if d.Cause == outcome.Status && !slices.ContainsFunc(j.first.Differences, func(old difference) bool { return old.Key == d.Key }) {
			return nil // it may have stopped early
		}
		byKey[d.Key] = d
	}
	return byKey
}

func (j *judgement) runOnPoison() {
	r := j.first
	if j.job.Once || r.Isolated {
		return
	}
	last, blank := int64(0), false
	for _, d := range r.Differences {
		if d.Guessed || d.Cause != outcome.Status && r.Filled {
			last, blank = d.Key.Record, blank || d.Guessed || d.Zeros == d.Differing
		}
	}
	if last > 0 && r.Filled {
		j.poisoned = j.differences(last, func(job *job) { job.Poison = true })
	}
	if blank && j.job.altered() {
		j.unaltered = j.differences(last, func(job *job) { job.Poison, job.BuildOptions, job.Edits = true, "", nil })
	}
}

// isFault decides whether a difference counts, and accounts for it if not.
func (j *judgement) isFault(d *difference) bool {
	if d.Cause == outcome.Status {
		return true
	}
	// A value that is zero on poison too was computed, as is any other.
	poisoned := j.poisoned[d.Key]
	if d.Guessed {
		poisoned = *d
	} else if j.poisoned == nil || d.Zeros < d.Differing || poisoned.Zeros > 0 {
		return d.Differing > 0
	}
	certain := j.first.Same && !j.job.altered()
	switch {
	case j.unaltered != nil && poisoned.Differing > j.unaltered[d.Key].Differing:
		if d.Differing == 0 {
			d.Mismatch = poisoned.Mismatch
		}
		if !d.Overwrote {
			d.Cause, d.Explanation = outcome.Unwritten, "the kernel leaves values unwritten that it wrote before it was altered"
		}
		return true
	case d.Differing == 0:
		if poisoned.Differing > 0 && !j.first.Same {
			j.excuse(&poisoned, fmt.Sprintf("kernel %s does not write the zeros in %s here, and may have in the recording", d.Kernel, d.Buffer), true)
		}
		return false
	case j.unaltered != nil:
		certain = j.first.Same
	}
	if d.Untouched && !(certain && (d.Guessed && j.unaltered != nil || !d.Guessed && j.first.Productive.has(d.Launch))) {
		d.Cause, d.Explanation = outcome.Unwritten, "nothing was written there, and the recording shows data"
		return true
	}
	reason := "held whatever was in memory, as nothing wrote them"
	if d.Guessed {
		reason = "of shared memory changed while commands ran, and are taken for the host's writes"
	}
	if d.Overwrote {
		reason += "; a kernel had written them, so its result may be wrong instead"
	} else if !certain {
		reason += "; on another device or with other kernels, that could also be a kernel that fails to write them"
		if d.Kernel != "" {
			reason += fmt.Sprintf(" (here %s); --against or --checkpoints tells which", d.Kernel)
		}
	}
	j.excuse(d, "some bytes "+reason, !certain || d.Overwrote)
	return false
}

func (j *judgement) excuse(d *difference, remark string, doubtful bool) {
	r := j.result
	r.CheckedBytes -= min(d.Bytes, r.CheckedBytes)
	r.UncheckedBytes += d.Bytes
	r.Remarks = addOnce(r.Remarks, remark)
	j.doubtful = j.doubtful || doubtful
}

// explain finds the causes of faults, and returns those that remain faults.
func (j *judgement) explain(faults []difference) []difference {
	if len(faults) == 0 {
		// What only a later run of --repeat got wrong varies by definition.
		faults = slices.DeleteFunc(slices.Clone(j.first.Later), func(d difference) bool { return d.Cause != outcome.Status && d.Differing == d.Zeros || d.Guessed })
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
		case d.Cause == outcome.Differs && j.poisoned != nil && d.Hash != 0 && j.poisoned[d.Key].Hash != d.Hash:
			d.Cause, d.Explanation = outcome.Uninitialized, "the result depends on memory that nothing had written"
		case d.Cause == outcome.Differs && j.first.Same && !j.first.Isolated && !j.job.altered():
			d.Explanation = "the device and the kernels are the recorded ones, so look for a race, or for a change to a buffer's host memory without a map"
		}
	}
	// With the recorded device and kernels, garbage in is all that can explain such garbage out.
	return slices.DeleteFunc(faults, func(d difference) bool {
		garbage := d.Cause == outcome.Uninitialized && j.first.Same && !j.job.altered()
		if garbage {
			j.excuse(&d, fmt.Sprintf("what kernel %s leaves in %s depends on memory that nothing had written", d.Kernel, d.Buffer), true)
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
		again := j.differences(faults[len(faults)-1].Key.Record, func(*job) {})
		if again == nil {
			break
		}
		for _, d := range faults {
			if now := again[d.Key]; now.Hash != d.Hash || now.Differing != d.Differing || now.PeerHash != d.PeerHash {
				varying[d.Kernel] = true
			}
		}
		faults = slices.DeleteFunc(faults, func(d difference) bool { return varying[d.Kernel] })
	}
	return varying
}

// remarkOnRace points out commands that nothing orders, since further runs may all happen to order them alike.
func remarkOnRace(file *trace.File, r *outcome.Result) {
	i := slices.IndexFunc(r.Mismatches, func(m outcome.Mismatch) bool { return m.Cause != outcome.Status })
	if i < 0 {
		return
	}
	for _, f := range tracecheck.Run(file).Findings {
		if f.Rule == tracecheck.Race && f.Level != tracecheck.Advice && f.Call <= r.Mismatches[i].Call {
			r.Remarks = append(r.Remarks, fmt.Sprintf("a race in the program may be the cause, which cltape check shows: at call %d, %s", f.Call, f.Message))
			return
		}
	}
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
