package tracks

import (
	"testing"

	"github.com/cltape/cltape/trace/timeline"
)

// Every launch of a run may wait for one upload, which --from leaves out.
func TestWaitsForACommandThatNeverShowsAreBounded(t *testing.T) {
	p, launch := new(process), &timeline.Command{Waits: []int64{7}}
	for range maxWaiting + 10 {
		p.depend(launch, Span{Track: new(Track)})
	}
	if held := len(p.early[7]); held != 10 {
		t.Errorf("%d spans are held, want the last 10", held)
	}
}
