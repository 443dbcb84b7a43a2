package snapshot

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Selection names launches as a user does. With only a kernel, it is that kernel's first launch. With both,
// it is the kernel's launches within the range.
type Selection struct {
	Launches string // N or N:M, both included; either end may be left out
	Kernel   string
}

// Selected is a launch of a recording.
type Selected struct {
	Number   int64
	Kernel   string
	Duration int64 // as recorded; 0 if it was not timed
}

// MaxLaunches bounds a snapshot, which is held in memory.
const MaxLaunches = 100_000

func (s Selection) bounds() (first, last int64, err error) {
	if s == (Selection{}) {
		return 0, 0, errors.New("choose a launch with --launch or --kernel; cltape report lists the kernels")
	}
	first, last, ok := trace.ParseRange(s.Launches)
	if !ok {
		return 0, 0, fmt.Errorf("%q names no launches; give a number from 0, or N:M with N up to M", s.Launches)
	}
	return first, last, nil
}

// Find returns the selected launches of a trace, in order, or says why there is none.
func (s Selection) Find(file *trace.File) ([]Selected, error) {
	first, last, err := s.bounds()
	if err != nil {
		return nil, err
	}
	var (
		objects trace.Objects
		found   []Selected
		count   int64
		kernels = map[string]bool{}
		untimed = map[int64]int{} // positions in found, by call
	)
	enough := func() bool { return count > last || s.Launches == "" && len(found) > 0 }
	r := file.Reader()
	for record := r.Next(); record != nil && (!enough() || len(untimed) > 0); record = r.Next() {
		objects.Add(record)
		if t, ok := record.(*trace.Timing); ok {
			if i, ok := untimed[t.Call]; ok && t.Valid() {
				found[i].Duration = t.Duration()
			}
			delete(untimed, t.Call)
		}
		c, ok := record.(*trace.Call)
		if !ok || c.Func.Command != api.Launch || c.Launch < 0 || enough() {
			continue
		}
		name := objects.Get(c.At(c.Func.Kernel).Object()).Name()
		if count, kernels[name] = c.Launch+1, true; c.Launch < first || s.Kernel != "" && name != s.Kernel {
			continue
		}
		if c.Timed {
			untimed[c.Index] = len(found)
		}
		if found = append(found, Selected{Number: c.Launch, Kernel: name}); len(found) > MaxLaunches {
			return nil, fmt.Errorf("at most %d launches can be taken at once; give a shorter range", MaxLaunches)
		}
	}
	switch {
	case count == 0:
		err = fmt.Errorf("%s has no kernel launches, other than any inside command buffers, which cannot be chosen", file.Path)
	case count <= first || count <= last && last != math.MaxInt64:
		err = fmt.Errorf("launch %s is out of range: those of %s are numbered 0 to %d", s.Launches, file.Path, count-1)
	case found == nil && kernels[s.Kernel] || found == nil && enough():
		err = fmt.Errorf("kernel %q is not launched within %s; cltape dump --kernel shows where it is", s.Kernel, s.Launches)
	case found == nil:
		err = fmt.Errorf("%s launches no kernel %q; it has %s", file.Path, s.Kernel, someOf(kernels))
	default:
		return found, nil
	}
	return nil, errors.Join(err, r.Err())
}

func someOf(names map[string]bool) string {
	const shown = 20
	list := slices.Sorted(maps.Keys(names))
	if len(list) > shown {
		list = append(list[:shown], "and others, which cltape report lists")
	}
	return strings.Join(list, ", ")
}
