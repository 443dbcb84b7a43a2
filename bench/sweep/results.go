package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// class is a kind of outcome. docs/conformance.md explains each.
type class string

const (
	excluded       class = "does not pass untraced"
	match          class = "match"
	nothingToCheck class = "nothing to check"
	refused        class = "refused"
	irreproducible class = "refused for a race"
	ambiguous      class = "unchecked, with a reason"
	unjudged       class = "unjudged"
	failsRecorded  class = "fails under record"
	mismatch       class = "mismatch"
	falseMatch     class = "false match"
	broken         class = "error"
	crash          class = "crash"
	hang           class = "hang"
)

var (
	passes   = []class{excluded, match, nothingToCheck, refused, irreproducible, ambiguous}
	failures = []class{unjudged, failsRecorded, mismatch, falseMatch, broken, crash, hang}
)

func (c class) isFailure() bool { return slices.Contains(failures, c) }

type result struct {
	Class  class  `json:"class"`
	Reason string `json:"reason,omitempty"`
	// Control is the outcome of the replay in which no kernel ran, if there was one.
	Control class `json:"control,omitempty"`
}

func (r result) String() string {
	if r.Reason == "" {
		return string(r.Class)
	}
	return fmt.Sprintf("%s (%s)", r.Class, r.Reason)
}

// results holds the latest result of each test, by name.
type results map[string]result

func loadResults(path string) results {
	all := results{}
	if data, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		check(err)
		check(json.Unmarshal(data, &all))
	}
	return all
}

func (all results) save(path string) {
	data, err := json.MarshalIndent(all, "", " ")
	check(err)
	check(os.WriteFile(path+".new", data, 0o644))
	check(os.Rename(path+".new", path))
}

// print lists the results that have a reason, then the counts. It returns the number of failures.
func (all results) print(w io.Writer) (failed int) {
	counts, controls := map[class]int{}, map[class]int{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		r := all[name]
		counts[r.Class]++
		if r.Control != "" {
			controls[r.Control]++
		}
		if r.Class.isFailure() {
			failed++
		}
		if r.Reason != "" {
			fmt.Fprintf(w, "%s: %v\n", name, r)
		}
	}
	fmt.Fprintf(w, "\n%d of %d tests pass untraced\n", len(all)-counts[excluded], len(all))
	for _, c := range slices.Concat(passes[1:], failures) {
		fmt.Fprintf(w, "%5d %s\n", counts[c], c)
	}
	fmt.Fprintln(w, "Control, with kernels that do nothing:")
	for _, c := range slices.Sorted(maps.Keys(controls)) {
		fmt.Fprintf(w, "%5d %s\n", controls[c], c)
	}
	return failed
}
