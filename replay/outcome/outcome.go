// Package outcome holds what a replay finds. It is apart from the engine so that printing needs no cgo.
package outcome

import (
	"fmt"
	"strings"
)

// Verdict is a replay's judgement.
type Verdict string

// The verdicts. Unchecked means that nothing differed, but that this does not show the results to be right.
const (
	Match      Verdict = "match"
	Mismatched Verdict = "mismatch"
	Unchecked  Verdict = "unchecked"
)

// Result is the outcome of replaying a trace.
type Result struct {
	Verdict        Verdict `json:"verdict"`
	CheckedBytes   uint64  `json:"checked_bytes"`
	UncheckedBytes uint64  `json:"unchecked_bytes"`
	// Tolerated counts floating-point values that differ within the tolerance.
	Tolerated uint64 `json:"tolerated_values"`
	// Mismatches lists the first of MismatchCount.
	Mismatches      []Mismatch  `json:"mismatches"`
	MismatchCount   int64       `json:"mismatch_count"`
	FirstDivergence *Divergence `json:"first_divergence"`
	Adaptations     []string    `json:"adaptations"`
	// Irreproducible holds the reasons why some results differ by design, even on the recorded device.
	Irreproducible []string `json:"irreproducible,omitempty"`
	// Remarks say what could not be judged, and what else the user should know.
	Remarks []string `json:"remarks"`

	Devices  []Device `json:"devices"`
	Against  []Device `json:"against,omitempty"`
	Calls    int64    `json:"calls"`
	Launches int64    `json:"launches"`
	Duration int64    `json:"duration_ns"` // of the replay loop
	Repeats  int      `json:"repeats,omitempty"`
	Kernels  []Kernel `json:"kernels"`
	Output   string   `json:"output,omitempty"` // the trace made of the replay
}

// Refusal returns an error if no result is wrong, but some could not be judged because they are irreproducible.
func (r *Result) Refusal() error {
	if r.Verdict == Mismatched || len(r.Irreproducible) == 0 {
		return nil
	}
	return fmt.Errorf("the recorded run cannot be reproduced, since its results depend on timing:\n  - %s", strings.Join(r.Irreproducible, "\n  - "))
}

// Cause says why a result differs.
type Cause string

// The causes.
const (
	Differs          Cause = "differs"          // the same way in every run
	Nondeterministic Cause = "nondeterministic" // from run to run on one device
	Unwritten        Cause = "unwritten"        // the kernel left alone what it wrote in the recording
	Uninitialized    Cause = "uninitialized"    // it depends on memory that nothing wrote
	WorkGroupSize    Cause = "work-group size"  // the replay had to change one
	Status           Cause = "status"           // a call failed that had succeeded, or the reverse
)

// Mismatch is a result that differs from the recorded one, or from the other device's.
type Mismatch struct {
	Call     int64  `json:"call"`
	Function string `json:"function"`
	Cause    Cause  `json:"cause"`
	// Explanation is the cause in words.
	Explanation string `json:"explanation,omitempty"`
	Buffer      string `json:"buffer,omitempty"`
	// Launch is the last launch that could write the first differing value, or -1.
	Launch int64  `json:"launch"`
	Kernel string `json:"kernel,omitempty"`

	// The first differing value. Index counts values of its type from the start of the buffer. If it is in a
	// Struct with members of several types, Index counts those, and Member is its offset in one.
	Struct   string `json:"struct,omitempty"`
	Member   uint64 `json:"member_offset,omitempty"`
	Type     string `json:"type,omitempty"`
	Index    uint64 `json:"index"`
	Offset   uint64 `json:"offset"`
	Expected string `json:"expected"`
	Actual   string `json:"actual"`

	Differing uint64 `json:"differing"`
	Compared  uint64 `json:"compared"`
	// MaxError is the largest absolute error, or the largest float64 if a NaN or an infinity is involved.
	MaxError float64 `json:"max_error"`
}

// Divergence is the launch to look at first.
type Divergence struct {
	Launch int64  `json:"launch"`
	Kernel string `json:"kernel"`
	Cause  Cause  `json:"cause"`
	// Isolated says that the launch had the same inputs on both sides. Otherwise it is only the last
	// that could write the first wrong result, and an earlier one may have fed it.
	Isolated bool `json:"isolated"`
}

// Kernel sets the times of the launches with one name beside the recorded ones.
type Kernel struct {
	Name     string `json:"name"`
	Launches int64  `json:"launches"`
	Recorded Times  `json:"recorded"`
	Replayed Times  `json:"replayed"`
}

// Times sums up the durations of launches. Total is an estimate if only a sample was timed. Over repeated
// runs, Total is the median run's, and Spread is the range of the runs' totals as a share of that.
type Times struct {
	Timed  int64   `json:"timed"`
	Total  int64   `json:"total_ns"`
	Min    int64   `json:"min_ns"`
	Median int64   `json:"median_ns"`
	Max    int64   `json:"max_ns"`
	Spread float64 `json:"spread"`
}

// Device describes a device of this machine.
type Device struct {
	ID           string `json:"id"` // PLATFORM:DEVICE
	Name         string `json:"name"`
	Type         string `json:"type"`
	Platform     string `json:"platform"`
	Version      string `json:"version"`
	Driver       string `json:"driver"`
	ComputeUnits uint64 `json:"compute_units"`
	Memory       uint64 `json:"memory_bytes"`
}
