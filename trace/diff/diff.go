// Package diff compares two traces: their kernels' times, the results that the programs read, and their
// calls. docs/diff.md describes what counts as a difference.
//
// It keeps to these invariants:
//
//  1. The verdict is Match only if both traces are complete and some bytes were compared. Whatever could
//     not be compared is counted or noted.
//  2. Nothing that differs between two runs of a deterministic program counts: addresses, object names,
//     queries, polls, or the interleaving of threads.
//  3. The traces are streamed side by side, so memory follows how far apart they drift, not their length.
package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cltape/cltape/trace"
)

// Verdict says whether two runs gave the same results.
type Verdict string

// The verdicts.
const (
	Match     Verdict = "match"
	Mismatch  Verdict = "mismatch"
	Unchecked Verdict = "unchecked"
)

// Pair holds something of the first trace and of the second.
type Pair[T any] [2]T

// Report is how a second trace differs from a first.
type Report struct {
	Files    Pair[string] `json:"files"`
	Complete bool         `json:"complete"` // both are
	Kernels  []Kernel     `json:"kernels"`  // the most time first
	Verdict  Verdict      `json:"verdict"`
	Results
	// Call is the first difference in what the programs asked for, or nil.
	Call *CallDifference `json:"first_call_difference"`
	// LaunchesOnly says that no other calls were compared, because a replay makes its own.
	LaunchesOnly bool     `json:"launches_only"`
	Notes        []string `json:"notes"`
}

// Compare compares two traces. A kernel is a regression if it is slower by more than its noise and by
// more than limit, a fraction. The error is for memory contents that cannot be read.
func Compare(before, after *trace.File, limit float64) (*Report, error) {
	files := Pair[*trace.File]{before, after}
	r := &Report{Files: Pair[string]{before.Path, after.Path}, Complete: true, Notes: []string{}}
	r.LaunchesOnly = isReplay(before) || isReplay(after)
	var times Pair[*profile]
	var work sync.WaitGroup
	var callsErr error
	work.Go(func() { times = Pair[*profile]{newProfile(before), newProfile(after)} })
	work.Go(func() { r.Call, callsErr = compareCalls(files, r.LaunchesOnly) })
	results := &comparison{files: files}
	err := results.run()
	if work.Wait(); err != nil || callsErr != nil {
		return nil, cmp.Or(err, callsErr)
	}

	r.Kernels, r.Results = compareTimes(times, limit), results.Results
	for i, p := range times {
		if p.damage != "" {
			r.Complete = false
			r.Notes = append(r.Notes, fmt.Sprintf("%s is incomplete, so only a part of its run was compared: %s", r.Files[i], p.damage))
		}
	}
	if !slices.Equal(times[0].devices, times[1].devices) {
		r.Notes = append(r.Notes, fmt.Sprintf("the devices differ: %q, then %q", times[0].devices, times[1].devices))
	}
	r.Notes = append(r.Notes, results.notes...)
	switch {
	case r.Differing > 0:
		r.Verdict = Mismatch
	case r.Complete && r.CheckedBytes > 0 && !results.gaveUp:
		r.Verdict = Match
	default:
		r.Verdict = Unchecked
	}
	return r, nil
}

// Regressions returns how many kernels are slower past the limit, and how many could be judged.
func (r *Report) Regressions() (regressions, judged int) {
	for _, k := range r.Kernels {
		if k.Regression {
			regressions++
		}
		if k.Judged() {
			judged++
		}
	}
	return regressions, judged
}

func hasCheckpoints(f *trace.File) bool {
	return strings.HasPrefix(f.Header.Origin, trace.CheckpointOrigin)
}

func isReplay(f *trace.File) bool {
	return strings.HasPrefix(f.Header.Origin, trace.ReplayOrigin) || hasCheckpoints(f)
}
