package signature

import (
	"bytes"
	"slices"
	"strings"
	"text/scanner"
)

// source is the tokens of a source, less its attributes. Each preprocessor directive is the one token "#".
type source struct {
	tokens  []string
	lines   []int32
	closers []int32         // for an opening bracket, the position of its partner
	inMacro map[string]bool // the words in directives
	defined map[string]bool // the names of macros
	macros  bool            // it may have macros with parameters
}

func scan(code []byte) *source {
	s := &source{inMacro: map[string]bool{}, defined: map[string]bool{}}
	var lexer scanner.Scanner
	lexer.Init(bytes.NewReader(code))
	lexer.Error = func(*scanner.Scanner, string) {} // Go's literals are near enough to C's
	lexer.Mode &^= scanner.ScanRawStrings
	lexer.Whitespace &^= 1 << '\n'
	var open []int
	directive, previous := false, ""
	for token := lexer.Scan(); token != scanner.EOF; token = lexer.Scan() {
		text := lexer.TokenText()
		switch {
		case strings.HasSuffix(text, "\n"): // a lone apostrophe takes the rest of its line with it
			directive = directive && previous == `\`
		case directive:
			s.inMacro[text], s.defined[text] = true, s.defined[text] || previous == "define"
			s.macros = s.macros || text == "include" || token == scanner.Ident && previous == "define" && lexer.Peek() == '('
		case strings.ContainsRune(")]}", token) && len(open) > 0:
			s.close(open[len(open)-1], text, lexer.Line)
			open = open[:len(open)-1]
		default:
			if directive = token == '#'; strings.ContainsRune("([{", token) {
				open = append(open, len(s.tokens))
			}
			s.add(text, lexer.Line)
		}
		previous = text
	}
	return s
}

func (s *source) add(token string, line int) {
	s.tokens, s.lines, s.closers = append(s.tokens, token), append(s.lines, int32(line)), append(s.closers, 0)
}

// close adds the partner of the bracket at opener, or drops the attribute that it ends.
func (s *source) close(opener int, token string, line int) {
	if word := opener - 1; s.at(word) == "__attribute__" {
		s.tokens, s.lines, s.closers = s.tokens[:word], s.lines[:word], s.closers[:word]
		return
	}
	s.closers[opener] = int32(len(s.tokens))
	s.add(token, line)
}

func (s *source) at(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i]
}

// past returns the position after the token at i, and after its partner if it has one.
func (s *source) past(i int) int {
	if i < len(s.closers) {
		i = max(i, int(s.closers[i]))
	}
	return i + 1
}

func (s *source) functions() map[string]Function {
	all := map[string]Function{}
	for i := 0; i < len(s.tokens); i = s.past(i) {
		body := s.past(i + 2)
		if s.at(i) != "void" || s.at(i+2) != "(" || s.at(body) != "{" {
			continue
		}
		name, f := s.at(i+1), Function{int(s.lines[i+1]), s.params(i+3, body)}
		// Conditional compilation may offer several definitions.
		if first, again := all[name]; again {
			f = Function{first.Line, agreed(first.Params, f.Params)}
		}
		all[name] = f
	}
	return all
}

// agreed returns what is true of two definitions' parameters, whichever is compiled.
func agreed(a, b []Param) (params []Param) {
	if len(a) != len(b) {
		return nil
	}
	same := func(x, y string) string {
		if x != y {
			return ""
		}
		return x
	}
	for i, p := range a {
		if p.Effect != b[i].Effect {
			p.Effect = MayWrite
		}
		params = append(params, Param{same(p.Name, b[i].Name), same(p.Type, b[i].Type), same(p.Element, b[i].Element), p.Effect})
	}
	return params
}

// params reads the function whose parameters begin at first and whose body's brace is at body.
func (s *source) params(first, body int) (params []Param) {
	// Braces in the branches of an #if need not balance, and then the body's end is not known.
	hasEnd := s.closers[body] != 0
	undecided := map[string]int{}
	for first < body-1 {
		end := first
		for end < body-1 && s.at(end) != "," {
			end++
		}
		words := s.tokens[first:end]
		if len(words) < 2 || slices.ContainsFunc(words, func(word string) bool { return strings.Contains("#(<", word) }) {
			return nil // a macro may stand for any number of parameters, and a template has commas of its own
		}
		p := Param{Element: s.element(words)}
		if name := words[len(words)-1]; name != "]" && name != "*" {
			p.Name, p.Type = name, strings.Join(words[:len(words)-1], " ")
		}
		var decided bool
		if p.Effect, decided = declared(words); !decided && hasEnd && p.Name != "" && !s.inMacro[p.Name] {
			p.Effect, undecided[p.Name] = Reads, len(params)
		}
		params, first = append(params, p), end+1
	}
	for i := body; i < s.past(body); i++ {
		if param, ok := undecided[s.tokens[i]]; ok && s.at(i-1) != "." {
			params[param].Effect = max(params[param].Effect, s.use(i))
		}
	}
	return params
}

// element returns the type that a parameter's declaration points to, if that is one plain word.
func (s *source) element(words []string) string {
	star := slices.Index(words, "*")
	if star < 0 || slices.Contains(words[star+1:], "*") {
		return ""
	}
	names := slices.DeleteFunc(slices.Clone(words[:star]), func(word string) bool {
		return slices.Contains([]string{"global", "volatile", "const"}, strings.TrimPrefix(word, "__"))
	})
	if len(names) != 1 || s.defined[names[0]] {
		return ""
	}
	return names[0]
}

// declared returns what a parameter's declaration alone says.
func declared(words []string) (e Effect, decided bool) {
	for _, word := range words {
		switch strings.TrimPrefix(word, "__") {
		case "const", "constant", "read_only":
			return Reads, true
		case "write_only":
			return Writes, true
		case "read_write":
			return MayWrite, true
		case "*":
			return MayWrite, false
		}
	}
	return MayWrite, false
}

// use returns the effect of one mention of a pointer.
func (s *source) use(at int) Effect {
	before, end := at-1, at+1
	if s.at(before) == "*" && s.at(end) != "[" {
		before--
	} else if s.at(end) != "[" && s.at(end)+s.at(end+1) != "->" {
		if s.at(before) == "(" && strings.HasPrefix(s.at(before-1), "read_image") || s.at(before) == "," && s.at(before-2) == "(" && strings.HasPrefix(s.at(before-3), "vload") {
			return Reads
		}
		return MayWrite
	}
	for {
		if s.at(end) == "[" {
			end = s.past(end)
		} else if s.at(end) == "." {
			end += 2
		} else if s.at(end)+s.at(end+1) == "->" {
			end += 3
		} else {
			break
		}
	}
	operator, prefix := s.at(end)+s.at(end+1)+s.at(end+2), s.at(before-1)+s.at(before)
	switch {
	case assigns(operator) || prefix == "++" || prefix == "--":
		return Writes
	case s.at(before) == "&" && prefix != "&&",
		s.macros && strings.Contains("(,", s.at(before)) && strings.Contains(",)", s.at(end)):
		return MayWrite
	}
	return Reads
}

// assigns reports whether text begins with an operator that changes its left operand.
func assigns(text string) bool {
	operators := []string{"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"}
	return !strings.HasPrefix(text, "==") && slices.ContainsFunc(operators, func(op string) bool { return strings.HasPrefix(text, op) })
}
