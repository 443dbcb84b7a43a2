package intercept

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"
)

// simulation runs the sampler on made-up durations, which unlike real ones are the same timed or not.
type simulation struct {
	sampler
	random          *rand.Rand
	kernels         [3]struct{ weight, left, chosen, timed int }
	unlearnt        []func() // the recorder hears of times in batches, well after the shim has chosen
	truth, estimate time.Duration
}

func (s *simulation) launch(kernel int, typical time.Duration) {
	k, class := &s.kernels[kernel], uint64(kernel+1)<<sampleSlotShift
	if k.left == 0 {
		k.weight = max(1, int(uint8(s.plans[kernel+1].Load())))
		k.left, k.chosen = k.weight, s.random.IntN(k.weight)
	}
	took, weight := time.Duration(float64(typical)*(0.8+0.4*s.random.Float64())), k.weight
	s.truth += took
	if k.left--; k.left == k.chosen {
		k.timed++
		s.estimate += took * time.Duration(weight)
		s.unlearnt = append(s.unlearnt, func() { s.learn(class, uint32(weight), took) })
	}
}

func TestSampledTotalsAreClose(t *testing.T) {
	const rounds, µs = 50_000, time.Microsecond
	const brief, erratic, lengthy = 0, 1, 2
	for _, slow := range []struct {
		share     float64
		time      time.Duration
		tolerance float64
	}{
		{0, 0, 0.05}, {0.1, 50 * µs, 0.05}, {0.01, 500 * µs, 0.05}, {0.003, 200 * µs, 0.05},
		{0.001, 500 * µs, 0.07}, // these hold about 5% of the time, and one run in twelve times none of them
	} {
		for seed := range uint64(100) {
			s := &simulation{sampler: sampler{plans: new([sampleSlots]atomic.Uint64)}, random: rand.New(rand.NewPCG(seed, 0))}
			for i := range rounds {
				s.launch(brief, 3*µs)
				if s.random.Float64() < slow.share {
					s.launch(erratic, slow.time)
				} else {
					s.launch(erratic, 5*µs)
				}
				if i%500 == 0 {
					s.launch(lengthy, time.Millisecond)
					for _, learn := range s.unlearnt {
						learn()
					}
					s.unlearnt = s.unlearnt[:0]
				}
			}
			ratio, k := float64(s.estimate)/float64(s.truth), s.kernels
			if math.Abs(ratio-1) > slow.tolerance || k[brief].timed > rounds*6/100 || k[lengthy].timed != rounds/500 {
				t.Errorf("with %v of the launches taking %v, the total is %.3f of the truth; %d short and %d long ones were timed",
					slow.share, slow.time, ratio, k[brief].timed, k[lengthy].timed)
			}
		}
	}
}
