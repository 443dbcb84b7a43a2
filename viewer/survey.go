package viewer

import (
	"context"
	"errors"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Arguments and contents may be set at any time before a launch, and read back at any time after it, so
// finding them takes a pass through the trace. One pass therefore serves all the launches among surveyCalls
// calls, and stepping from a launch to the next is mostly instant.
const surveyCalls = 1 << 12

// maxSurveyed is after how many arguments a survey takes no more launches.
const maxSurveyed = 1 << 16

// checkEvery is after how many records a pass looks whether its answer is still wanted.
const checkEvery = 1 << 12

// survey finds the arguments of the launches in a range of calls.
type survey struct {
	*history
	first, end int64
	left       int64                // calls in the range that have not returned
	arguments  map[int64][]argument // by call
	unread     map[*storage][]*argument
	reads      map[int64]transfer // of unread memory, until their bytes come
	kept       int                // arguments
	noData     bool
}

// surveyedAt returns a copy of a launch's arguments.
func (s *store) surveyedAt(ctx context.Context, call int) ([]argument, error) {
	// The second start is for a launch that the usual survey had no room for.
	for _, first := range []int{call - call%surveyCalls, call} {
		surveyed, err := s.surveyed.get(first, func() (map[int64][]argument, error) { return s.surveyFrom(ctx, first) })
		if arguments, found := surveyed[int64(call)]; found || err != nil {
			return slices.Clone(arguments), err
		}
	}
	return nil, errors.New("the trace holds no arguments of that call")
}

// surveyFrom returns the arguments of the launches from a call on, by call.
func (s *store) surveyFrom(ctx context.Context, first int) (map[int64][]argument, error) {
	end := min(first+surveyCalls, s.calls.len)
	v := &survey{history: newHistory(), first: int64(first), end: int64(end), left: int64(end - first), noData: s.File.Header.NoData,
		arguments: map[int64][]argument{}, unread: map[*storage][]*argument{}, reads: map[int64]transfer{}}
	reader := s.File.Reader()
	for n := 0; v.left > 0 || len(v.unread) > 0; n++ {
		if n%checkEvery == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		record := reader.Next()
		if record == nil {
			break
		}
		v.add(record)
	}
	// Only now is an upload final that a user event held back.
	for _, arguments := range v.arguments {
		for i, a := range arguments {
			if a.upload != nil {
				arguments[i].Before = a.upload.within(a.region, a.writesBefore-a.upload.writes)
			}
		}
	}
	return v.arguments, nil
}

func (v *survey) add(record trace.Record) {
	switch r := record.(type) {
	case *trace.Call:
		if r.Index >= v.first && r.Index < v.end && r.Phase != trace.Entered {
			if v.left--; r.Launch >= 0 && v.kept < maxSurveyed {
				v.addLaunch(r)
				return
			}
		}
		if kind := r.Func.Command; r.Succeeded() && (kind == api.Read || kind == api.Map) {
			v.expect(v.transferOf(r, "mem", "ptr"))
		} else if r.Succeeded() && kind == api.Copy && r.Func.Blocking >= 0 {
			v.expect(v.transferOf(r, "src", "src_ptr"))
		}
	case *trace.Memory:
		if t, expected := v.reads[r.Call]; expected && r.Role == trace.Output {
			delete(v.reads, r.Call)
			t.fill(r)
			v.readBack(&t)
		}
	}
	v.history.add(record)
}

func (v *survey) addLaunch(c *trace.Call) {
	values := v.kernels.Get(c.ObjectAt(c.Func.Kernel)).Args
	arguments := make([]argument, len(values))
	for i := range values {
		arguments[i] = v.describe(&values[i])
	}
	v.history.add(c)
	for i := range arguments {
		if a := &arguments[i]; a.Memory && !v.noData {
			a.call, a.writesAfter = c.Index, a.region.writes
			v.unread[a.region.storage] = append(v.unread[a.region.storage], a)
		}
	}
	v.arguments[c.Index], v.kept = arguments, v.kept+len(arguments)
}

func (v *survey) expect(t transfer) {
	if v.unread[t.storage] != nil {
		t.writes = t.storage.writes
		v.reads[t.call] = t
	}
}

// readBack gives a read to the arguments that were waiting for one of its memory.
func (v *survey) readBack(t *transfer) {
	v.unread[t.storage] = slices.DeleteFunc(v.unread[t.storage], func(a *argument) bool {
		if t.call < a.call || !t.overlaps(a.region) {
			return false
		}
		a.After = t.within(a.region, t.writes-a.writesAfter)
		return true
	})
	if len(v.unread[t.storage]) == 0 {
		delete(v.unread, t.storage)
	}
}
