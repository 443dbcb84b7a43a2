package main

import "regexp"

// known lists the outcomes whose cause is in the test itself, as its source shows, and what they then count as.
var known = []struct {
	tests       *regexp.Regexp
	seen, means class
	why         string
}{
	{regexp.MustCompile(`/out_of_order_event_`), unsteady, racy,
		"it first runs its kernels with nothing to order them, to see whether that goes wrong"},
	{regexp.MustCompile(`/svm_(cross_buffer_pointers|shared_address_space|shared_sub_buffers)`), unsteady, racy,
		"work-items take list nodes from an atomic counter"},
	{regexp.MustCompile(`/svm_fine_grain_memory_consistency$`), unsteady, racy, "the host and a kernel fill one hash table at once"},
	{regexp.MustCompile(`/svm_fine_grain_memory_consistency$`), mismatch, racy, "the same race, which the replay did not name"},

	{regexp.MustCompile(`/(callbacks|callbacks_simultaneous|userevents_multithreaded|waitlists)$`), unjudged, nothingToCheck,
		"each command has memory of its own, so it reads only what nothing wrote"},

	{regexp.MustCompile(`r600-create-release-buffer-bug`), falseMatch, match, "the host overwrites the kernels' results before it reads"},
	{regexp.MustCompile(`/zero_sized_enqueue$`), falseMatch, match, "its launches have no work-items"},
	{regexp.MustCompile(`/out_of_order_event_`), falseMatch, match, "its kernels double and decrement 1, which gives 1"},
	{regexp.MustCompile(`/ilogb\.cl$`), falseMatch, match, "its results are zeros in new memory, which only another device is made to prove"},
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
