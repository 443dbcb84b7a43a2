package viewer

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
)

// A screen's worth, with room to spare.
const maxPixels, maxLanes = 1 << 14, 512

// spans returns what some lanes show in a row of pixels. Each span, or group of them within a pixel, is
// eight float64: lane, start, end, label, call, count, busy time, and 1 if the search leaves it out.
func spans(r *request) (any, error) {
	from, step, pixels := r.float("from", -maxTime, maxTime), r.float("step", 1e-3, maxTime), r.int("pixels", 0, maxPixels)
	first, search := r.int("lane", 0, len(r.lanes)), r.values.Get("search")
	end := min(first+r.int("lanes", 0, maxLanes), len(r.lanes))
	if r.err != nil {
		return nil, r.err
	}
	data := []byte{}
	for _, l := range r.lanes[first:end] {
		var hits *column[uint32]
		if search != "" {
			hits = r.stores[l.track.Trace].find(search)[l]
		}
		hit := 0
		l.sweep(from, step, pixels, func(first, end int) {
			shown, dimmed := l.typical(first, end), int64(0)
			// One match among a pixel's thousands of spans is what the user is looking for.
			if hits != nil {
				if hit = hits.search(hit, func(i int) bool { return int(*hits.at(i)) >= first }); hit < hits.len && int(*hits.at(hit)) < end {
					shown = int(*hits.at(hit))
				} else {
					dimmed = 1
				}
			}
			for _, field := range [...]int64{int64(l.index), l.at(first).start, l.end(end - 1), int64(l.at(shown).label), int64(l.at(shown).call),
				int64(end - first), l.busyBefore(end) - l.busyBefore(first), dimmed} {
				data = binary.LittleEndian.AppendUint64(data, math.Float64bits(float64(field)))
			}
		})
	}
	return data, nil
}

// find returns, for each lane, the positions of the spans that a search matches.
func (s *store) find(search string) map[*lane]*column[uint32] {
	found, _ := s.hits.get(search, func() (map[*lane]*column[uint32], error) {
		passes, found := filter{search: search, launches: true}.passes(s.labels), map[*lane]*column[uint32]{}
		for _, l := range s.lanes {
			hits := new(column[uint32])
			for i := range l.len {
				if passes[l.at(i).label] {
					hits.add(uint32(i))
				}
			}
			found[l] = hits
		}
		return found, nil
	})
	return found
}

// match names one of a search's matches, among those of all traces in turn.
type match struct {
	Total    int `json:"total"`
	Position int `json:"position"`
	Trace    int `json:"trace"`
	Call     int `json:"call"`
}

// nextMatch returns the match after or before a call, going round at the ends.
func nextMatch(r *request) (any, error) {
	current, call, direction := r.store(), r.int("call", -1, maxCalls), r.int("direction", -1, 1)
	if r.err != nil {
		return nil, r.err
	}
	var m match
	f := filter{search: r.values.Get("search"), launches: true}
	for _, s := range r.stores {
		chosen := s.choose(f)
		if s == current && direction > 0 {
			m.Position = m.Total + chosen.search(0, func(i int) bool { return int(*chosen.at(i)) > call })
		} else if s == current {
			m.Position = m.Total + chosen.search(0, func(i int) bool { return int(*chosen.at(i)) >= call }) - 1
		}
		m.Total += chosen.len
	}
	if m.Total == 0 {
		return m, nil
	}
	m.Position = (m.Position + m.Total) % m.Total
	for left := m.Position; ; m.Trace++ {
		chosen := r.stores[m.Trace].choose(f)
		if left < chosen.len {
			m.Call = int(*chosen.at(left))
			return m, nil
		}
		left -= chosen.len
	}
}

// neighbour returns the call of the span that comes a number of steps after the one at a time in a lane.
// That is the given call's, if it has one there. Steps past either end stop at it.
func neighbour(r *request) (any, error) {
	n, time, call, steps := r.int("lane", 0, len(r.lanes)-1), r.time("time"), r.int("call", -1, maxCalls), r.int("steps", -1, 1)
	if r.err != nil || r.lanes[n].len == 0 {
		return -1, r.err
	}
	l := r.lanes[n]
	i := l.reaching(time)
	if steps != 0 {
		i = l.position(time, uint32(call)) + steps
	}
	return l.at(max(0, min(i, l.len-1))).call, nil
}

// share is the part that alike spans have in a range of time.
type share struct {
	label
	Device  bool  `json:"device"`
	Count   int   `json:"count"`
	Inside  int64 `json:"inside"`  // leaves out what sticks out at either end
	Longest int64 `json:"longest"` // does not
}

// shares sums up the spans of all traces that touch a range of time.
func shares(r *request) (any, error) {
	from, to := r.time("from"), r.time("to")
	if r.err != nil {
		return nil, r.err
	}
	all, positions := []share{}, map[share]int{}
	for _, s := range r.stores {
		for _, device := range []bool{true, false} {
			for n, sum := range s.sums(device, from, to) {
				if sum.Count == 0 {
					continue
				}
				key := share{label: s.labels[n], Device: device}
				if key.kernel = nil; key.Kind != kernelKind {
					key.Kernel = ""
				}
				if _, known := positions[key]; !known {
					positions[key], all = len(all), append(all, key)
				}
				total := &all[positions[key]]
				total.Count, total.Inside, total.Longest = total.Count+sum.Count, total.Inside+sum.Inside, max(total.Longest, sum.Longest)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b share) int { return cmp.Compare(b.Inside, a.Inside) })
	return all, nil
}

// sums returns the figures of a share for each label.
func (s *store) sums(device bool, from, to int64) []share {
	sums := make([]share, len(s.labels))
	for _, l := range s.lanes {
		if l.track.Device != device {
			continue
		}
		for i := l.reaching(from + 1); i < l.len && l.at(i).start < to; i++ {
			start, duration, sum := l.at(i).start, l.duration(i), &sums[l.at(i).label]
			sum.Count, sum.Inside, sum.Longest = sum.Count+1, sum.Inside+min(start+duration, to)-max(start, from), max(sum.Longest, duration)
		}
	}
	return sums
}
