package replay

import (
	"bytes"

	"github.com/cltape/cltape/trace/compare"
)

// gap is new memory that a launch could write and seems not to have. A run on zeros finds only those that are
// Blank, since a zero may be a result. What they mean is decided in unwritten.go.
type gap struct {
	Launch int64
	Kernel string
	Size   uint64 // of the stretch of the check that the launch was the last to be given
	// Blank says that all of that is as it was filled, First that it begins the launch's array, and Data that
	// the recording has more than zeros there.
	Blank, First, Data bool

	compare.Gaps
	// Short says that the array is as long as the launch is wide, and yet has elements that were not written.
	Short bool
	Fit   fit // if they are Alike or Short
	// Lucky counts the recorded bytes that happen to equal the poison.
	Lucky uint64
}

// isSuspect reports whether the launch's own counts leave it open that results are missing.
func (g *gap) isSuspect() bool { return (g.Alike || g.Short) && g.Fit != exactFit }

// findGaps returns the gaps of a check.
func (e *engine) findGaps(k *check) (gaps []gap) {
	at := uint64(0)
	for history := k.history; len(history) > 0; {
		first, start, undefined := history[0], at, uint64(0)
		for ; len(history) > 0 && history[0].writer == first.writer; history = history[1:] {
			if at += history[0].size; !history[0].defined {
				undefined += history[0].size
			}
		}
		// A kernel may also carry another's gaps into memory that the host has written.
		expected, actual := k.expected[start:at], k.actual[start:at]
		if first.signature == nil || undefined == 0 && (!e.job.Poison || bytes.Equal(expected, actual)) {
			continue
		}
		g := gap{Launch: first.launch, Kernel: first.signature.name, Size: at - start, First: first.offset == first.base}
		if g.Blank = undefined == g.Size && isAll(actual, e.job.filling()); g.Blank {
			g.Data = !isZero(expected)
		} else if !e.job.Poison || bytes.IndexByte(actual, compare.Poison) < 0 {
			continue
		} else {
			value, element := e.sizesOf(first.writer)
			skip := min((first.base-first.offset)%value, g.Size)
			g.Gaps = compare.FindGaps(expected[skip:], actual[skip:], int(value), int(element))
			elements := g.Size / element
			if g.Short = g.First && g.Bytes > 0 && g.Written < elements && first.counts.spans(elements); g.Alike || g.Short {
				g.Fit = e.fit(first.writer, g.Written, g.Short)
			}
		}
		for i := 0; i < len(actual) && e.job.Poison; i++ {
			if actual[i] == compare.Poison && expected[i] == compare.Poison {
				g.Lucky++
			}
		}
		gaps = append(gaps, g)
	}
	return gaps
}

// sizesOf returns the size of the values that a writer stores, and of the elements that these make up.
func (e *engine) sizesOf(w writer) (value, element uint64) {
	layout := e.typeOf(w, true)
	if value = 4; len(layout) == 0 {
		return value, value
	} else if !layout.Mixed() {
		value = uint64(layout[0].Size())
	}
	if element = uint64(layout.Size()); w.element != nil {
		element *= uint64(max(w.element.lanes, 1))
	}
	return value, element
}
