package replay

import (
	"bytes"
	"slices"
	"time"

	"github.com/cltape/cltape/trace/compare"
)

// clearStale zeroes those of the inputs that the launch only overwrites. An earlier launch has often left the
// same results there, or nearly, and a kernel that skipped its work would then pass. They are found by trial:
// the launch must give the same outputs without them.
func (x *cutter) clearStale(s *solo, inputs, outputs []content, took time.Duration) error {
	// Zeros where a kernel expects an index can make it loop for ever.
	usual := x.e.watch.limit.Swap(int64(2*time.Second + 10*took))
	defer x.e.watch.limit.Store(usual)
	tried := false
	for i, in := range inputs {
		if !in.writable || x.saved[in.storage].reached.At(in.offset).Value || isZero(in.data) {
			continue
		}
		tried = true
		trial := slices.Clone(inputs)
		trial[i].data = make([]byte, len(in.data))
		got, err := s.runOn(trial)
		if err != nil {
			return err
		}
		if trial[i].data = withoutOverwritten(in.data, outputs[i].data, got[i].data); trial[i].data == nil {
			continue
		} else if !isZero(trial[i].data) {
			if got, err = s.runOn(trial); err != nil {
				return err
			}
		}
		if sameContents(got, outputs) {
			inputs[i] = trial[i]
			x.remark("what launch %d overwrites in %s is cleared before it, so that a kernel which skips work fails", s.number, in.storage)
		}
	}
	marked, err := x.markZeroed(s, inputs, outputs)
	if err != nil || !tried && !marked {
		return err
	}
	return rewrite(outputs)
}

// markZeroed puts poison where a launch only stores zeros over zeros, since skipping that would pass too.
// It reports whether it ran the launch.
func (x *cutter) markZeroed(s *solo, inputs, outputs []content) (tried bool, err error) {
	for i, in := range inputs {
		if !in.writable || x.saved[in.storage].reached.At(in.offset).Value || !isZero(in.data) || !isZero(outputs[i].data) {
			continue
		}
		tried = true
		trial := slices.Clone(inputs)
		trial[i].data = bytes.Repeat([]byte{compare.Poison}, len(in.data))
		got, err := s.runOn(trial)
		if err != nil {
			return true, err
		}
		if sameContents(got, outputs) {
			inputs[i] = trial[i]
			x.remark("launch %d sets all of %s to zero, so it starts with other bytes and a kernel which skips work fails", s.number, in.storage)
		}
	}
	return tried, nil
}

func sameContents(a, b []content) bool {
	return slices.EqualFunc(a, b, func(a, b content) bool { return bytes.Equal(a.data, b.data) })
}

// withoutOverwritten returns an input with zeros where a launch wrote its usual output over zeros too. It
// returns nil if that changes nothing, or if the output depends on the input.
func withoutOverwritten(input, output, fromZeros []byte) []byte {
	cleared := bytes.Clone(input)
	for at, b := range fromZeros {
		if unwritten := b == 0 && input[at] == output[at]; b != output[at] && !unwritten {
			return nil
		} else if b != 0 {
			cleared[at] = 0
		}
	}
	if bytes.Equal(cleared, input) {
		return nil
	}
	return cleared
}

// runOn runs the launch on inputs and returns its outputs.
func (s *solo) runOn(inputs []content) ([]content, error) {
	if err := rewrite(inputs); err != nil {
		return nil, err
	}
	if _, err := s.run(s.local); err != nil {
		return nil, err
	}
	return reread(inputs)
}
