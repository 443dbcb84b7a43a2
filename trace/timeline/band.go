package timeline

import (
	"cmp"
	"math"
	"slices"
)

// maxDrift is twice what NTP may slew a clock by, and far more than a quartz is off.
const maxDrift = 1e-3

// line gives the offset of the host's clock from a device's as a function of the device's.
type line struct{ offset, slope float64 }

func (l line) host(device int64) int64 {
	if l.slope == 0 {
		return device + int64(l.offset)
	}
	return device + int64(math.Round(l.offset+l.slope*float64(device)))
}

type point struct{ x, y float64 }

// band is the room for a line that must pass above some points and below others. The upper points are
// stored negated, so that one piece of code serves both sides.
type band struct{ low, high []point }

func (b *band) add(x, low, high float64) {
	if !math.IsInf(low, 0) {
		b.low = push(b.low, point{x, low})
	}
	if !math.IsInf(high, 0) {
		b.high = push(b.high, point{x, -high})
	}
}

// join returns the room that bands have in common. It keeps only the points that a line could touch.
func join(bands ...band) (all band) {
	for _, b := range bands {
		all.low, all.high = append(all.low, b.low...), append(all.high, b.high...)
	}
	return band{upperHull(all.low), upperHull(all.high)}
}

// maxHull bounds the work per command. Real bounds are noisy, and have hulls of a dozen points.
const maxHull = 256

// push appends a point, after dropping the last ones that lie under the chord to it. Points that are pushed
// in order leave the upper side of their convex hull, and those in any order leave at least that.
func push(hull []point, p point) []point {
	for n := len(hull); n >= 2; n-- {
		a, b := hull[n-2], hull[n-1]
		if a.x > b.x || b.x > p.x || (b.x-a.x)*(p.y-a.y) < (b.y-a.y)*(p.x-a.x) || a.x == p.x && b.y > p.y {
			break
		}
		hull = hull[:n-1]
	}
	return append(hull, p)
}

// upperHull reduces points, in place, to the upper side of their convex hull.
func upperHull(points []point) []point {
	slices.SortFunc(points, func(a, b point) int { return cmp.Or(cmp.Compare(a.x, b.x), cmp.Compare(b.y, a.y)) })
	hull := points[:0]
	for _, p := range slices.CompactFunc(points, func(a, b point) bool { return a.x == b.x }) {
		hull = push(hull[:min(len(hull), maxHull)], p)
	}
	return hull
}

// at returns the least and the greatest offset of a line with the given slope.
func (b band) at(slope float64) (low, high float64) {
	low, high = math.Inf(-1), math.Inf(1)
	for _, p := range b.low {
		low = max(low, p.y-slope*p.x)
	}
	for _, p := range b.high {
		high = min(high, -p.y-slope*p.x)
	}
	return low, high
}

func (b band) width(slope float64) float64 {
	low, high := b.at(slope)
	return high - low
}

// slope returns 0 if a level line fits, and otherwise the slope that leaves the most room. The width is
// concave in the slope, so a ternary search finds it.
func (b band) slope() float64 {
	if b.width(0) >= 0 {
		return 0
	}
	low, high := -maxDrift, maxDrift
	for high-low > 1e-14 {
		third := (high - low) / 3
		if b.width(low+third) < b.width(high-third) {
			low += third
		} else {
			high -= third
		}
	}
	return low
}

// admits reports whether some line misses the bounds by no more than slack in all.
func (b band) admits(slack float64) bool { return b.width(0) >= -slack || b.width(b.slope()) >= -slack }
