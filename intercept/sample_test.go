package intercept_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
)

func TestSampledTotalsAreWithinFivePercent(t *testing.T) {
	sampler := cltest.Compile(t, "testdata/sampler.c")
	// How often the erratic kernel, which usually takes 5 µs, is slow, and how slow.
	for _, slow := range [][]string{{"0", "0"}, {"0.1", "50e3"}, {"0.01", "500e3"}, {"0.003", "200e3"}, {"0.001", "500e3"}} {
		output := cltest.Env(nil).Run(t, sampler, slow[0], slow[1]).Want(t, 0, "\n").Stdout
		for line := range strings.Lines(output) {
			var timed, ratio float64
			if _, err := fmt.Sscan(line, &timed, &ratio); err != nil || timed > 0.06 || math.Abs(ratio-1) > 0.05 {
				t.Errorf("slow launches %v: %.3f of the short ones were timed, and the total is %.3f of the truth", slow, timed, ratio)
			}
		}
	}
}
