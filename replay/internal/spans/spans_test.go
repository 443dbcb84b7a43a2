package spans

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMapAgreesWithAnArray(t *testing.T) {
	defer func(usual int) { pageSize = usual }(pageSize)
	rapid.Check(t, func(t *rapid.T) {
		pageSize = rapid.IntRange(2, 8).Draw(t, "page size")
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
		var filled []Span[int]
		for part := range m.Parts(0, 40) {
			if part.Value == last {
				t.Fatalf("neighbours at %d were not joined", part.Start)
			}
			for i := part.Start; i < part.End; i++ {
				if got[i] = part.Value; m.At(i).Value != part.Value {
					t.Fatalf("At(%d) disagrees with Parts", i)
				}
			}
			if last = part.Value; last != 0 {
				filled = append(filled, part)
			}
		}
		if m.Len() != len(filled) || len(slices.Collect(m.Values)) != len(filled) {
			t.Fatalf("Len or Values disagrees with %v", filled)
		}
		if start, end := m.Bounds(); len(filled) > 0 && (start != filled[0].Start || end != filled[len(filled)-1].End) {
			t.Fatalf("%d and %d are not the bounds of %v", start, end, filled)
		}
		if got != model {
			t.Fatalf("got %v, want %v", got, model)
		}
	})
}
