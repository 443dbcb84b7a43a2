package intercept

import (
	"sync/atomic"
	"time"
)

const (
	maxWeight     = 64
	timedPerStep  = 64 // commands timed before the weight may grow by one
	alwaysTimed   = 50 * time.Microsecond
	warmUp        = 4       // first commands, which are slow for reasons that do not recur
	remembered    = 1 << 14 // timed commands after which the earlier ones count half
	standardError = 0.015   // of a class's total
)

// sampler tells the shim how many commands of each class one timed command is to stand for. That weight grows
// only as a class proves frequent and short, and only while the spread of its times leaves the error of its
// total small: a few slow commands among many short ones shrink it again.
type sampler struct {
	plans   *[sampleSlots]atomic.Uint64
	classes [sampleSlots]classTimes
}

type classTimes struct {
	class, seen, timed       uint64
	count, sum, sumOfSquares float64 // of the recent times
}

// learn takes in a timed command. Of two classes that share a slot, the later one takes it over.
func (s *sampler) learn(class uint64, weight uint32, took time.Duration) {
	slot := class >> sampleSlotShift
	c := &s.classes[slot]
	if c.class != class {
		*c = classTimes{class: class}
	}
	c.seen += uint64(weight)
	if c.timed++; c.timed > warmUp {
		if c.count >= remembered {
			c.count, c.sum, c.sumOfSquares = c.count/2, c.sum/2, c.sumOfSquares/2
		}
		t := float64(took)
		c.count, c.sum, c.sumOfSquares = c.count+1, c.sum+t, c.sumOfSquares+t*t
	}
	s.plans[slot].Store(class | c.weight())
}

func (c *classTimes) weight() uint64 {
	weight := min(maxWeight, 1+c.timed/timedPerStep)
	mean, square := c.sum/c.count, c.sumOfSquares/c.count
	if weight == 1 || square > float64(alwaysTimed*alwaysTimed) {
		return 1
	}
	// Timing one in w of n commands adds n (w - 1) times their variance to that of the total.
	variance, allowed := square-mean*mean, standardError*standardError*mean*mean*float64(c.seen)
	if float64(weight-1)*variance > allowed {
		return 1 + uint64(allowed/variance)
	}
	return weight
}
