package outcome

// Extract is the outcome of cutting launches out of a trace.
type Extract struct {
	Output   string  `json:"output"`
	Title    string  `json:"title"`
	Launches []int64 `json:"launches"` // their numbers in the recording, in their new order
	Device   Device  `json:"device"`   // that computed the expected outputs
	Programs int     `json:"programs"`
	Memory   int     `json:"memory_objects"`
	// InputBytes is the data that the launches are given, before compression.
	InputBytes uint64 `json:"input_bytes"`
	// Verdict is that of a replay of the result on the same device.
	Verdict Verdict  `json:"verdict"`
	Remarks []string `json:"remarks"`
}

// Buffer describes memory that was written out.
type Buffer struct {
	Output  string   `json:"output"`
	Name    string   `json:"buffer"`
	Launch  int64    `json:"launch"`
	Kernel  string   `json:"kernel"`
	Before  bool     `json:"before"`
	Size    uint64   `json:"bytes"`
	Type    string   `json:"type"` // a scalar type of OpenCL C
	Shape   []uint64 `json:"shape"`
	Remarks []string `json:"remarks"`
}
