package trace

import (
	"runtime/debug"
	"time"
)

// Header describes the recorded process and how it was recorded.
type Header struct {
	Release string    `json:"release"` // of the cltape that wrote it
	Command []string  `json:"command"`
	Dir     string    `json:"dir"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Rank    string    `json:"rank,omitempty"` // under MPI or Slurm
	Run     string    `json:"run,omitempty"`  // shared by the processes of one recording
	Start   time.Time `json:"start"`          // the moment from which host times count
	// Env holds the variables that select an OpenCL runtime, and no others.
	Env map[string]string `json:"env,omitempty"`

	Timing string `json:"timing"` // all, sampled or off
	// Commands were timed only from this long after Start, and if TimingFor is not 0, only for that long.
	TimingFrom time.Duration `json:"timing_from_ns,omitempty"`
	TimingFor  time.Duration `json:"timing_for_ns,omitempty"`
	NoData     bool          `json:"no_data,omitempty"`
	Stacks     bool          `json:"stacks,omitempty"`
	Portable   bool          `json:"portable,omitempty"`
	// Origin says what made the trace if not a program's own run, such as "replay of a.cltape".
	Origin string `json:"origin,omitempty"`
}

// The origins of the traces that a replay makes begin with these.
const (
	ReplayOrigin     = "replay of "
	CheckpointOrigin = "replay with checkpoints of "
)

// storedHeader is the content of the header block.
type storedHeader struct {
	Header
	Signatures []string `json:"signatures"`
}

// release is set by the linker in packages.
var release string

// Release returns the version of this build of cltape.
func Release() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
