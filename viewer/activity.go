package viewer

import (
	"cmp"
	"container/heap"
	"slices"
)

// activitySlices is into how many equal parts a run is cut: about one for each pixel.
const activitySlices = 1600

// activity is the nanoseconds that each kind of work filled in each slice of a run. A moment counts once,
// for the first of the kinds that was under way, so that the kinds and the idle rest add up to the run.
type activity struct {
	Kernel   []int64 `json:"kernel"`
	Transfer []int64 `json:"transfer"`
	Build    []int64 `json:"build"`
}

// cover measures the union of intervals that come in the order of their starts.
type cover struct {
	start, width int64 // of the first slice
	reach        int64
	slices       [activitySlices]int64
}

func (c *cover) add(start, end int64) {
	for start = max(start, c.reach); start < end; start = c.reach {
		slice := (start - c.start) / c.width
		if slice < 0 || slice >= activitySlices {
			return
		}
		c.reach = start + min(end-start, c.width-(start-c.start)%c.width)
		c.slices[slice] += c.reach - start
	}
}

// sliceWidth is the length of each slice. The last ones may lie past the end.
func (s *store) sliceWidth() int64 { return max(s.end-s.start, 0)/activitySlices + 1 }

func (s *store) activity() activity {
	// Each cover takes in the one before it.
	var covers [3]cover
	for i := range covers {
		covers[i] = cover{start: s.start, width: s.sliceWidth(), reach: s.start}
	}
	firstCover := make([]int, len(s.labels))
	for i, l := range s.labels {
		if firstCover[i] = slices.Index([]kind{kernelKind, transferKind, buildKind}, l.Kind); firstCover[i] < 0 {
			firstCover[i] = len(covers)
		}
	}
	next := s.workLanes()
	for heap.Init(&next); len(next) > 0; {
		c := &next[0]
		for i := firstCover[c.at(c.i).label]; i < len(covers); i++ {
			covers[i].add(c.start, c.end(c.i))
		}
		if c.i++; c.i == c.len {
			heap.Pop(&next)
		} else {
			c.start = c.at(c.i).start
			heap.Fix(&next, 0)
		}
	}
	for i := range activitySlices {
		covers[2].slices[i] -= covers[1].slices[i]
		covers[1].slices[i] -= covers[0].slices[i]
	}
	return activity{covers[0].slices[:], covers[1].slices[:], covers[2].slices[:]}
}

// workLanes returns the start of each device lane, and of one that has the builds of all threads.
func (s *store) workLanes() (all cursors) {
	builds := &lane{track: &track{Device: true}}
	for _, b := range slices.SortedFunc(slices.Values(s.builds), func(a, b build) int { return cmp.Compare(a.start, b.start) }) {
		builds.put(b.start, b.end, b.label, 0)
	}
	for _, l := range append(slices.Clip(s.lanes), builds) {
		if l.track.Device && l.len > 0 {
			all = append(all, cursor{l, 0, l.at(0).start})
		}
	}
	return all
}

type cursor struct {
	*lane
	i     int
	start int64
}

// cursors is a heap with the earliest on top.
type cursors []cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].start < h[j].start }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
