package text

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/cltape/cltape/trace/stats"
)

// Report prints statistics as tables. The longer ones show their top rows, or all if top is 0.
func Report(w io.Writer, r *stats.Report, top int) {
	p := &reportPrinter{w: w, Report: r, top: top}
	p.heading()
	p.kernels()
	p.batched()
	p.transfers("Transfers", r.Transfers)
	p.transfers("Other commands", r.Commands)
	p.calls()
	p.builds()
	p.activity()
	p.resources()
	p.ranks()
	p.clocks()
	p.notes()
}

type reportPrinter struct {
	w io.Writer
	*stats.Report
	top                int
	estimated, rounded bool // a figure of that kind has been printed
}

// column is one column of a table of Ts. One whose cells are all empty is left out.
type column[T any] struct {
	title string
	align byte
	cell  func(*T) string
}

func section[T any](p *reportPrinter, title string, rows []T, top int, columns ...column[T]) {
	if len(rows) == 0 {
		return
	}
	hidden := 0
	if top > 0 && len(rows) > top {
		rows, hidden = rows[:top], len(rows)-top
	}
	t, cells := Table{Indent: "  "}, make([][]string, 1+len(rows))
	for _, c := range columns {
		texts := []string{c.title}
		for i := range rows {
			texts = append(texts, c.cell(&rows[i]))
		}
		if slices.Max(texts[1:]) != "" {
			t.Align += string(c.align)
			for i, text := range texts {
				cells[i] = append(cells[i], text)
			}
		}
	}
	for _, row := range cells {
		t.Row(row...)
	}
	fmt.Fprintf(p.w, "\n%s\n", title)
	if t.Print(p.w); hidden > 0 {
		fmt.Fprintf(p.w, "  and %s more; --top 0 shows all\n", Count(int64(hidden)))
	}
}

func percent(fraction float64) string { return strconv.FormatFloat(100*fraction, 'f', 1, 64) + "%" }

// when returns text if the condition holds, and otherwise nothing.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// estimate marks a figure that comes from a sample.
func (p *reportPrinter) estimate(estimated bool, figure string) string {
	p.estimated = p.estimated || estimated
	return when(estimated, "~") + figure
}

// process returns a process's name if there are others to tell it from.
func (p *reportPrinter) process(name string) string { return when(len(p.Processes) > 1, name) }

func (p *reportPrinter) heading() {
	first := &p.Processes[0]
	name, memory := first.File+" ("+first.Name+")", "device memory peaked at "
	if len(p.Processes) > 1 {
		name, memory = Plural(int64(len(p.Processes)), "trace"), "one process's device memory peaked at "
	}
	var calls, launches, end int64
	var peak uint64
	for _, r := range p.Processes {
		calls, launches, end, peak = calls+r.Calls, launches+r.Launches, max(end, r.Start+r.Duration), max(peak, r.PeakMemory)
	}
	fmt.Fprintf(p.w, "%s: %s and %s in %s; %s\n", Safe(name), Plural(launches, "launch"), Plural(calls, "call"), Duration(end), memory+Bytes(peak))
}

// timeColumns returns the columns for a row's times, which it has if any of its items was timed.
func timeColumns[T any](p *reportPrinter, of func(*T) (times *stats.Times, timed int64)) []column[T] {
	figure := func(title string, value func(*stats.Times) int64) column[T] {
		return column[T]{title, 'r', func(row *T) string {
			t, timed := of(row)
			p.rounded = p.rounded || t.Rounded
			return when(timed > 0, p.estimate(t.Estimated, Duration(value(t))))
		}}
	}
	return []column[T]{
		figure("Total", func(t *stats.Times) int64 { return t.Total }),
		{"Error", 'r', func(row *T) string {
			t, _ := of(row)
			return when(t.Estimated && t.Total > 0, "±"+percent(float64(t.Error)/float64(t.Total)))
		}},
		figure("Min", func(t *stats.Times) int64 { return t.Min }),
		figure("Median", func(t *stats.Times) int64 { return t.Median }),
		figure("P99", func(t *stats.Times) int64 { return t.P99 }),
		figure("Max", func(t *stats.Times) int64 { return t.Max }),
	}
}

// nameColumns come last, because a C++ name can be wider than the terminal.
func nameColumns[T any](title string, of func(*T) (string, *stats.Split)) []column[T] {
	part := func(title string, text func(*stats.Split) string) column[T] {
		return column[T]{title, 'l', func(row *T) string { _, split := of(row); return text(split) }}
	}
	return []column[T]{
		part("Process", func(s *stats.Split) string { return s.Process }),
		part("Device", func(s *stats.Split) string { return s.Device }),
		part("Queue", func(s *stats.Split) string { return when(s.Queue != 0, fmt.Sprint(s.Queue)) }),
		part("Global", func(s *stats.Split) string { return s.Global }),
		part("Caller", func(s *stats.Split) string { return s.Caller }),
		{title, 'l', func(row *T) string { name, _ := of(row); return name }},
	}
}

func kernelName(k *stats.Kernel) (string, *stats.Split) { return k.Name, &k.Split }

