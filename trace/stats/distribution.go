package stats

import (
	"cmp"
	"math"
	"slices"
)

// A Distribution counts each distinct value, until it has maxDistinct of them, or fewDistinct once all
// distributions together have sharedDistinct. From then on it rounds them to keptBits binary digits.
const (
	maxDistinct    = 1 << 17
	fewDistinct    = 1 << 10
	sharedDistinct = 1 << 20
	// manyValues is the number from which a histogram is worth its memory.
	manyValues = 1 << 12

	// QuantileError is the most by which a rounded median or percentile is off, as a fraction of it.
	QuantileError = 1.0 / (1 << keptBits)
)

// Times sums up durations in nanoseconds.
type Times struct {
	Total  int64 `json:"total_ns"`
	Min    int64 `json:"min_ns"`
	Median int64 `json:"median_ns"` // like P99, a value that occurred: the one of nearest rank
	P99    int64 `json:"p99_ns"`
	Max    int64 `json:"max_ns"`
	Mean   int64 `json:"mean_ns"`
	// Spread is the distance between the quartiles. It leaves out the longest, often the first.
	Spread int64 `json:"spread_ns"`
	// Rounded says that Median and P99 are only within QuantileError.
	Rounded bool `json:"quantiles_rounded,omitempty"`
	// Estimated says that the figures come from a sample. The true total is then within Error of Total,
	// 19 times in 20, and Min and Max are those of the sample.
	Estimated bool  `json:"estimated"`
	Error     int64 `json:"total_error_ns"`
}

// Budget counts the distinct values of the distributions that share it. The zero value is ready.
type Budget int

// Distribution gathers durations in bounded memory. The zero value is ready.
type Distribution struct {
	counts                  counts
	histogram               histogram
	weight, total, min, max int64
	rounded                 bool
	sample                  sample
}

// sample is what the error of a total follows from. The recorder times one command from each block of a
// few, so the variance within blocks counts, which the differences between neighbours estimate.
type sample struct {
	weight, total, last int64 // of the values that stand for several
	variance            float64
	passedOver          int64 // commands that were left to those to stand for
	taken               int64
}

func (s *sample) add(value, weight int64) {
	step := float64(value - s.last)
	s.variance += float64(weight) * float64(weight-1) * step * step / 2
	s.weight, s.total, s.last, s.taken = s.weight+weight, s.total+value*weight, value, s.taken+1
}

// margin adds what it costs that the weights miss the count, as they do when a row has only part of each block.
// The mean of the whole row serves if the sample is empty.
func (s *sample) margin(mean float64) int64 {
	const z95 = 1.96
	return int64(z95*math.Sqrt(s.variance) + math.Abs(float64(s.weight-s.taken-s.passedOver))*cmp.Or(ratio(s.total, s.weight), mean))
}

// Add counts a value as many times as its weight.
func (d *Distribution) Add(value, weight int64, budget *Budget) {
	if d.weight == 0 {
		d.min = value
	}
	d.weight, d.total = d.weight+weight, d.total+value*weight
	d.min, d.max = min(d.min, value), max(d.max, value)
	if weight > 1 {
		d.sample.add(value, weight)
	}
	// Most calls take under a microsecond, and for so small a value the histogram is exact as well as quick.
	if d.rounded || uint64(value) < exactBelow && d.weight > manyValues {
		d.histogram.add(value, weight)
	} else if d.counts.add(value, weight) {
		if *budget++; d.counts.used > maxDistinct || d.counts.used > fewDistinct && *budget > sharedDistinct {
			d.round(budget)
		}
	}
}

func (d *Distribution) round(budget *Budget) {
	for v := range d.counts.all {
		d.histogram.add(v.value, v.count)
	}
	*budget -= Budget(d.counts.used)
	d.counts, d.rounded = counts{}, true
}

// Times sums up the values so far.
func (d *Distribution) Times() Times {
	if d.weight <= 0 {
		return Times{}
	}
	sorted := slices.AppendSeq(slices.Collect(d.counts.all), d.histogram.all)
	slices.SortFunc(sorted, func(a, b valueCount) int { return cmp.Compare(a.value, b.value) })
	ranked := func(rank int64) int64 {
		for _, v := range sorted {
			if rank -= v.count; rank <= 0 {
				return min(max(v.value, d.min), d.max)
			}
		}
		return d.max
	}
	percentile := func(percent int64) int64 { return ranked((d.weight*percent + 99) / 100) }
	return Times{Total: d.total, Min: d.min, Median: percentile(50), P99: percentile(99), Max: d.max, Mean: d.total / d.weight,
		Spread:  ranked(d.weight*3/4) - percentile(25),
		Rounded: d.rounded, Estimated: d.sample.taken+d.sample.passedOver > 0, Error: d.sample.margin(ratio(d.total, d.weight))}
}

// ratio returns a/b, or 0 where there is none.
func ratio[T int64 | float64](a, b T) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}
