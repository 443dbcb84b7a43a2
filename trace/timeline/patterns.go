package timeline

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Patterns holds names or shell patterns. They match in any letter case, and a C++ name mangled or not,
// with or without its parameters.
type Patterns []string

// Check returns an error if a pattern is malformed.
func (p Patterns) Check() error {
	for _, pattern := range p {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a valid pattern; use a name with *, ? or [a-z] in it", pattern)
		}
	}
	return nil
}

// Matcher returns a function that reports whether any pattern matches a name, and remembers its answers.
func (p Patterns) Matcher() func(name string) bool {
	answers := map[string]bool{}
	return func(name string) bool {
		matched, known := answers[name]
		if !known {
			matched = slices.ContainsFunc([]string{name, Demangle(name), Demangle(name, demangle.NoParams, demangle.NoTemplateParams)}, p.match)
			answers[name] = matched
		}
		return matched
	}
}

func (p Patterns) match(spelling string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(spelling)) // see Check
		return matched || pattern == spelling
	})
}
