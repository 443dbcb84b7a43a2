package trace

import (
	"fmt"
	"slices"
)

// A timed event costs NVIDIA's driver 9 to 13 µs, which a long kernel hides and a short one does not. On a CPU
// device it costs next to nothing.
const (
	eventCost    = 9_000  // nanoseconds
	shortKernel  = 50_000 // nanoseconds; the sampler times every longer one
	manyLaunches = 1000
	notableShare = 0.1 // of the run
)

// judgeOverhead remarks on a run that timing probably slowed much, and that sampling would slow less.
func (z *summarizer) judgeOverhead() {
	var short int64
	for _, k := range z.kernels {
		if k.Timed > 0 && k.Total/k.Timed < shortKernel {
			short += k.Timed
		}
	}
	short = min(short, z.imposedEvents)
	onCPU := slices.ContainsFunc(z.Queues, func(q QueueSummary) bool {
		return slices.ContainsFunc(z.Devices, func(d DeviceSummary) bool { return d.ID == q.Device && d.Type == "cpu" })
	})
	if share := float64(short*eventCost) / float64(z.Duration); short >= manyLaunches && share >= notableShare && !onCPU {
		z.note(Faithful, fmt.Sprintf("timing %d short launches may have taken up to %.0f%% of the run, as GPU drivers charge up to "+
			"about 10 µs for each; record with --timing sampled to time only some of them", short, 100*min(share, 1)))
	}
}
