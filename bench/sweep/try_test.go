package main

import "testing"

func TestClassify(t *testing.T) {
	faithful, launching := summary{Replayable: "faithful"}, summary{Replayable: "faithful", Launches: 1}
	unreplayable := summary{Replayable: "no", Reasons: []string{"native kernels"}}
	matched := ending{stdout: `{"verdict": "match", "checked_bytes": 4}`}
	unwritten := ending{stdout: `{"verdict": "unchecked", "unchecked_bytes": 4}`}
	stopped := func(message string) ending { return ending{status: 2, stderr: message} }
	for name, c := range map[string]struct {
		info summary
		end  ending
		want class
	}{
		"match":                       {faithful, matched, match},
		"match of what cannot replay": {unreplayable, matched, falseMatch},
		"mismatch":                    {faithful, ending{status: 1, stdout: `{"verdict": "mismatch", "mismatches": [{}]}`}, mismatch},
		"race":                        {faithful, ending{status: 1, stdout: `{"verdict": "mismatch", "mismatches": [{"cause": "nondeterministic"}]}`}, mismatch},
		"race by design":              {faithful, ending{status: 2, stdout: `{"verdict": "unchecked", "irreproducible": ["atomics"]}`}, irreproducible},
		"no read":                     {launching, ending{stdout: `{"verdict": "unchecked"}`}, nothingToCheck},
		"read of unwritten memory":    {faithful, unwritten, nothingToCheck},
		"kernel's result passed over": {launching, unwritten, unjudged},
		"refusal with a reason":       {unreplayable, stopped("cltape: native kernels"), refused},
		"refusal without one":         {faithful, stopped("cltape: native kernels"), broken},
		"panic":                       {unreplayable, stopped("panic: nil map"), crash},
		"driver's crash":              {faithful, stopped("cltape: the driver crashed (aborted)"), crash},
		"driver's hang":               {faithful, stopped("cltape: the driver hung for 1m0s"), hang},
		"killed for time":             {faithful, ending{status: 137, hung: true}, hang},
	} {
		if got := classify(c.info, c.end); got.Class != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
