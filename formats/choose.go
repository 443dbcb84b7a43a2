package formats

import (
	"fmt"
	"slices"
	"strings"
)

// Names returns the names of the formats.
func Names() (names []string) {
	for _, format := range Exports {
		names = append(names, format.Name)
	}
	return names
}

// Choose returns the format of a name or, if that is empty, the one that a path's extension stands for.
func Choose(name, path string) (Export, error) {
	isExtension := func(extension string) bool { return strings.HasSuffix(strings.ToLower(path), extension) }
	for _, format := range Exports {
		if strings.EqualFold(name, format.Name) || name == "" && slices.ContainsFunc(format.Extensions, isExtension) {
			return format, nil
		}
	}
	names := Names()
	choices := strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
	if name == "" {
		return Export{}, fmt.Errorf("choose --format %s", choices)
	}
	return Export{}, fmt.Errorf("format %q is unknown; use %s", name, choices)
}
