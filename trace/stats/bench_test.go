package stats_test

import (
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/stats"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
)

func BenchmarkCollect(b *testing.B) {
	tracetest.Benchmark(b, func(f *trace.File) { stats.Collect(timeline.Align(f), stats.Options{}) })
}
