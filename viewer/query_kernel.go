package viewer

import (
	"fmt"
	"math"
)

const (
	histogramBins = 48
	timeSlices    = 400
	// Durations that differ by more than this factor get bins of equal ratio, or all but a few outliers
	// would fall into the first.
	linearSpread = 8
)

// bucket sums up the launches whose duration, or whose start, is in a range.
type bucket struct {
	From  int64  `json:"from"`
	To    int64  `json:"to"`
	Count int    `json:"count"`
	Total int64  `json:"total"`
	Least int64  `json:"least"`
	Most  int64  `json:"most"`
	Call  uint32 `json:"call"` // of the longest
}

func (b *bucket) add(duration int64, call uint32) {
	if b.Count == 0 || duration > b.Most {
		b.Most, b.Call = duration, call
	}
	if b.Count == 0 || duration < b.Least {
		b.Least = duration
	}
	b.Count, b.Total = b.Count+1, b.Total+duration
}

// buckets divides a range evenly, or evenly by ratio.
type buckets struct {
	all         []bucket
	from, width float64
	logarithmic bool
}

func newBuckets(n int, from, to int64, logarithmic bool) buckets {
	b := buckets{all: make([]bucket, n), logarithmic: logarithmic}
	b.from = b.measure(from)
	b.width = (b.measure(to+1) - b.from) / float64(n)
	edge := func(i int) int64 {
		at := b.from + float64(i)*b.width
		if logarithmic {
			at = math.Expm1(at)
		}
		return int64(math.Round(at))
	}
	for i := range b.all {
		b.all[i].From, b.all[i].To = edge(i), edge(i+1)
	}
	return b
}

func (b *buckets) measure(value int64) float64 {
	if b.logarithmic {
		return math.Log1p(float64(value))
	}
	return float64(value)
}

func (b *buckets) of(value int64) *bucket {
	return &b.all[max(0, min(int((b.measure(value)-b.from)/b.width), len(b.all)-1))]
}

// launches describes the launches of a kernel. Only First is set if none was timed.
type launches struct {
	First       int      `json:"first"`
	Slowest     uint32   `json:"slowest"`
	Bins        []bucket `json:"bins"`
	Logarithmic bool     `json:"logarithmic"`
	Slices      []bucket `json:"slices"`
}

func kernelLaunches(r *request) (any, error) {
	s, name := r.store(), r.values.Get("name")
	if r.err != nil {
		return nil, r.err
	}
	wanted := make([]bool, len(s.labels))
	for i, l := range s.labels {
		wanted[i] = l.Kind == kernelKind && l.Kernel == name && !l.Failed
	}
	var answer launches
	for answer.First < s.calls.len && !wanted[s.calls.at(answer.First).label] {
		answer.First++
	}
	if answer.First == s.calls.len {
		return nil, fmt.Errorf("the trace has no launch of %q", name)
	}
	each := func(visit func(sp *span, duration int64)) {
		for _, l := range s.lanes {
			for i := 0; l.track.Device && i < l.len; i++ {
				if sp := l.at(i); wanted[sp.label] {
					visit(sp, l.duration(i))
				}
			}
		}
	}
	whole := bucket{From: math.MaxInt64, To: math.MinInt64}
	each(func(sp *span, duration int64) {
		whole.add(duration, sp.call)
		whole.From, whole.To = min(whole.From, sp.start), max(whole.To, sp.start)
	})
	if whole.Count == 0 {
		return answer, nil
	}
	// The margins keep a single launch, or equal ones, from having axes of no length.
	margin := max(whole.Least/100, histogramBins)
	bins := newBuckets(histogramBins, max(whole.Least-margin, whole.Least/2), whole.Most+margin, whole.Most > linearSpread*whole.Least)
	slices := newBuckets(timeSlices, whole.From, max(whole.To, whole.From+whole.Most+timeSlices), false)
	each(func(sp *span, duration int64) {
		bins.of(duration).add(duration, sp.call)
		slices.of(sp.start).add(duration, sp.call)
	})
	answer.Slowest, answer.Bins, answer.Logarithmic, answer.Slices = whole.Call, bins.all, bins.logarithmic, slices.all
	return answer, nil
}
