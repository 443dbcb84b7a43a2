package replay

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
)

// A recording shows what memory held, and not who wrote it. Where a replay leaves bytes alone, the recorded ones are
// garbage or the host's, or else results that are now missing. Proof comes first, and then evidence:
//
//  1. If any run writes them, they are results: the run on poison, or the reference run, which has the recorded
//     kernels and, if this machine has it, the recorded device. If two drivers leave them alone, they are not.
//  2. Garbage rarely resembles the results beside it, unless it is earlier data, which the trace may hold.
//  3. A program that reads a partly written array knows where the results end. So their number is among the launch's
//     counts, or is something that the program sent or read back.
//
// Unless that number is accounted for, a match is ruled out by bytes that look like results, and by any in an array
// that has an element for each work-item. They make a mismatch only with all of the evidence, and never on the
// recorded device: there, the host's freed arrays are the likelier cause.

// runOnPoison makes the runs that show what was written, if that is in doubt.
func (j *judgement) runOnPoison() {
	r := j.first
	if j.job.Once || r.Isolated {
		return
	}
	last, unwritten := r.IdlersUsed, false
	for _, d := range r.Differences {
		if d.Guessed || d.Cause != outcome.Status && r.Filled {
			last, unwritten = max(last, d.Key.Record), unwritten || d.Guessed || d.Zeros == d.Differing
		}
	}
	onPoison := func(job *job) { job.Poison = true }
	if last > 0 && r.Filled {
		j.poisoned = j.rerun(last, onPoison)
	}
	// Most idlers only wrote zeros. For one that wrote nothing, any later result may show it.
	if r.Idler != "" && j.poisoned != nil && j.poisoned.Idler != "" {
		last, unwritten = 0, true
		j.poisoned = j.rerun(last, onPoison)
	}
	if j.poisoned != nil && len(j.poisoned.Differences) == 0 {
		return
	}
	if unwritten && (j.job.altered() || !r.Same && r.HomeHere) {
		j.reference = j.rerun(last, func(job *job) {
			if job.Poison, job.BuildOptions, job.Edits = true, "", nil; r.HomeHere {
				job.Device = ""
			}
		})
	}
	if j.poisoned != nil && !j.driversAgree() {
		j.precedents = findPrecedents(j.file, j.poisoned.Differences)
	}
}

// hasNoGarbage reports whether the trace is that of a replay, which filled new memory with zeros too.
func (s *session) hasNoGarbage() bool {
	return strings.HasPrefix(s.file.Header.Origin, trace.ReplayOrigin)
}

// asRecorded reports whether what this run leaves alone is known to be left alone by the recorded device and kernels,
// given that the reference run wrote no more.
func (j *judgement) asRecorded() bool { return j.faithful() || j.reference != nil && j.reference.Same }

// driversAgree is asRecorded where this run had another driver.
func (j *judgement) driversAgree() bool {
	return j.asRecorded() && !j.first.Same && j.first.Devices[0].Platform != j.reference.Devices[0].Platform
}

// unwritten gives a difference that cause, and returns true.
func (j *judgement) unwritten(d *difference, explanation string) bool {
	d.Cause, d.Explanation = outcome.Unwritten, explanation
	return true
}

func (j *judgement) referenceWrites() string {
	if j.first.Same || !j.reference.Same {
		return "the kernel leaves values unwritten that it wrote before it was altered"
	}
	return "values are left unwritten that the recorded kernels write on the recorded device"
}

const nothingWritten = "nothing was written there, and the recording shows data"

// isFault decides whether a difference counts, and accounts for it if not.
func (j *judgement) isFault(d *difference) bool {
	switch {
	case d.Cause == outcome.Status:
		return true
	case d.Guessed:
		return j.isWrongGuess(d)
	case d.Differing > 0 && (j.poisoned == nil || j.hasNoGarbage()):
		return true
	case j.poisoned == nil:
		j.doubt(fmt.Sprintf("nothing shows that kernel %s writes the zeros in %s, which new memory holds anyway", d.Gaps[0].Kernel, d.Buffer))
		return false
	}
	// A value that is zero on poison too was computed, as is any other.
	p := j.poisoned.byKey[d.Key]
	if d.Differing > 0 && (d.Zeros < d.Differing || p.Zeros > 0) {
		return true
	}
	lucky := uint64(0)
	for _, g := range p.Gaps {
		lucky += g.Lucky
	}
	switch {
	case d.Kernel != "" && p.Differing+lucky < d.Differing:
		return j.unwritten(d, "one run left values unwritten that the next one wrote")
	case j.referenceDoesBetter(&p):
		if d.Differing == 0 {
			d.Mismatch = p.Mismatch
		}
		return j.unwritten(d, j.referenceWrites())
	}
	for i := range p.Gaps {
		if explanation := j.weighGap(d, &p.Gaps[i]); explanation != "" {
			d.Launch, d.Kernel = p.Gaps[i].Launch, p.Gaps[i].Kernel
			return j.unwritten(d, explanation)
		}
	}
	if d.Differing > 0 {
		j.excuse(d, "some bytes held whatever was in memory, as nothing wrote them")
	} else {
		j.uncheck(p.Bytes)
	}
	return false
}

