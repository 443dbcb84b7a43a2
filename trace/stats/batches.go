package stats

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/trace/timeline"
)

// listBatched counts the runs of the kernels in command buffers.
func (c *collector) listBatched() {
	runs := map[string]int64{}
	for batch, enqueued := range c.batches {
		for name, recorded := range batch.Kernels {
			runs[name] += recorded * enqueued
		}
	}
	for name, n := range runs {
		c.report.Batched = append(c.report.Batched, BatchedKernel{timeline.Demangle(name), n})
	}
	slices.SortFunc(c.report.Batched, func(a, b BatchedKernel) int { return cmp.Or(cmp.Compare(b.Runs, a.Runs), cmp.Compare(a.Name, b.Name)) })
}
