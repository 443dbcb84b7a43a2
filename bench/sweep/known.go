package main

import "regexp"

// known lists the tests whose source shows why a replay or its control proves nothing, and what the outcome then
// counts as. It excuses no mismatch.
var known = []struct {
	tests       *regexp.Regexp
	seen, means class
	why         string
}{
	{regexp.MustCompile(`/(callbacks|callbacks_simultaneous|userevents_multithreaded|waitlists)$`), unjudged, nothingToCheck,
		"each command has memory of its own, so it reads only what nothing wrote"},
	{regexp.MustCompile(`/svm_(cross_buffer_pointers|shared_sub_buffers)`), unjudged, ambiguous,
		"half of each buffer holds the nodes of an earlier round, which look like missing results"},

	{regexp.MustCompile(`r600-create-release-buffer-bug`), falseMatch, match, "the host overwrites the kernels' results before it reads"},
	{regexp.MustCompile(`/zero_sized_enqueue$`), falseMatch, match, "its launches have no work-items"},
	{regexp.MustCompile(`/out_of_order_event_`), falseMatch, match, "its kernels double and decrement 1, which gives 1"},
	{regexp.MustCompile(`/svm_migrate$`), falseMatch, match, "its launches undo each other"},
}

// explain reclasses a result that known lists.
func explain(name string, r result) result {
	for _, k := range known {
		if r.Class == k.seen && k.tests.MatchString(name) {
			r.Class, r.Reason = k.means, k.why
		}
	}
	return r
}
