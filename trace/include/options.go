package include

import "strings"

// option is a build option that bears on what is included.
type option struct {
	flag       string
	value      string // as a shell would read it
	written    string // with its quotes and backslashes
	start, end int    // of flag and value together
}

var flags = []string{"-I", "-D", "-include", "-imacros", "-isystem", "-iquote", "-idirafter"}

// parseOptions takes a flag's value from the same word or the next.
func parseOptions(options string) (found []option) {
	for at := 0; at < len(options); {
		start, end, word := nextWord(options, at)
		at = end
		for _, flag := range flags {
			value, ok := strings.CutPrefix(word, flag)
			if !ok {
				continue
			}
			written := strings.TrimPrefix(options[start:end], flag)
			if value == "" {
				var from int
				from, at, value = nextWord(options, end)
				written = options[from:at]
			}
			found = append(found, option{flag, value, written, start, at})
		}
	}
	return found
}

func nextWord(s string, from int) (start, end int, unquoted string) {
	const blanks = " \t\r\n"
	start = len(s) - len(strings.TrimLeft(s[from:], blanks))
	var word []byte
	var quote byte
	for end = start; end < len(s) && (quote != 0 || strings.IndexByte(blanks, s[end]) < 0); end++ {
		switch c := s[end]; {
		case c == '\\' && end+1 < len(s):
			end++
			word = append(word, s[end])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && c == '"', quote == 0 && c == '\'' && (end == start || s[end-1] == '=' || end == start+len("-I")):
			quote = c // elsewhere an apostrophe is more likely part of a folder's name
		default:
			word = append(word, c)
		}
	}
	return start, end, string(word)
}