// referenceDoesBetter reports whether the reference run writes something that a check on poison misses.
func (j *judgement) referenceDoesBetter(p *difference) bool {
	if j.reference == nil {
		return false
	}
	r := j.reference.byKey[p.Key]
	return r.Differing == r.Poisoned && p.Differing > r.Differing
}

// weighGap returns why a gap is a fault, if it is. If it may be, that rules out a match.
func (j *judgement) weighGap(d *difference, g *gap) (explanation string) {
	const chanceResemblance = 64 // so few bytes of garbage often look like anything
	productive := j.first.Productive.has(g.Launch) || j.poisoned.Productive.has(g.Launch)
	seen := j.precedents.hasSeen(g.Missing, d.Key.Record)
	switch {
	case g.Blank && g.Data && (!productive || g.First && !j.asRecorded()):
		return nothingWritten
	case g.Blank && g.Data:
		j.doubt(fmt.Sprintf("kernel %s writes nothing of what is read from %s, so the recorded bytes are garbage or missing results", g.Kernel, d.Buffer))
	case g.Blank && (g.First || !productive):
		j.doubt(fmt.Sprintf("kernel %s does not write the zeros in %s here, and may have in the recording", g.Kernel, d.Buffer))
	case g.Blank || j.driversAgree() || !g.isSuspect():
	case j.precedents.hasCount(g.Written) || seen && !j.precedents.hasSeen(g.Beside, d.Key.Record):
	case !g.Short && g.Bytes < chanceResemblance && j.asRecorded():
	case g.Regular && g.Short && g.Fit == noFit && !seen && !j.asRecorded():
		return fmt.Sprintf("only %d elements were written, which no size or argument of the launch accounts for, and the recording has more such results", g.Written)
	default:
		j.doubt(fmt.Sprintf("kernel %s leaves values in %s unwritten that may be its results in the recording; --against another driver tells whether they are", g.Kernel, d.Buffer))
	}
	return ""
}

// isWrongGuess is isFault for changes to shared memory that were taken for the host's.
func (j *judgement) isWrongGuess(d *difference) bool {
	switch more := j.reference != nil && d.Differing > j.reference.byKey[d.Key].Differing; {
	case more && !d.Overwrote:
		return j.unwritten(d, j.referenceWrites())
	case more && j.reference.Same == j.first.Same: // between two devices, rounding alone could do that
		return true
	case d.Untouched && (j.reference == nil || !j.first.Same):
		return j.unwritten(d, nothingWritten)
	}
	const guessed = "some bytes of shared memory changed while commands ran, and are taken for the host's writes"
	switch {
	case d.Overwrote:
		j.uncheck(d.Bytes)
		j.doubt(guessed + "; a kernel had written them, so its result may be wrong instead")
	case d.Alike && !j.driversAgree():
		j.uncheck(d.Bytes)
		j.doubt(fmt.Sprintf("%s; they look like results of kernel %s, which may fail to write them instead", guessed, d.Kernel))
	default:
		j.excuse(d, guessed)
	}
	return false
}

// excuse takes the bytes of a difference for none of a kernel's. That allows a match only where it is as recorded.
func (j *judgement) excuse(d *difference, remark string) {
	if j.uncheck(d.Bytes); j.asRecorded() {
		j.result.Remarks = addOnce(j.result.Remarks, remark)
		return
	}
	remark += "; on another device or with other kernels, that could also be a kernel that fails to write them"
	if d.Kernel != "" {
		remark += fmt.Sprintf(" (here %s); --against or --checkpoints tells which", d.Kernel)
	}
	j.doubt(remark)
}

// faultsOnPoison returns the results that are right only because new memory held zeros, where they should not need to.
func (j *judgement) faultsOnPoison() (faults []difference) {
	idler := j.first.Idler
	if idler == "" || j.poisoned != nil && j.poisoned.Idler == "" {
		return nil
	} else if j.poisoned == nil {
		j.doubt(fmt.Sprintf("nothing shows that kernel %s writes the new memory that later ones use, and the replay fails if that holds other than zeros", idler))
		return nil
	}
	known := byKey(j.first.Differences)
	for _, p := range j.poisoned.Differences {
		if _, weighed := known[p.Key]; weighed || p.Guessed || p.Differing == 0 {
			continue
		}
		if j.referenceDoesBetter(&p) {
			j.unwritten(&p, j.referenceWrites())
			faults = append(faults, p)
		} else if !j.driversAgree() {
			j.doubt(fmt.Sprintf("%s is right only if new memory holds zeros, which kernel %s does not write here, and may have in the recording",
				p.Buffer, cmp.Or(j.poisoned.Idler, idler)))
		}
	}
	return faults
}
