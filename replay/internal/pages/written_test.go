package pages

import (
	"os"
	"testing"
)

func TestEveryWriteIsFound(t *testing.T) {
	page := os.Getpagesize()
	whole, err := Reserve(uint64(2000 * page))
	if err != nil {
		t.Fatal(err)
	}
	defer Release(whole)
	memory := whole[100 : len(whole)-100]
	clear(memory[:len(memory)/2]) // the other half has no pages yet
	var tracker Tracker
	defer tracker.Stop()
	// The second round must not see the writes of the first.
	for round := 1; round <= 2; round++ {
		tracker.Start(memory)
		places := []int{0, len(memory) - 1}
		for at := 2 * round * page; at < len(memory); at += 5 * page {
			places = append(places, at)
		}
		for _, at := range places {
			memory[at]++
		}
		reported, total := make([]bool, len(memory)), 0
		if !tracker.Written(func(start, end uint64) {
			for at := start; at < end; at++ {
				reported[at], total = true, total+1
			}
		}) {
			t.Skip("needs Linux 6.7 with userfaultfd allowed, which no package can give")
		}
		for _, at := range places {
			if !reported[at] {
				t.Fatalf("the write at %d was missed", at)
			}
		}
		if total > len(places)*page {
			t.Errorf("%d bytes are reported for %d writes", total, len(places))
		}
	}
}
