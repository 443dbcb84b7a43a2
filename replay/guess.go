package replay

import (
	"bytes"

	"github.com/cltape/cltape/trace/compare"
)

func (g *guess) addUnexplained(value []byte) {
	if g.unexplained == nil {
		g.unexplained = new(compare.Profile)
	}
	g.unexplained.Add(value)
}

// resemblesResults reports whether the guessed bytes of an allocation look like what this run's commands changed in it.
func (a *allocation) resemblesResults(ours []byte) bool {
	var results compare.Profile
	unit := uint64(a.writers.At(a.guess.offset).Value.element.storeSize())
	for _, m := range a.changes {
		start := m.Address - a.address
		for at := start; at+unit <= start+m.Shape.Size(); at += unit {
			if value := ours[at:][:unit]; !bytes.Equal(value, a.view[at:][:unit]) {
				results.Add(value)
			}
		}
	}
	return a.guess.unexplained.Resembles(&results, int(unit))
}

// reportGuess reports the bytes of an allocation that were taken for the host's.
func (e *engine) reportGuess(a *allocation) {
	g := &a.guess
	if g.bytes == 0 {
		return
	}
	w := a.writers.At(g.offset).Value
	var result compare.Result
	result.Add(compare.Array{Type: compare.Type{compare.UInt}, Offset: g.offset, Base: g.offset, Expected: g.expected[:], Actual: g.actual[:]}, compare.Tolerance{})
	result.Bytes, result.Differing, result.Compared = g.bytes, (g.bytes+3)/4, a.size/4
	d := e.differenceIn(a.storage, w, &result)
	d.Guessed, d.Key.Guessed, d.Overwrote, d.Alike = true, true, g.overwrote, g.alike
	e.addDifference(d)
}
