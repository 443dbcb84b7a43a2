package signature

import (
	"maps"
	"regexp"
	"slices"
)

var (
	// exchanging atomics leave a value that depends on their order.
	exchanging = regexp.MustCompile(`^atom(ic)?_(xchg|cmpxchg|exchange|compare_exchange_(strong|weak)|flag_test_and_set)(_explicit)?$`)
	// commuting atomics leave the same value in any order, and only what they return depends on it.
	commuting = regexp.MustCompile(`^atom(ic)?_(fetch_)?(add|sub|inc|dec|min|max|and|or|xor)(_explicit)?$`)
)

// Racing returns the functions of a source whose effect can depend on the order in which work-items get to an
// atomic operation, each with the name of that operation. A histogram is none of them, and an allocator is.
func Racing(code []byte) map[string]string {
	s, racing, callers := scan(code), map[string]string{}, map[string][]string{}
	// Which macro has which words is not known, so any that takes arguments may stand for the operation.
	var inMacro string
	for _, word := range slices.Sorted(maps.Keys(s.inMacro)) {
		if exchanging.MatchString(word) || commuting.MatchString(word) {
			inMacro = word
		}
	}
	var found []string
	for i := 0; i < len(s.tokens); i = s.past(i) {
		name, body := s.at(i), s.past(i+1)
		for at := body; s.at(i+1) == "(" && s.at(body) == "{" && at < s.past(body); at++ {
			if s.at(at+1) != "(" {
				continue
			}
			callee := s.at(at)
			if s.defined[callee] && inMacro != "" {
				callee = inMacro
			}
			callers[callee] = append(callers[callee], name)
			if racing[name] == "" && (exchanging.MatchString(callee) || commuting.MatchString(callee) && s.isUsed(at)) {
				racing[name], found = callee, append(found, name)
			}
		}
	}
	for ; len(found) > 0; found = found[1:] {
		for _, caller := range callers[found[0]] {
			if racing[caller] == "" {
				racing[caller], found = racing[found[0]], append(found, caller)
			}
		}
	}
	return racing
}

// isUsed reports whether the result of the call at a position goes anywhere.
func (s *source) isUsed(call int) bool {
	isStatement := s.at(s.past(call+1)) == ";" && slices.Contains([]string{";", "{", "}", ")", "else", "#"}, s.at(call-1))
	isCast := s.at(call-4)+s.at(call-3)+s.at(call-1) == "=()"
	return !isStatement || isCast
}
