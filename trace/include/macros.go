package include

import (
	"slices"
	"strings"
)

// place is an offset in a text.
type place struct {
	in *text
	at int
}

type token struct {
	text   string
	spaced bool    // from the token before
	place  place   // of its first character, or of a string's content
	hidden *hidden // the macros that it came out of, which do not apply to it again
}

type hidden struct {
	name string
	next *hidden
}

func tokenize(s string, from place) (tokens []token) {
	for at := 0; at < len(s); {
		rest := s[at:]
		t := token{spaced: at > 0 && s[at-1] == ' ', place: place{from.in, from.at + at}}
		length := max(1, wordLength(rest))
		if rest[0] == '"' {
			length = literalLength(rest)
			t.place.at++
		} else if strings.HasPrefix(rest, "##") {
			length = 2
		}
		if t.text, at = rest[:length], at+length; t.text != " " {
			tokens = append(tokens, t)
		}
	}
	return tokens
}

// definition is what follows a macro's name: its parameters, if any, and its body.
type definition struct {
	text  string
	place place
}

// expander expands macros that may have several definitions, or none after all.
type expander struct {
	macros map[string][]definition
	work   int // left to spend
	// One expansion's choices: the macros in the order they were met, and the definition taken for each.
	met     []string
	choices []int
}

const (
	maxDefinitions = 1024 // of one macro; later ones are overlooked
	maxNesting     = 64   // of macros in the arguments of macros
)

func (e *expander) define(name string, d definition) {
	if known := e.macros[name]; len(known) < maxDefinitions {
		e.macros[name] = append(known, d)
	}
}

func (e *expander) spend(work int) bool {
	e.work -= work
	return e.work > 0
}

// name is a file's name in a directive.
type name struct {
	path   string
	quoted bool
	place  place // of its first character
}

// names returns every name that a directive's operand may stand for.
func (e *expander) names(operand string, from place) (names []name) {
	if n, ok := literalName(operand); ok {
		return []name{n}
	}
	if !e.spend(len(operand)) {
		return nil
	}
	tokens := tokenize(operand, from)
	for e.choices = e.choices[:0]; e.spend(len(operand) + 1); {
		e.met = e.met[:0]
		result := e.expand(tokens, 0)
		if n, ok := literalName(spell(result)); ok {
			n.place = result[0].place
			if !n.quoted && len(result) > 1 {
				n.place = result[1].place
			}
			names = append(names, n)
		}
		// Go on to the next combination, like an odometer.
		last := len(e.met) - 1
		for last >= 0 && e.choices[last] == len(e.macros[e.met[last]]) {
			last--
		}
		if last < 0 {
			break
		}
		e.choices = e.choices[:last+1]
		e.choices[last]++
	}
	return names
}

func literalName(s string) (n name, ok bool) {
	if rest, quoted := strings.CutPrefix(s, `"`); quoted {
		n.path, _, ok = strings.Cut(rest, `"`)
		n.quoted = true
	} else if rest, angled := strings.CutPrefix(s, "<"); angled {
		n.path, _, ok = strings.Cut(rest, ">")
	}
	return n, ok && n.path != ""
}

func spell(tokens []token) string {
	var s strings.Builder
	for i, t := range tokens {
		if t.spaced && i > 0 {
			s.WriteByte(' ')
		}
		s.WriteString(t.text)
	}
	return s.String()
}

// choose returns the definition that a token has in this expansion.
func (e *expander) choose(t token) (d definition, defined bool) {
	known := e.macros[t.text]
	for h := t.hidden; h != nil && known != nil; h = h.next {
		if h.name == t.text || !e.spend(1) {
			return d, false
		}
	}
	if known == nil || !e.spend(len(e.met)) {
		return d, false
	}
	i := slices.Index(e.met, t.text)
	if i < 0 {
		i, e.met = len(e.met), append(e.met, t.text)
		if i == len(e.choices) {
			e.choices = append(e.choices, 0)
		}
	}
	if e.choices[i] == len(known) {
		return d, false
	}
	return known[e.choices[i]], true
}

func (e *expander) expand(in []token, nesting int) (out []token) {
	for len(in) > 0 && nesting < maxNesting && e.spend(1+len(in[0].text)/8) {
		t, rest := in[0], in[1:]
		d, defined := e.choose(t)
		var arguments map[string][]token
		if parameters, isFunction := strings.CutPrefix(d.text, "("); isFunction {
			parameters, body, _ := strings.Cut(parameters, ")")
			d.place.at += len(d.text) - len(body)
			d.text = body
			defined = e.spend(len(parameters) + len(rest))
			if arguments, rest = bind(parameters, rest); arguments == nil {
				defined = false
			}
		}
		if !defined || !e.spend(len(d.text)+len(rest)) {
			out, in = append(out, t), in[1:]
			continue
		}
		body, hide := e.substitute(tokenize(d.text, d.place), arguments, nesting), &hidden{t.text, t.hidden}
		for i := range body {
			body[i].hidden = hide
		}
		if len(body) > 0 {
			body[0].spaced = t.spaced
		}
		in = append(body, rest...)
	}
	return out
}

// bind matches the arguments that tokens begin with to parameters. It gives nil if there is no such list.
func bind(parameters string, tokens []token) (arguments map[string][]token, rest []token) {
	if len(tokens) == 0 || tokens[0].text != "(" {
		return nil, nil
	}
	names := strings.Split(strings.ReplaceAll(strings.ReplaceAll(parameters, " ", ""), "...", "__VA_ARGS__"), ",")
	arguments = map[string][]token{}
	for _, name := range names {
		arguments[name] = []token{}
	}
	depth := 0
	for i, t := range tokens[1:] {
		switch {
		case t.text == ")" && depth == 0:
			return arguments, tokens[i+2:]
		case t.text == "," && depth == 0 && len(names) > 1:
			names = names[1:]
			continue
		case t.text == "(":
			depth++
		case t.text == ")":
			depth--
		}
		arguments[names[0]] = append(arguments[names[0]], t)
	}
	return nil, nil
}

// substitute puts arguments in a macro's body, and applies # and ##.
func (e *expander) substitute(body []token, arguments map[string][]token, nesting int) (out []token) {
	joinable := false // whether the left side of a ## gave a token
	for i := 0; i < len(body) && e.work > 0; i++ {
		t, pasted := body[i], i > 0 && body[i-1].text == "##"
		if t.text == "##" {
			continue
		}
		next := ""
		if i+1 < len(body) {
			next = body[i+1].text
		}
		piece, isArgument := arguments[t.text]
		if operand, ok := arguments[next]; ok && t.text == "#" && next != "" {
			piece = []token{{text: `"` + spell(operand) + `"`, place: t.place}}
			if i++; len(operand) > 0 {
				piece[0].place = operand[0].place
			}
		} else if !isArgument {
			piece = body[i : i+1]
		} else if !pasted && next != "##" {
			piece = e.expand(piece, nesting+1)
		}
		e.spend(len(spell(piece)))
		first := len(out)
		if out = append(out, piece...); len(piece) > 0 {
			out[first].spaced = t.spaced
			if pasted && joinable {
				out[first-1].text += piece[0].text
				e.spend(len(out[first-1].text))
				out = slices.Delete(out, first, first+1)
			}
		}
		joinable = len(piece) > 0 || pasted && joinable
	}
	return out
}
