package intercept

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// Options are a recording's settings. They reach the recorder through the program's environment, so a
// bare preload and `cltape record` cannot differ.
type Options struct {
	Output                string
	Timing                string
	TimingFrom, TimingFor time.Duration
	NoData                bool
	Stacks                bool
	Portable              bool
	// Origin goes into the trace's header. It is for cltape's own use, and has no visible flag.
	Origin string
}

// timingModes is in the order of the protocol's TIMING_ values.
var timingModes = []string{"all", "sampled", "off"}

// Flags declares the settings. Each flag has a variable: CLTAPE_NO_DATA for --no-data.
func (o *Options) Flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("record", pflag.ContinueOnError)
	f.StringVarP(&o.Output, "output", "o", "", "trace `file`; %p is the process id, %h the host, %r the rank (default PROGRAM.cltape, made unique)")
	f.StringVar(&o.Timing, "timing", "all", "which commands to time on the device: `all`, sampled or off")
	f.DurationVar(&o.TimingFrom, "timing-from", 0, "begin timing commands this long after the first OpenCL call")
	f.DurationVar(&o.TimingFor, "timing-for", 0, "stop timing commands after this long")
	f.BoolVar(&o.NoData, "no-data", false, "record calls and times but no memory contents; the trace cannot be replayed")
	f.BoolVar(&o.Stacks, "stacks", false, "record the host call stack of each enqueue, build, wait and creation")
	f.BoolVar(&o.Portable, "portable", false, "make a program that caches binaries build from source, so that the trace replays on any driver")
	f.StringVar(&o.Origin, "origin", "", "")
	f.Lookup("origin").Hidden = true
	return f
}

func variable(f *pflag.Flag) string {
	return "CLTAPE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
}

// ApplyEnv gives each flag that was not set its variable's value, and checks the result.
func (o *Options) ApplyEnv(flags *pflag.FlagSet, getenv func(string) string) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		if value := getenv(variable(f)); value != "" && !f.Changed && f.Value.Set(value) != nil {
			err = fmt.Errorf("%s=%s is not a valid %s", variable(f), strconv.Quote(value), f.Value.Type())
		}
	})
	if err != nil {
		return err
	}
	if o.Timing = strings.ToLower(o.Timing); !slices.Contains(timingModes, o.Timing) {
		return fmt.Errorf("timing %q is unknown; use all, sampled or off", o.Timing)
	}
	if o.TimingFrom < 0 || o.TimingFor < 0 {
		return fmt.Errorf("--timing-from and --timing-for cannot be negative")
	}
	return nil
}

// environ returns the variables that carry the settings.
func (o Options) environ() (env []string) {
	var bound Options
	flags := bound.Flags()
	bound = o
	flags.VisitAll(func(f *pflag.Flag) { env = append(env, variable(f)+"="+f.Value.String()) })
	if o.Portable {
		// The shim would get their source too, but PyOpenCL would then fill its cache with entries that are
		// never used again, and OpenCV would delete those of the real driver version.
		env = append(env, "PYOPENCL_NO_CACHE=1", "OPENCV_OPENCL_CACHE_ENABLE=0")
	}
	return env
}

// timingAt returns the protocol's timing mode for a moment of the run.
func (o Options) timingAt(elapsed time.Duration) uint32 {
	if elapsed < o.TimingFrom || o.TimingFor > 0 && elapsed >= o.TimingFrom+o.TimingFor {
		return timingOff
	}
	return uint32(slices.Index(timingModes, o.Timing))
}

// timingLasts returns for how long after a moment timingAt stays the same.
func (o Options) timingLasts(elapsed time.Duration) time.Duration {
	for _, change := range []time.Duration{o.TimingFrom, o.TimingFrom + o.TimingFor} {
		if elapsed < change {
			return change - elapsed
		}
	}
	return math.MaxInt64
}
