package intercept

import (
	"testing"

	"github.com/cltape/cltape/trace/api"
)

func TestOnlyEventsReleasedLongAgoAreForgotten(t *testing.T) {
	const buffer, heldEvent, firstEvent, events = 16, 32, 48, 20 * longAgo
	n := names{entries: make([]name, minNames)}
	n.create(buffer, api.Mem)
	n.find(buffer).refs--
	n.create(heldEvent, api.Event)
	address := func(i uint64) uint64 { return firstEvent + 16*i }
	for i := range uint64(events) {
		n.create(address(i), api.Event)
		n.find(address(i)).refs--
	}
	for _, handle := range []uint64{buffer, heldEvent, address(events - longAgo)} {
		if !n.find(handle).made {
			t.Errorf("handle %d is forgotten", handle)
		}
	}
	if len(n.entries) > 8*longAgo {
		t.Errorf("the table has grown to %d entries", len(n.entries))
	}
}
