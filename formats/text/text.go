// Package text prints traces and their analyses for a terminal.
//
// Whatever comes from a trace goes through Safe or Table, because a kernel's name or a path may hold
// escape sequences.
package text

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe returns s on one line, with escapes for what a terminal would act on.
func Safe(s string) string { return escape(s, "") }

// SafeLines is Safe for text whose lines and tabs are to stay, such as a build log.
func SafeLines(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

func escape(s, keep string) string {
	unsafe := func(r rune) bool {
		return r == utf8.RuneError || !unicode.IsGraphic(r) && !strings.ContainsRune(keep, r)
	}
	if !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unsafe(r) {
			out.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		} else {
			out.WriteRune(r)
		}
		s = s[size:]
	}
	return out.String()
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./+,:=@%-]+$`)

// ShellWords returns the line that a shell splits into the given words.
func ShellWords(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Duration returns nanoseconds in a fitting unit, to three digits.
func Duration(ns int64) string { return scaled(float64(ns), 1000, "ns", "µs", "ms", "s") }

// Bytes returns a size in a fitting unit, to three digits.
func Bytes(size uint64) string { return scaled(float64(size), 1024, "B", "KiB", "MiB", "GiB", "TiB") }

func scaled(v, step float64, units ...string) string {
	unit := 0
	for ; math.Abs(v) >= 999.5 && unit < len(units)-1; unit++ {
		v /= step
	}
	decimals := 0
	if size := math.Abs(v); unit > 0 && size < 9.995 {
		decimals = 2
	} else if unit > 0 && size < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64) + " " + units[unit]
}

// Count returns n with commas between thousands.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Plural returns a count and its noun, as in "1 call" and "2 launches".
func Plural(n int64, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"), strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Table is rows of text in aligned columns.
type Table struct {
	// Align has an 'l' or an 'r' for each column.
	Align  string
	Indent string
	rows   [][]string
}

// Row adds a row, such as the heading.
func (t *Table) Row(cells ...string) {
	row := make([]string, len(t.Align))
	for i, cell := range cells {
		row[i] = Safe(cell)
	}
	t.rows = append(t.rows, row)
}

// Print writes the table.
func (t *Table) Print(w io.Writer) {
	widths := make([]int, len(t.Align))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range t.rows {
		line := t.Indent
		for i, cell := range row {
			if pad := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)); t.Align[i] == 'r' {
				line += pad + cell + "  "
			} else {
				line += cell + pad + "  "
			}
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}
