package stats

import (
	"math/bits"
	"math/rand/v2"
)

// counts is a hash table from a value to how often it came, with a positive count for each value in it.
// It is touched once per call in a trace, and a Go map takes three times as long.
type counts struct {
	slots []valueCount
	used  int
}

type valueCount struct{ value, count int64 }

// firstSlots doubles to a size that just holds fewDistinct values, which thousands of tables may reach together.
const firstSlots = 11

// multiplier is random so that no trace can be made of values that collide.
var multiplier = rand.Uint64() | 1

// add reports whether the value is new.
func (c *counts) add(value, count int64) bool {
	if 4*c.used >= 3*len(c.slots) {
		c.grow()
	}
	high, low := bits.Mul64(uint64(value)^0x9e3779b97f4a7c15, multiplier)
	mixed, _ := bits.Mul64((high^low)*0x9e3779b97f4a7c15, uint64(len(c.slots)))
	for i := int(mixed); ; i++ {
		if i == len(c.slots) {
			i = 0
		}
		if slot := &c.slots[i]; slot.count == 0 {
			*slot, c.used = valueCount{value, count}, c.used+1
			return true
		} else if slot.value == value {
			slot.count += count
			return false
		}
	}
}

func (c *counts) grow() {
	old := *c
	*c = counts{slots: make([]valueCount, max(firstSlots, 2*len(old.slots)))}
	for v := range old.all {
		c.add(v.value, v.count)
	}
}

// all visits the counts in no order.
func (c *counts) all(yield func(valueCount) bool) {
	for _, slot := range c.slots {
		if slot.count != 0 && !yield(slot) {
			return
		}
	}
}
