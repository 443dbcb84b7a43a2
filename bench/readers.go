package main

import (
	"fmt"
	"os"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
)

// readers times the commands that read a trace, on a recording of tiny launches.
func (b *bench) readers() {
	_, err := measure(b.record(traceFile, "")+b.scenario("launch", int64(2_500_000*b.scale)), true)
	check(err)
	b.timeReaders("readers")
}

// readShapes does the same on imaginary programs that stress the readers' tables.
func (b *bench) readShapes() {
	for _, s := range shapes {
		s.write(traceFile, int64(3_000_000*b.scale))
		b.timeReaders("shapes, " + s.name)
	}
}

func (b *bench) timeReaders(title string) {
	f, err := trace.Open(traceFile)
	check(err)
	defer f.Close()
	summary := f.Summary()
	fmt.Printf("%s: a trace of %s and %s\n", title, text.Plural(summary.Calls, "call"), text.Plural(summary.Commands, "command"))

	t := text.Table{Align: "lrrrr", Indent: "  "}
	t.Row("", "time", "million calls/s", "million events/s", "memory")
	for _, command := range []string{"info", "report", "check", "export --format pprof -o /dev/null", "dump", "dump --json",
		"export --format chrome -o /dev/null", "export --format perfetto -o /dev/null"} {
		var samples []sample
		for range b.runs {
			s, err := measure(text.ShellWords(b.cltape)+" "+command+" "+traceFile, true)
			check(err)
			samples = append(samples, s)
		}
		m := medians(samples)
		rate := func(n int64) string { return fmt.Sprintf("%.1f", float64(n)/m.wall.Seconds()/1e6) }
		t.Row(command, per(m.wall, 1), rate(summary.Calls), rate(summary.Calls+summary.Commands), kibibytes(m.largestKiB))
	}
	t.Print(os.Stdout)
}
