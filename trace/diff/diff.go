// Package diff compares two traces: their kernels' times, the results that the programs read, and their
// calls. docs/diff.md describes what counts as a difference.
//
// It keeps to these invariants:
//
//  1. The verdict is Match only if both traces are complete and some bytes were compared. Whatever could
//     not be compared is counted or noted.
//  2. Nothing that differs between two runs of a deterministic program counts: addresses, object names,
//     queries, polls, the interleaving of threads, or what can be told for leftovers in new memory.
//  3. The traces are streamed side by side, so memory follows how far apart they drift, not their length.
package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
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

// Options say what counts as a difference.
type Options struct {
	// A kernel is a regression if it is slower by more than its noise and by more than this fraction.
	Limit float64
	compare.Tolerance
}

const replayTells = "cltape replay finds out which bytes the kernels write"

// Compare compares two traces. Those that are cut short or damaged are compared as far as they go.
func Compare(before, after *trace.File, options Options) (*Report, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	files := Pair[*trace.File]{before, after}
	r := &Report{Files: Pair[string]{before.Path, after.Path}, Complete: true, Notes: []string{}}
	r.LaunchesOnly = isReplay(before) || isReplay(after)
	var (
		times    Pair[*profile]
		callsErr error
		others   sync.WaitGroup
	)
	others.Go(func() { times = newProfiles(files) })
	others.Go(func() { r.Call, callsErr = compareCalls(files, r.LaunchesOnly) })
	results := &comparison{files: files, tolerance: options.Tolerance, sameWork: func() bool {
		others.Wait()
		return r.Call == nil && !r.LaunchesOnly && slices.Equal(times[0].devices, times[1].devices)
	}}
	err := results.run()
	others.Wait()

	r.Kernels, r.Results = compareTimes(times, options.Limit), results.Results
	if err = cmp.Or(err, callsErr); err != nil {
		r.Complete = false
		r.Notes = append(r.Notes, fmt.Sprintf("calls and results were compared only up to contents that cannot be read: %v", err))
	}
	for i, p := range times {
		if p.damage != "" {
			r.Complete = false
			r.Notes = append(r.Notes, fmt.Sprintf("%s is incomplete, so only a part of its run was compared: %s", r.Files[i], p.damage))
		}
	}
	if a, b := strings.Join(times[0].devices, " and "), strings.Join(times[1].devices, " and "); a != b && a != "" && b != "" {
		r.Notes = append(r.Notes, fmt.Sprintf("the first ran on %s, and the second on %s", a, b))
	} else if r.First != nil && r.First.unfilled && r.Call == nil {
		r.Notes = append(r.Notes, "the program never filled that memory, so any of it that the kernels leave alone holds leftovers, which may differ; "+replayTells)
	}
	if d := r.Doubted; d != nil && r.First == nil {
		r.Notes = append(r.Notes, fmt.Sprintf("what call %d read differs from offset %d, but only by what looks like leftovers in memory that the program never filled; %s",
			d.Call, d.Offset, replayTells))
	}
	r.Notes = append(r.Notes, results.notes...)
	switch {
	case r.Differing > 0:
		r.Verdict = Mismatch
	case r.Complete && r.CheckedBytes > 0 && !results.gaveUp && r.Doubted == nil:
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
