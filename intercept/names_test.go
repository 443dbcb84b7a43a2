package intercept

import (
	"testing"

	"github.com/cltape/cltape/trace/api"
)

func TestOnlyEventsReleasedLongAgoAreForgotten(t *testing.T) {
	const buffer, heldEvent, justReleased, firstEvent, events = 16, 32, 48, 64, 20 * longAgo
	n := names{entries: make([]name, minNames)}
	n.create(buffer, api.Mem)
	n.release(buffer)
	n.create(heldEvent, api.Event)
	n.create(justReleased, api.Event)
	address := func(i uint64) uint64 { return firstEvent + 16*i }
	for i := range uint64(events) {
		n.create(address(i), api.Event)
		n.release(address(i))
		if i == events-longAgo {
			n.release(justReleased)
		}
	}
	for _, handle := range []uint64{buffer, heldEvent, justReleased, address(events - longAgo)} {
		if !n.find(handle).made {
			t.Errorf("handle %d is forgotten", handle)
		}
	}
	if len(n.entries) > 8*longAgo {
		t.Errorf("the table has grown to %d entries", len(n.entries))
	}
}
