package text

import (
	"fmt"
	"io"
	"strings"

	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace/sources"
)

// Extracted prints what an extraction wrote.
func Extracted(w io.Writer, r *outcome.Extract) {
	fmt.Fprintf(w, "Wrote %s: %s, %s and %s in %s\n", Safe(r.Output), Safe(r.Title), Plural(int64(r.Programs), "program"),
		Bytes(r.InputBytes), Plural(int64(r.Memory), "memory object"))
	fmt.Fprintf(w, "The expected outputs are those of %s", deviceNames([]outcome.Device{r.Device}))
	if r.Verdict == outcome.Match {
		fmt.Fprint(w, ", and a second run gave them again")
	}
	fmt.Fprintln(w)
	printRemarks(w, r.Remarks)
}

func printRemarks(w io.Writer, remarks []string) {
	for _, remark := range remarks {
		fmt.Fprintf(w, "Note: %s\n", Safe(remark))
	}
}

// Sources prints the files that hold a trace's sources.
func Sources(w io.Writer, l *sources.Listing) {
	const kernelsShown = 4
	t := Table{Align: "lrl"}
	t.Row("File", "Size", "Holds")
	for _, s := range l.Sources {
		holds := strings.Join(s.Kernels[:min(len(s.Kernels), kernelsShown)], ", ")
		switch more := len(s.Kernels) - kernelsShown; {
		case s.Included != "":
			holds = "#include of " + s.Included
		case more > 0:
			holds += fmt.Sprintf(" and %d more", more)
		case holds == "":
			holds = "no kernel that is launched"
		}
		t.Row(s.File, Bytes(s.Size), holds)
	}
	t.Print(w)
	printRemarks(w, l.Remarks)
}

// Buffer prints what memory was written out.
func Buffer(w io.Writer, b *outcome.Buffer) {
	when := "after"
	if b.Before {
		when = "before"
	}
	fmt.Fprintf(w, "Wrote %s: %s %s %s, %s of %s (%s)\n", Safe(b.Output), b.Name, when, launchName(b.Launch, b.Kernel),
		joined(b.Shape, "x"), b.Type, Bytes(b.Size))
	printRemarks(w, b.Remarks)
}
