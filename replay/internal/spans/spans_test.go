package spans

import (
	"testing"

	"pgregory.net/rapid"
)

func TestMapAgreesWithAnArray(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var m Map[int]
		var model [40]int
		for range rapid.IntRange(1, 30).Draw(t, "steps") {
			start := rapid.Uint64Range(0, 39).Draw(t, "start")
			end := rapid.Uint64Range(start, 40).Draw(t, "end")
			value, action := rapid.IntRange(1, 3).Draw(t, "value"), rapid.IntRange(0, 3).Draw(t, "action")
			for i := start; i < end; i++ {
				if action > 1 {
					model[i] = value
				} else if action == 0 || model[i] == value {
					model[i] = 0
				}
			}
			[]func(){func() { m.Clear(start, end) }, func() { m.Remove(start, end, value) }, func() { m.Set(start, end, value) }}[min(action, 2)]()
		}
		var got [40]int
		last := -1
		for part := range m.Parts(0, 40) {
			if part.Value == last {
				t.Fatalf("neighbours at %d were not joined", part.Start)
			}
			for i := part.Start; i < part.End; i++ {
				if got[i] = part.Value; m.At(i).Value != part.Value {
					t.Fatalf("At(%d) disagrees with Parts", i)
				}
			}
			last = part.Value
		}
		if got != model {
			t.Fatalf("got %v, want %v", got, model)
		}
	})
}
