package trace

// quickToCheck is the size up to which the checksums of a trace take no time that a user would notice.
const quickToCheck = 64 << 20

// Description is what can be told of a trace at once.
type Description struct {
	Header
	*Summary
	Size    int64 `json:"file_bytes"`
	Checked bool  `json:"checksums_verified"` // else only the last block says that it is complete
}

// Describe returns the header and the summary. It looks for damage if the file is small, or if told to verify.
func (f *File) Describe(verify bool) *Description {
	checked, summarize := verify || f.Size <= quickToCheck, f.Summary
	if verify || checked && !f.Intact() {
		summarize = f.Verify
	}
	return &Description{f.Header, summarize(), f.Size, checked}
}
