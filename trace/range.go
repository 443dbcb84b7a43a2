package trace

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// ParseRange reads the numbers of calls or launches as users give them: N, or N:M with both included.
// Either end may be left out, so the empty text means all.
func ParseRange(text string) (first, last int64, ok bool) {
	from, to, isRange := strings.Cut(text, ":")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseInt(cmp.Or(from, "0"), 10, 64)
	last, lastErr := strconv.ParseInt(cmp.Or(to, strconv.FormatInt(math.MaxInt64, 10)), 10, 64)
	return first, last, firstErr == nil && lastErr == nil && first >= 0 && last >= first
}
