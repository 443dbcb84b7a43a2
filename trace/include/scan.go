package include

import (
	"bytes"
	"cmp"
	"iter"
	"regexp"
	"slices"
	"sort"
	"strings"
)

const byteOrderMark = "\xef\xbb\xbf"

// text is a source as the preprocessor sees it, and the changes to be made in the original.
type text struct {
	original []byte
	plain    string   // with lines joined, comments blanked and only \n ending lines
	splices  []splice // ascending
	edits    []edit
}

// splice says that from an offset in the plain text on, the original is so many bytes ahead.
type splice struct{ at, ahead int }

// edit replaces a range of the plain text.
type edit struct {
	start, end int
	with       string
}

func newText(original []byte) text {
	t := text{original: original}
	plain := make([]byte, 0, len(original))
	for rest := original; ; {
		line, after, found := bytes.Cut(rest, []byte{'\\'})
		if plain = append(plain, line...); !found {
			break
		}
		if end := bytes.TrimLeft(after, " \t"); len(end) > 0 && (end[0] == '\n' || end[0] == '\r') {
			rest = bytes.TrimPrefix(bytes.TrimPrefix(end, []byte{'\r'}), []byte{'\n'})
			t.splices = append(t.splices, splice{len(plain), len(original) - len(rest) - len(plain)})
		} else {
			plain, rest = append(plain, '\\'), after
		}
	}
	if bytes.HasPrefix(plain, []byte(byteOrderMark)) {
		blank(plain[:len(byteOrderMark)])
	}
	blankComments(plain)
	t.plain = string(plain)
	return t
}

func blank(b []byte) {
	for i := range b {
		b[i] = ' '
	}
}

func blankComments(b []byte) {
	for i := 0; i < len(b); i++ {
		switch rest := b[i:]; b[i] {
		case '\r':
			b[i] = '\n'
		case 0, '\t', '\f', '\v':
			b[i] = ' '
		case '"', '\'':
			i += literalLength(rest) - 1
		case '/':
			length := 0
			if bytes.HasPrefix(rest, []byte("//")) {
				length = bytes.IndexAny(rest, "\r\n")
			} else if bytes.HasPrefix(rest, []byte("/*")) {
				if length = bytes.Index(rest[2:], []byte("*/")); length >= 0 {
					length += len("/**/")
				}
			}
			if length < 0 {
				length = len(rest)
			}
			blank(rest[:length])
		}
	}
}

// literalLength measures the literal that s begins with. The end of the line ends it too, since a block
// that is switched off may hold a lone apostrophe.
func literalLength[T string | []byte](s T) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case s[0]:
			return i + 1
		case '\n', '\r':
			return i
		case '\\':
			i++
		}
	}
	return len(s)
}

// directive is a line that begins with #.
type directive struct {
	name, operand     string
	nameAt, operandAt int
}

func (t *text) directives() iter.Seq[directive] {
	return func(yield func(directive) bool) {
		end := 0
		for line := range strings.Lines(t.plain) {
			end += len(line)
			rest, found := strings.CutPrefix(strings.TrimLeft(line, " "), "#")
			if !found {
				continue
			}
			rest = strings.TrimLeft(rest, " ")
			name := rest[:wordLength(rest)]
			operand := strings.TrimLeft(rest[len(name):], " ")
			if !yield(directive{name, strings.TrimRight(operand, " \n"), end - len(rest), end - len(operand)}) {
				return
			}
		}
	}
}

// wordLength measures the identifier or number that s begins with.
func wordLength(s string) int {
	for i := range len(s) {
		if c := s[i]; c != '_' && c != '$' && c < 0x80 && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') {
			return i
		}
	}
	return len(s)
}

// hasInclude matches a test for a file in a condition. Its group is the operand.
var hasInclude = regexp.MustCompile(`__has_include *\( *("[^"]*"|<[^>]*>|\w+(?: *\([^()]*\))?) *\)`)

// Outline returns the part of a source that Find needs, for a caller that has to keep it until the build.
func Outline(source []byte) []byte {
	var outline []byte
	t := newText(source)
	for d := range t.directives() {
		outline = append(outline, "#"+d.name+" "+d.operand+"\n"...)
	}
	return outline
}

func (t *text) originalOffset(at int) int {
	if n := sort.Search(len(t.splices), func(i int) bool { return t.splices[i].at > at }); n > 0 {
		return at + t.splices[n-1].ahead
	}
	return at
}

// edited returns the original with the edits made. Lines keep their numbers.
func (t *text) edited() []byte {
	if len(t.edits) == 0 {
		return t.original
	}
	slices.SortFunc(t.edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out []byte
	done := 0
	for _, e := range slices.Compact(t.edits) {
		start, end := t.originalOffset(e.start), t.originalOffset(e.end)
		if start < done {
			continue
		}
		out = append(append(out, t.original[done:start]...), e.with...)
		out = append(out, strings.Repeat("\\\n", bytes.Count(t.original[start:end], []byte{'\n'}))...)
		done = end
	}
	return append(out, t.original[done:]...)
}
