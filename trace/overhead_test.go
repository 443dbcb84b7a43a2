package trace_test

import (
	"strings"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/tracetest"
)

func TestRemarkOnTheCostOfTiming(t *testing.T) {
	for name, c := range map[string]struct {
		timing         string
		deviceType     uint64
		duration, idle int64
		ownEvents      bool
		want           bool
	}{
		"short launches":     {deviceType: api.CL_DEVICE_TYPE_GPU, duration: 14_000, want: true},
		"on a CPU":           {deviceType: api.CL_DEVICE_TYPE_CPU, duration: 14_000},
		"long launches":      {deviceType: api.CL_DEVICE_TYPE_GPU, duration: 60_000},
		"in a long run":      {deviceType: api.CL_DEVICE_TYPE_GPU, duration: 14_000, idle: 10e9},
		"the program's own":  {deviceType: api.CL_DEVICE_TYPE_GPU, duration: 14_000, ownEvents: true},
		"already as sampled": {deviceType: api.CL_DEVICE_TYPE_GPU, duration: 14_000, timing: "sampled"},
	} {
		b := tracetest.New(trace.Header{Timing: c.timing})
		b.Device = b.NewDevice("device", c.deviceType)
		queue, kernel := b.Queue(0), b.Kernel("k")
		for range 2000 {
			args := tracetest.Args{}
			if c.ownEvents {
				args["event"] = b.NewObject()
			}
			b.Run(queue, kernel, c.duration, args)
		}
		b.Now += c.idle
		if remarks := strings.Join(b.File(t).Summary().Remarks, "\n"); strings.Contains(remarks, "--timing sampled") != c.want {
			t.Errorf("%s: remarks are %q", name, remarks)
		}
	}
}