func (p *reportPrinter) kernels() {
	type k = stats.Kernel
	partial := slices.ContainsFunc(p.Kernels, func(r k) bool { return r.Timed < r.Launches })
	// One estimated total makes every share an estimate.
	sampled := slices.ContainsFunc(p.Kernels, func(r k) bool { return r.Estimated })
	section(p, "Kernels", p.Kernels, p.top, slices.Concat(
		[]column[k]{
			{"Launches", 'r', func(r *k) string { return Count(r.Launches) }},
			{"Timed", 'r', func(r *k) string { return when(partial, Count(r.Timed)) }},
			{"Share", 'r', func(r *k) string { return when(r.Timed > 0, p.estimate(sampled, percent(r.Share))) }},
		},
		timeColumns(p, func(r *k) (*stats.Times, int64) { return &r.Times, r.Timed }),
		[]column[k]{{"Local", 'l', func(r *k) string { return when(r.Global != "", r.Local) }}},
		nameColumns("Kernel", kernelName))...)
}

func (p *reportPrinter) batched() {
	type k = stats.BatchedKernel
	section(p, "Kernels in command buffers, which are timed as a whole under Other commands", p.Batched, p.top, []column[k]{
		{"Runs", 'r', func(r *k) string { return Count(r.Runs) }},
		{"Kernel", 'l', func(r *k) string { return r.Name }},
	}...)
}

func (p *reportPrinter) resources() {
	type k = stats.Kernel
	section(p, "Kernel resources", p.Kernels, p.top, append([]column[k]{
		{"Work-group", 'r', func(r *k) string { return r.Local }},
		{"Limit", 'r', func(r *k) string { return when(r.MaxWorkGroup > 0, Count(int64(r.MaxWorkGroup))) }},
		{"Local memory", 'r', func(r *k) string { return when(r.MaxWorkGroup > 0, Bytes(r.LocalMemory)) }},
		{"Private memory", 'r', func(r *k) string { return when(r.MaxWorkGroup > 0, Bytes(r.PrivateMemory)) }},
	}, nameColumns("Kernel", kernelName)...)...)
}

func (p *reportPrinter) transfers(title string, rows []stats.Transfer) {
	type t = stats.Transfer
	partial := slices.ContainsFunc(rows, func(r t) bool { return r.Timed < r.Count })
	section(p, title, rows, p.top, slices.Concat(
		[]column[t]{
			{"Count", 'r', func(r *t) string { return Count(r.Count) }},
			{"Timed", 'r', func(r *t) string { return when(partial, Count(r.Timed)) }},
			{"Bytes", 'r', func(r *t) string { return when(r.Bytes > 0, Bytes(r.Bytes)) }},
			{"Bandwidth", 'r', func(r *t) string {
				return when(r.Bandwidth > 0, p.estimate(r.Estimated, Bytes(uint64(r.Bandwidth))+"/s"))
			}},
		},
		timeColumns(p, func(r *t) (*stats.Times, int64) { return &r.Times, r.Timed }),
		nameColumns("Function", func(r *t) (string, *stats.Split) { return r.Name, &r.Split }))...)
}

func (p *reportPrinter) calls() {
	type c = stats.Call
	section(p, "Calls on the host", p.Calls, p.top, slices.Concat(
		[]column[c]{
			{"Count", 'r', func(r *c) string { return Count(r.Count) }},
			{"Failed", 'r', func(r *c) string { return when(r.Failed > 0, Count(r.Failed)) }},
			{"Share", 'r', func(r *c) string { return percent(r.Share) }},
		},
		timeColumns(p, func(r *c) (*stats.Times, int64) { return &r.Times, r.Count }),
		[]column[c]{{"Function", 'l', func(r *c) string { return r.Name }}})...)
}

func (p *reportPrinter) builds() {
	type b = stats.Build
	const widest = 60
	section(p, "Builds", p.Builds, p.top, []column[b]{
		{"Time", 'r', func(r *b) string { return Duration(r.Total) }},
		{"Process", 'l', func(r *b) string { return p.process(r.Process) }},
		{"Call", 'r', func(r *b) string { return fmt.Sprint(r.Call) }},
		{"Program", 'r', func(r *b) string { return fmt.Sprint(r.Program) }},
		{"Function", 'l', func(r *b) string { return r.Function }},
		{"Failure", 'l', func(r *b) string { return when(r.Status != "CL_SUCCESS", r.Status) }},
		{"Options", 'l', func(r *b) string {
			return fmt.Sprintf("%.*s", widest, r.Options) + when(len([]rune(r.Options)) > widest, "...")
		}},
	}...)
}

func (p *reportPrinter) notes() {
	notes := slices.Clone(p.Notes)
	if p.estimated {
		notes = append(notes, "~ marks a figure from that sample; the true total is within Error of it 19 times in 20")
	}
	if p.rounded {
		notes = append(notes, fmt.Sprintf("the median and P99 of rows with very many distinct times are within %.2g%%", 100*stats.QuantileError))
	}
	if len(notes) > 0 {
		fmt.Fprintln(p.w, "\nNotes")
	}
	for _, note := range notes {
		fmt.Fprintf(p.w, "  - %s\n", Safe(note))
	}
}
