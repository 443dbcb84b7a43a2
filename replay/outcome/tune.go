package outcome

// Tuning is the outcome of a search for a faster launch.
type Tuning struct {
	Launch int64    `json:"launch"`
	Kernel string   `json:"kernel"`
	Global []uint64 `json:"global_size"`
	Device Device   `json:"device"`
	// Recorded is the launch as the program made it. Ranked holds the right candidates, the fastest first.
	Recorded *Candidate  `json:"recorded"`
	Ranked   []Candidate `json:"ranked"`
	Rejected []Candidate `json:"rejected"`
	// Best is the first of Ranked if that is clearly faster than Recorded, and else nil. Its figures come from
	// timing the two again, by turns.
	Best        *Candidate `json:"best"`
	Interrupted bool       `json:"interrupted"`
	Remarks     []string   `json:"remarks"`
}

// Fault says why a candidate was rejected.
type Fault string

// The faults.
const (
	WrongOutputs Fault = "wrong"
	Refused      Fault = "refused" // by the driver
	NoBuild      Fault = "does not build"
	Fatal        Fault = "fatal" // it crashed or hung the driver
)

// Candidate is one way to make a launch.
type Candidate struct {
	Local   []uint64 `json:"local_size"` // nil for the driver's choice
	Options string   `json:"options"`    // appended to the recorded ones
	// LocalBytes holds the sizes of the arguments in local memory, if they had to grow with the work-group.
	LocalBytes []uint64 `json:"local_bytes,omitempty"`

	Fault  Fault  `json:"fault,omitempty"`
	Reason string `json:"reason,omitempty"`

	Runs   int   `json:"runs"`
	Median int64 `json:"median_ns"`
	// Half of the runs took between these.
	Low     int64   `json:"lower_quartile_ns"`
	High    int64   `json:"upper_quartile_ns"`
	Spread  float64 `json:"spread"`  // their distance, as a share of the median
	Speedup float64 `json:"speedup"` // over the recorded launch, by medians
}
