package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestQuantilesAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var d Distribution
		var all []int64
		var budget Budget
		for _, v := range rapid.SliceOfN(rapid.OneOf(rapid.Int64Range(0, 2*exactBelow), rapid.Int64Range(0, 1e12)), 1, 400).Draw(t, "values") {
			weight := 1 + v%100
			d.Add(v, weight, &budget)
			all = append(all, slices.Repeat([]int64{v}, int(weight))...)
		}
		slices.Sort(all)
		got, n := d.Times(), len(all)
		if want := [...]int64{all[0], all[(n-1)/2], all[n-1-n/100], all[n-1]}; want != [...]int64{got.Min, got.Median, got.P99, got.Max} || got.Rounded {
			t.Fatalf("got %+v, want %v", got, want)
		}
	})
}

func TestManyValuesAreRoundedWithinTheStatedError(t *testing.T) {
	for _, c := range []struct {
		values int
		budget Budget
	}{{2 * maxDistinct, 0}, {2 * fewDistinct, sharedDistinct}} {
		var d Distribution
		var total int64
		random, all := rand.New(rand.NewPCG(1, 1)), make([]int64, c.values)
		for i := range all {
			all[i] = int64(1e7 * math.Exp(random.NormFloat64()))
			total += all[i]
			d.Add(all[i], 1, &c.budget)
		}
		slices.Sort(all)
		got, n := d.Times(), len(all)
		near := func(got, want int64) bool { return math.Abs(float64(got-want)) <= QuantileError*float64(want) }
		if !got.Rounded || got.Total != total || got.Min != all[0] || got.Max != all[n-1] ||
			!near(got.Median, all[(n-1)/2]) || !near(got.P99, all[n-1-n/100]) || d.counts.used > 0 {
			t.Errorf("%+v, with %d exact counts left", got, d.counts.used)
		}
	}
}

func TestErrorCoversTheTruthMostOfTheTime(t *testing.T) {
	const trials, weight = 300, 16
	// A row has only part of each block when it is split by something that the sampler ignores, such as the queue.
	for _, part := range []float64{1, 0.5} {
		random, covered, margins := rand.New(rand.NewPCG(2, 2)), 0, 0.0
		for range trials {
			var d Distribution
			var truth int64
			var budget Budget
			for range 250 {
				chosen := random.IntN(weight)
				for i := range weight {
					if random.Float64() >= part {
						continue
					}
					v := int64(5000 + 1000*random.ExpFloat64())
					if truth += v; i == chosen {
						d.Add(v, weight, &budget)
					} else {
						d.sample.passedOver++
					}
				}
			}
			got := d.Times()
			if margins += ratio(got.Error, truth) / trials; got.Estimated && max(got.Total-truth, truth-got.Total) <= got.Error {
				covered++
			}
		}
		if covered < trials*92/100 || margins > 0.025/part/part {
			t.Errorf("errors of %.3f on average covered the truth in %d of %d trials", margins, covered, trials)
		}
	}
}

func TestUnionInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u, want := union{window: 64}, map[int64]bool{}
		for range rapid.IntRange(0, 60).Draw(t, "intervals") {
			start := rapid.Int64Range(-300, 300).Draw(t, "start")
			end := start + rapid.Int64Range(0, 20).Draw(t, "length")
			for u.add(interval{start, end}); start < end; start++ {
				want[start] = true
			}
		}
		if got, _ := u.measure(); got != int64(len(want)) {
			t.Fatalf("covered %d, want %d", got, len(want))
		}
	})
}

func TestUnionStaysWithinItsWindow(t *testing.T) {
	u := union{window: 8}
	for i := range int64(1000) {
		u.add(interval{10*i + 2, 10*i + 6})
		u.add(interval{10 * i, 10*i + 4})
	}
	held := len(u.open) + len(u.run) + len(u.late)
	if covered, span := u.measure(); covered != 6000 || span != 9996 || held > 3*u.window {
		t.Errorf("covered %d of %d, holding %d intervals", covered, span, held)
	}
}

func TestUnionOfManyQueuesThatReportInTurn(t *testing.T) {
	const rounds, queues, commands = 30, 500, 4
	u := union{window: 4096}
	for round := range int64(rounds) {
		for queue := range int64(queues) {
			for command := range int64(commands) {
				start := 10 * ((round*commands+command)*queues + queue)
				u.add(interval{start, start + 3})
			}
		}
	}
	if covered, _ := u.measure(); covered != 3*rounds*queues*commands {
		t.Errorf("covered %d, want %d", covered, 3*rounds*queues*commands)
	}
}
