package timeline

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cltape/cltape/trace"
	"github.com/ianlancetaylor/demangle"
)

// Filter selects calls, and with each the command that it enqueued. The zero value selects all.
type Filter struct {
	// Kernels holds names or shell patterns, in any letter case, mangled or not. If there are any, only
	// launches of those kernels are selected.
	Kernels []string
	// Only calls that begin from From and before To are selected. A To of 0 is the end.
	From, To time.Duration

	matched map[string]bool
}

// Check returns an error if the filter could select nothing of any trace.
func (f *Filter) Check() error {
	for _, pattern := range f.Kernels {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a valid pattern; use a name with *, ? or [a-z] in it", pattern)
		}
	}
	if f.From < 0 || f.To != 0 && f.To <= f.From {
		return errors.New("the range of time is empty; --from cannot be negative, and --to must be after it")
	}
	return nil
}

// All reports whether the filter selects everything.
func (f *Filter) All() bool { return len(f.Kernels) == 0 && f.From == 0 && f.To == 0 }

// Selects reports whether the timeline's filter selects a call of the walk under way.
func (t *Timeline) Selects(c *trace.Call) bool { return t.Filter.All() || t.selects(c) }

func (t *Timeline) selects(c *trace.Call) bool {
	f := &t.Filter
	if c.Start < int64(f.From) || f.To != 0 && c.Start >= int64(f.To) {
		return false
	}
	return len(f.Kernels) == 0 || c.Launch >= 0 && f.selectsKernel(t.Objects.Get(c.ObjectAt(c.Func.Kernel)).Name())
}

func (f *Filter) selectsKernel(name string) bool {
	matched, known := f.matched[name]
	if known {
		return matched
	}
	for _, spelling := range []string{name, Demangle(name), Demangle(name, demangle.NoParams, demangle.NoTemplateParams)} {
		matched = matched || slices.ContainsFunc(f.Kernels, func(pattern string) bool {
			ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(spelling)) // see Check
			return ok || pattern == spelling
		})
	}
	if f.matched == nil {
		f.matched = map[string]bool{}
	}
	f.matched[name] = matched
	return matched
}
