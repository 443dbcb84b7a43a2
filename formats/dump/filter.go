package dump

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Filter chooses calls. A call must pass each test that is set; the zero value passes all.
type Filter struct {
	Functions []string // shell patterns, in any letter case
	Kernels   []string // likewise, for the kernel that a call makes or is given
	Threads   []uint
	Range     string // of call numbers: N, N:M with both ends included, N: or :M
	Failed    bool
}

// selector is a Filter ready for use.
type selector struct {
	Filter
	first, last int64
	functions   map[*api.Func]bool
	kernels     map[string]bool
}

func newSelector(f Filter) (*selector, error) {
	s := &selector{Filter: f, functions: map[*api.Func]bool{}, kernels: map[string]bool{}}
	for _, pattern := range slices.Concat(f.Functions, f.Kernels) {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%q is not a valid pattern; use a name with *, ? or [a-z] in it", pattern)
		}
	}
	for _, pattern := range f.Functions {
		if !slices.ContainsFunc(api.Funcs, func(fn *api.Func) bool { return matches(fn.Name, pattern) }) {
			return nil, fmt.Errorf("no OpenCL function is named %q; give a whole name, or a pattern such as 'clEnqueue*'", pattern)
		}
	}
	from, to, isSpan := strings.Cut(f.Range, ":")
	if !isSpan {
		to = from
	}
	if s.first, s.last = bound(from, 0), bound(to, math.MaxInt64); s.first < 0 || s.last < s.first {
		return nil, fmt.Errorf("%q is not a range of calls; write N, N:M, N: or :M, with N no greater than M", f.Range)
	}
	return s, nil
}

// bound returns one end of a range, or a negative number if it is malformed.
func bound(text string, open int64) int64 {
	if text == "" {
		return open
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return -1
	}
	return n
}

func matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)) // newSelector checked the pattern
		return matched
	})
}

func cachedMatch[K comparable](cache map[K]bool, key K, name string, patterns []string) bool {
	matched, known := cache[key]
	if !known {
		matched = matches(name, patterns...)
		cache[key] = matched
	}
	return matched
}

// byContent reports whether more than its number decides if a call passes.
func (s *selector) byContent() bool {
	return len(s.Functions)+len(s.Kernels)+len(s.Threads) > 0 || s.Failed
}

func (s *selector) inRange(call int64) bool { return call >= s.first && call <= s.last }

func (s *selector) passes(c *trace.Call, objects *trace.Objects) bool {
	return s.inRange(c.Index) && (!s.Failed || !c.Succeeded()) &&
		(len(s.Threads) == 0 || slices.Contains(s.Threads, uint(c.Thread))) &&
		(len(s.Functions) == 0 || cachedMatch(s.functions, c.Func, c.Func.Name, s.Functions)) &&
		(len(s.Kernels) == 0 || s.passesKernel(c, objects))
}

func (s *selector) passesKernel(c *trace.Call, objects *trace.Objects) bool {
	id := c.At(c.Func.Kernel).Object()
	if c.Func.ID == api.ClCreateKernel {
		return matches(c.Arg("name").Text(), s.Kernels...)
	}
	name := objects.Get(id).Name()
	return id != 0 && cachedMatch(s.kernels, name, name, s.Kernels)
}
