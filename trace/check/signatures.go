package check

import (
	"bytes"
	"slices"
	"strings"
	"text/scanner"

	"github.com/cltape/cltape/trace"
)

// Drivers describe a kernel's parameters only on request, and few programs declare all their inputs const.
// So the effects come from the source. This is no compiler: whatever it cannot read plainly "may write".

// These bound the bytes of one source, and of all, that are read.
const maxSource, maxSources = 4 << 20, 256 << 20

type signatures struct {
	kernels map[trace.Object][]effect
	last    [8]struct {
		kernel  *trace.Info
		effects []effect
	}
	sources map[uint64]map[string][]effect // by the hash of the code, then by function
	read    uint64
}

func newSignatures() signatures {
	return signatures{kernels: map[trace.Object][]effect{}, sources: map[uint64]map[string][]effect{}}
}

func (s *signatures) forget(kernel trace.Object) { delete(s.kernels, kernel) }

// effectsOf returns what a kernel does through each parameter, or nil if that is not known.
func (k *checker) effectsOf(kernel *trace.Info) []effect {
	if kernel == nil || kernel.Parent == nil {
		return nil
	}
	s := &k.signatures
	slot := &s.last[kernel.ID%trace.Object(len(s.last))]
	if slot.kernel != kernel {
		effects, known := s.kernels[kernel.ID]
		if p := k.programs.Get(kernel.Parent.ID); !known && p != nil {
			for i := 0; i < len(p.Units) && effects == nil; i++ {
				effects = s.functionsOf(k.file, p.Units[i])[kernel.Name()]
			}
			s.kernels[kernel.ID] = effects
		}
		slot.kernel, slot.effects = kernel, effects
	}
	return slot.effects
}

func (s *signatures) functionsOf(file *trace.File, unit *trace.Unit) map[string][]effect {
	hash, size := mixBlob(0, unit.Code), unit.Code.Size()
	functions, known := s.sources[hash]
	if !known && !unit.IL && size <= maxSource && s.read+size <= maxSources {
		// A source that cannot be read leaves the effects unknown, which is safe.
		if code, err := file.LoadBlob(unit.Code); err == nil {
			functions = scan(code).functions()
		}
		s.sources[hash], s.read = functions, s.read+size
	}
	return functions
}

// source is the tokens of a source. Each preprocessor directive is the one token "#".
type source struct {
	tokens  []string
	closers []int32         // for an opening bracket, the position of its partner
	inMacro map[string]bool // the words in directives
	macros  bool            // it may have macros with parameters
}

func scan(code []byte) *source {
	s := &source{inMacro: map[string]bool{}}
	var lexer scanner.Scanner
	lexer.Init(bytes.NewReader(code))
	lexer.Error = func(*scanner.Scanner, string) {} // Go's literals are near enough to C's
	lexer.Whitespace &^= 1 << '\n'
	var open []int
	directive, previous := false, ""
	for token := lexer.Scan(); token != scanner.EOF; token = lexer.Scan() {
		text := lexer.TokenText()
		switch {
		case token == '\n':
			directive = directive && previous == `\`
		case directive:
			s.inMacro[text] = true
			s.macros = s.macros || text == "include" || token == scanner.Ident && previous == "define" && lexer.Peek() == '('
		default:
			directive = token == '#'
			if strings.ContainsRune("([{", token) {
				open = append(open, len(s.tokens))
			} else if strings.ContainsRune(")]}", token) && len(open) > 0 {
				s.closers[open[len(open)-1]], open = int32(len(s.tokens)), open[:len(open)-1]
			}
			s.tokens, s.closers = append(s.tokens, text), append(s.closers, 0)
		}
		previous = text
	}
	return s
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

// functions returns the effects of each function that returns void, as kernels do.
func (s *source) functions() map[string][]effect {
	all := map[string][]effect{}
	for i := 0; i < len(s.tokens); i = s.past(i) {
		body := s.past(i + 2)
		if s.at(i) != "void" || s.at(i+2) != "(" || s.at(body) != "{" || s.past(body) == body+1 {
			continue
		}
		name, effects := s.at(i+1), s.effects(i+3, body)
		// Conditional compilation may offer several definitions.
		if other, again := all[name]; again && !slices.Equal(other, effects) {
			effects = nil
		}
		all[name] = effects
	}
	return all
}

// effects reads the function whose parameters begin at first and whose body's brace is at body.
func (s *source) effects(first, body int) (effects []effect) {
	undecided := map[string]int{}
	for first < body-1 {
		end := first
		for end < body-1 && s.at(end) != "," {
			end++
		}
		words := s.tokens[first:end]
		if len(words) < 2 || slices.Contains(words, "#") || slices.Contains(words, "(") {
			return nil // a macro may stand for any number of parameters
		}
		e, decided := declared(words)
		if name := words[len(words)-1]; !decided && name != "]" && !s.inMacro[name] {
			e, undecided[name] = reads, len(effects)
		}
		effects, first = append(effects, e), end+1
	}
	for i := body; i < s.past(body); i++ {
		if param, ok := undecided[s.tokens[i]]; ok && s.at(i-1) != "." {
			effects[param] = max(effects[param], s.use(i))
		}
	}
	return effects
}

// declared returns what a parameter's declaration alone says.
func declared(words []string) (e effect, decided bool) {
	for _, word := range words {
		switch strings.TrimPrefix(word, "__") {
		case "const", "constant", "read_only":
			return reads, true
		case "write_only":
			return writes, true
		case "read_write":
			return mayWrite, true
		case "*":
			return mayWrite, false
		}
	}
	return mayWrite, false
}

// use returns the effect of one mention of a pointer.
func (s *source) use(at int) effect {
	before, end := at-1, at+1
	if s.at(before) == "*" && s.at(end) != "[" {
		before--
	} else if s.at(end) != "[" && s.at(end)+s.at(end+1) != "->" {
		if s.at(before) == "(" && strings.HasPrefix(s.at(before-1), "read_image") || s.at(before) == "," && s.at(before-2) == "(" && strings.HasPrefix(s.at(before-3), "vload") {
			return reads
		}
		return mayWrite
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
		return writes
	case s.at(before) == "&" && prefix != "&&",
		s.macros && strings.Contains("(,", s.at(before)) && strings.Contains(",)", s.at(end)):
		return mayWrite
	}
	return reads
}

// assigns reports whether text begins with an operator that changes its left operand.
func assigns(text string) bool {
	operators := []string{"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"}
	return !strings.HasPrefix(text, "==") && slices.ContainsFunc(operators, func(op string) bool { return strings.HasPrefix(text, op) })
}
