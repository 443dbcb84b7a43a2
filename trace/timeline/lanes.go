package timeline

// searchedLanes is how many lanes Place tries before it takes turns among the rest.
const searchedLanes = 64

// Lanes spreads spans over lanes so that those in one lane come in order and do not overlap.
// The zero value is ready.
type Lanes struct {
	ends []int64
	turn int
}

// Place returns the lane for a span, counting from 0.
func (l *Lanes) Place(start, end int64) int {
	for i, last := range l.ends[:min(len(l.ends), searchedLanes)] {
		if last <= start {
			l.ends[i] = end
			return i
		}
	}
	if rest := len(l.ends) - searchedLanes; rest > 0 {
		l.turn = (l.turn + 1) % rest
		if i := searchedLanes + l.turn; l.ends[i] <= start {
			l.ends[i] = end
			return i
		}
	}
	l.ends = append(l.ends, end)
	return len(l.ends) - 1
}
