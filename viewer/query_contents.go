package viewer

import (
	"errors"
	"math"

	"github.com/cltape/cltape/trace"
)

// maxGrid bounds the elements on a side of a picture.
const maxGrid = 1024

// contentGrid returns elements of a buffer's contents. It sees them, from the first on, as rows of a given
// width, and takes every step-th element of every step-th row.
func contentGrid(r *request) (any, error) {
	const most = 1 << 40
	s, call := r.launch()
	index, transfer, element := uint32(r.int("argument", 0, math.MaxUint32)), int64(r.int("transfer", 0, maxCalls)), uint64(r.int("element", 1, 8))
	first, step, rows := uint64(r.int("first", 0, most)), uint64(r.int("step", 1, most/maxGrid)), r.int("rows", 1, maxGrid)
	width := uint64(r.int("width", 1, int(step*maxGrid)))
	if r.err != nil {
		return nil, r.err
	}
	arguments, err := s.arguments(r.ctx, call)
	if err != nil {
		return nil, err
	}
	for _, a := range arguments {
		for _, c := range []*contents{a.Before, a.After} {
			if a.Index == index && c != nil && c.Call == transfer {
				return s.sample(c.blob, element, first, width, step, rows)
			}
		}
	}
	return nil, errors.New("the trace holds no such contents")
}

func (s *store) sample(blob trace.Blob, element, first, width, step uint64, rows int) ([]byte, error) {
	grid, elements := []byte{}, blob.Size()/element
	for ; rows > 0 && first < elements; rows-- {
		row := blob.Slice(first*element, min(width, elements-first)*element)
		// next is the position of the next byte that is wanted, counting from the start of a piece.
		var next uint64
		err := s.File.VisitBlob(row, func(piece []byte) error {
			for next < uint64(len(piece)) {
				grid = append(grid, piece[next])
				if next++; uint64(len(grid))%element == 0 {
					next += (step - 1) * element
				}
			}
			next -= uint64(len(piece))
			return nil
		})
		if err != nil || width > elements/step {
			return grid, err
		}
		first += step * width
	}
	return grid, nil
}
