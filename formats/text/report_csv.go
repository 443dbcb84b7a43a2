package text

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace/stats"
)

var csvHeading = strings.Fields(`kind name process device queue global_size caller count timed
	total_ns min_ns median_ns p99_ns max_ns mean_ns estimated total_error_ns
	bytes bytes_per_second local_size max_work_group_size local_memory_bytes private_memory_bytes`)

// ReportCSV prints a report's kernels, other commands and calls as one table.
func ReportCSV(w io.Writer, r *stats.Report) error {
	rows := [][]string{csvHeading}
	add := func(kind, name string, s stats.Split, count, timed int64, t stats.Times, rest ...any) {
		cells := []any{kind, inert(name), inert(s.Process), inert(s.Device), when(s.Queue != 0, fmt.Sprint(s.Queue)), s.Global, inert(s.Caller), count, timed}
		for _, figure := range []any{t.Total, t.Min, t.Median, t.P99, t.Max, t.Mean, t.Estimated, t.Error} {
			cells = append(cells, when(timed > 0, fmt.Sprint(figure)))
		}
		row := make([]string, len(csvHeading))
		for i, cell := range append(cells, rest...) {
			row[i] = fmt.Sprint(cell)
		}
		rows = append(rows, row)
	}
	for _, k := range r.Kernels {
		add("kernel", k.Name, k.Split, k.Launches, k.Timed, k.Times, "", "", k.Local, k.MaxWorkGroup, k.LocalMemory, k.PrivateMemory)
	}
	for _, k := range r.Batched {
		add("command_buffer_kernel", k.Name, stats.Split{}, k.Runs, 0, stats.Times{})
	}
	for _, t := range slices.Concat(r.Transfers, r.Commands) {
		add(t.Kind, t.Name, t.Split, t.Count, t.Timed, t.Times, t.Bytes, when(t.Bandwidth > 0, fmt.Sprintf("%.0f", t.Bandwidth)))
	}
	for _, c := range r.Calls {
		add("call", c.Name, stats.Split{}, c.Count, c.Count, c.Times)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// inert keeps text from being taken for a formula by a spreadsheet, or acted on by a terminal.
func inert(text string) string {
	text = Safe(text)
	return when(strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0, "'") + text
}
