package timeline

import (
	"errors"
	"time"

	"github.com/cltape/cltape/trace"
)

// Filter selects calls, and with each the command that it enqueued. The zero value selects all.
type Filter struct {
	// If there are any Kernels, only launches of those are selected.
	Kernels Patterns
	// Only calls that begin from From and before To are selected. A To of 0 is the end.
	From, To time.Duration
}

// Check returns an error if the filter could select nothing of any trace.
func (f *Filter) Check() error {
	if f.From < 0 || f.To != 0 && f.To <= f.From {
		return errors.New("the range of time is empty; --from cannot be negative, and --to must be after it")
	}
	return f.Kernels.Check()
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
	return len(f.Kernels) == 0 || c.Launch >= 0 && t.selectsKernel(t.Objects.Get(c.ObjectAt(c.Func.Kernel)).Name())
}
