package dump

import (
	"fmt"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
)

// Filter chooses calls. A call must pass each test that is set; the zero value passes all.
type Filter struct {
	Functions timeline.Patterns
	Kernels   timeline.Patterns // for the kernel that a call makes or is given
	Threads   []uint
	Range     string // of call numbers: N, N:M with both ends included, N: or :M
	Failed    bool
}

// selector is a Filter ready for use.
type selector struct {
	Filter
	first, last      int64
	function, kernel func(name string) bool
}

func newSelector(f Filter) (*selector, error) {
	s := &selector{Filter: f, function: f.Functions.Matcher(), kernel: f.Kernels.Matcher()}
	if err := slices.Concat(f.Functions, f.Kernels).Check(); err != nil {
		return nil, err
	}
	for _, pattern := range f.Functions {
		matches := timeline.Patterns{pattern}.Matcher()
		if !slices.ContainsFunc(api.Funcs, func(fn *api.Func) bool { return matches(fn.Name) }) {
			return nil, fmt.Errorf("no OpenCL function is named %q; give a whole name, or a pattern such as 'clEnqueue*'", pattern)
		}
	}
	var ok bool
	if s.first, s.last, ok = trace.ParseRange(f.Range); !ok {
		return nil, fmt.Errorf("%q is not a range of calls; write N, N:M, N: or :M, with N no greater than M", f.Range)
	}
	return s, nil
}

// byContent reports whether more than its number decides if a call passes.
func (s *selector) byContent() bool {
	return len(s.Functions)+len(s.Kernels)+len(s.Threads) > 0 || s.Failed
}

func (s *selector) inRange(call int64) bool { return call >= s.first && call <= s.last }

func (s *selector) passes(c *trace.Call, objects *trace.Objects) bool {
	return s.inRange(c.Index) && (!s.Failed || !c.Succeeded()) &&
		(len(s.Threads) == 0 || slices.Contains(s.Threads, uint(c.Thread))) &&
		(len(s.Functions) == 0 || s.function(c.Func.Name)) &&
		(len(s.Kernels) == 0 || s.passesKernel(c, objects))
}

func (s *selector) passesKernel(c *trace.Call, objects *trace.Objects) bool {
	id := c.At(c.Func.Kernel).Object()
	if c.Func.ID == api.ClCreateKernel {
		return s.kernel(c.Arg("name").Text())
	}
	return id != 0 && s.kernel(objects.Get(id).Name())
}
