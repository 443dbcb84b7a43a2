package replay

import (
	"slices"

	"github.com/cltape/cltape/trace"
)

// precedents is what a trace's own data says about some gaps.
type precedents struct {
	firstSeen map[[window]byte]int64 // the record in which each window of the gaps' samples first occurs, or 0
	counts    map[uint64]bool        // for the gaps' numbers of written elements, whether the program sent or read that
}

// window is the size of the pieces in which data is recognised, and the least alignment that an allocator gives.
const window = 16

// windows returns the pieces of a sample that are not zero, at every alignment that a word can have.
func windows(sample []byte) (all [][window]byte) {
	for ; len(sample) >= window; sample = sample[4:] {
		if !isZero(sample[:window]) {
			all = append(all, [window]byte(sample))
		}
	}
	return all
}

func findPrecedents(file *trace.File, differences []difference) precedents {
	p := precedents{map[[window]byte]int64{}, map[uint64]bool{}}
	for _, d := range differences {
		for _, g := range d.Gaps {
			if g.isSuspect() {
				p.counts[g.Written] = false
				for _, w := range append(windows(g.Missing), windows(g.Beside)...) {
					p.firstSeen[w] = 0
				}
			}
		}
	}
	if len(p.counts) == 0 {
		return p
	}
	number := int64(0)
	for record := range file.Reader().All() {
		number++
		if m, ok := record.(*trace.Memory); ok && m.Role != trace.Element {
			p.search(file, m, number)
		}
	}
	return p
}

// search looks through a record. What cannot be read shows nothing, and the replay has reported the damage.
func (p *precedents) search(file *trace.File, m *trace.Memory, number int64) {
	const small = 256 // a counter, or a block of parameters
	isCount := m.Blob.Size() <= small
	_ = file.VisitBlob(m.Blob, func(data []byte) error {
		for w := range slices.Chunk(data, window) {
			if len(w) < window {
				break
			} else if first, wanted := p.firstSeen[[window]byte(w)]; wanted && first == 0 {
				p.firstSeen[[window]byte(w)] = number
			}
		}
		for at := 0; isCount && at+4 <= len(data); at += 4 {
			counts := []uint64{trace.Number(data[at : at+4])}
			if m.Role == trace.Output {
				counts = append(counts, counts[0]+1) // the last of the prefix sums that place the elements may be one short
			}
			for _, count := range counts {
				if _, wanted := p.counts[count]; wanted {
					p.counts[count] = true
				}
			}
		}
		return nil
	})
}

// hasSeen reports whether some of a sample was sent or read before a record.
func (p *precedents) hasSeen(sample []byte, before int64) bool {
	return slices.ContainsFunc(windows(sample), func(w [window]byte) bool { return p.firstSeen[w] > 0 && p.firstSeen[w] < before })
}

func (p *precedents) hasCount(count uint64) bool { return p.counts[count] }
