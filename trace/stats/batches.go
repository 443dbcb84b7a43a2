package stats

import (
	"cmp"
	"slices"

	"github.com/cltape/cltape/trace/timeline"
)

// maxBatches is how many command buffers are kept apart before they are added up. Some programs make a new
// one for every step.
const maxBatches = 1024

// batches counts the runs of the kernels in command buffers.
type batches struct {
	enqueued map[*timeline.Batch]int64
	runs     map[string]int64 // of the buffers that have left enqueued
}

func newBatches() batches { return batches{map[*timeline.Batch]int64{}, map[string]int64{}} }

func (b *batches) add(batch *timeline.Batch) {
	if b.enqueued[batch]++; len(b.enqueued) == maxBatches {
		b.addUp()
	}
}

func (b *batches) addUp() {
	for batch, times := range b.enqueued {
		for name, recorded := range batch.Kernels {
			b.runs[name] += recorded * times
		}
	}
	clear(b.enqueued)
}

func (b *batches) list() []BatchedKernel {
	b.addUp()
	rows := []BatchedKernel{}
	for name, n := range b.runs {
		rows = append(rows, BatchedKernel{timeline.Demangle(name), n})
	}
	slices.SortFunc(rows, func(a, b BatchedKernel) int { return cmp.Or(cmp.Compare(b.Runs, a.Runs), cmp.Compare(a.Name, b.Name)) })
	return rows
}
