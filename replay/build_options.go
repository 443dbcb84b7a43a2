package replay

import (
	"regexp"
	"strings"
)

// standardOption matches the compiler's and the linker's options in the OpenCL specification.
var standardOption = regexp.MustCompile(`^-([DI].*|w|Werror|g|create-library|enable-link-options|cl-(std=.*|` +
	`single-precision-constant|denorms-are-zero|fp32-correctly-rounded-divide-sqrt|opt-disable|strict-aliasing|` +
	`uniform-work-group-size|no-subgroup-ifp|mad-enable|no-signed-zeros|unsafe-math-optimizations|finite-math-only|` +
	`fast-relaxed-math|kernel-arg-info))$`)

// optionWord matches one word of a build's options, with whatever it has in quotes.
var optionWord = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|\\.|\S)+`)

// adaptOptions drops what only the recorded vendor's compiler knows.
func (e *engine) adaptOptions(options string) string {
	if e.target.sameVendor {
		return options
	}
	var kept []string
	keep, isValue := true, false
	for _, word := range optionWord.FindAllString(options, -1) {
		// A word that is no option is the value of the one before, and shares its fate.
		if strings.HasPrefix(word, "-") && !isValue {
			keep = standardOption.MatchString(word) || word == "-include"
		}
		if isValue = word == "-D" || word == "-I"; keep {
			kept = append(kept, word)
		} else if strings.HasPrefix(word, "-") {
			e.adapt("the build option %s is dropped", word)
		}
	}
	return strings.Join(kept, " ")
}

// attempt is options to build with, and the adaptation that they amount to, if any.
type attempt struct{ text, adaptation string }

// optionsToTry returns the options for a unit, and what to fall back on if the build fails.
func (e *engine) optionsToTry(d *device, recorded string, isIL bool) []attempt {
	options := e.adaptOptions(recorded)
	if isIL && e.job.altered() {
		e.remark("a program that came as SPIR-V has no source for build options to change")
	}
	if e.job.BuildOptions != "" {
		options = withoutRedefined(options, e.job.BuildOptions) + " " + e.job.BuildOptions
	}
	// The types of a kernel's parameters tell handles from numbers, and how to compare results.
	if d.version >= "1.2" && !strings.Contains(options, "-cl-kernel-arg-info") {
		options += " -cl-kernel-arg-info"
	}
	attempts := []attempt{{text: strings.TrimSpace(options)}}
	if e.target.sameDriver {
		return attempts
	}
	if strings.Contains(options, "-Werror") {
		options = strings.ReplaceAll(options, "-Werror", "")
		attempts = append(attempts, attempt{options, "the build option -Werror is dropped"})
	}
	if d.version >= "3.0" && strings.Contains(options, "-cl-std=CL2.0") {
		attempts = append(attempts, attempt{strings.ReplaceAll(options, "-cl-std=CL2.0", "-cl-std=CL3.0"), "OpenCL C 2.0 is built as 3.0"})
	}
	return attempts
}

// definitionIn returns the macro that the first of some options defines, if any, and how many words that option has.
func definitionIn(words []string) (name string, length int) {
	definition, found := strings.CutPrefix(words[0], "-D")
	if length = 1; !found {
		return "", length
	} else if definition == "" && len(words) > 1 {
		definition, length = words[1], 2
	}
	name, _, _ = strings.Cut(definition, "=")
	return name, length
}

// withoutRedefined drops the definitions of the macros that later options define, which would be a warning or an error.
func withoutRedefined(options, later string) string {
	redefined := map[string]bool{}
	for words := optionWord.FindAllString(later, -1); len(words) > 0; {
		name, length := definitionIn(words)
		redefined[name], words = name != "", words[length:]
	}
	var kept []string
	for words := optionWord.FindAllString(options, -1); len(words) > 0; {
		name, length := definitionIn(words)
		if !redefined[name] {
			kept = append(kept, words[:length]...)
		}
		words = words[length:]
	}
	return strings.Join(kept, " ")
}
