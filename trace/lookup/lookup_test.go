package lookup

import (
	"math/rand/v2"
	"testing"
)

func TestTableActsAsAMap(t *testing.T) {
	var table Table[int64, int]
	model, random := map[int64]*int{}, rand.New(rand.NewPCG(1, 1))
	for step := range 50_000 {
		key := (random.Int64N(600) - 300) << (8 * random.IntN(3)) // many share a slot
		if got := table.Get(key); got != model[key] || table.Len() != len(model) {
			t.Fatalf("step %d: key %d has %v among %d, want %v among %d", step, key, got, table.Len(), model[key], len(model))
		}
		switch random.IntN(3) {
		case 0:
			table.Delete(key)
			delete(model, key)
		case 1:
			model[key] = new(step)
			table.Put(key, model[key])
		}
	}
}

func TestHintedIsRightWhateverTheHints(t *testing.T) {
	var hinted Hinted[int, int]
	model, random := map[int]*int{}, rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		key := random.IntN(1000)
		got := hinted.Get(&key, random.Uint64N(4))
		if got != model[key] {
			t.Fatalf("key %d has %v, want %v", key, got, model[key])
		} else if got == nil {
			model[key] = hinted.Add(key)
		}
	}
}

func TestRingKeepsItsValuesAsItGrows(t *testing.T) {
	var ring Ring[uint64]
	for n := range uint64(RingSize + 5) {
		*ring.At(n) = n
	}
	if early, replaced := *ring.At(5), *ring.At(4); early != 5 || replaced != RingSize+4 {
		t.Errorf("places 5 and 4 hold %d and %d", early, replaced)
	}
}
