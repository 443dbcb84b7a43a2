package api

import (
	"fmt"
	"slices"
	"strings"
)

// Signature returns what a trace stores of f: enough to decode and print its calls.
func (f *Func) Signature() string {
	params := make([]string, len(f.Params))
	for i, p := range f.Params {
		text := p.Type.String()
		if p.Out {
			text = "out " + text
		}
		if p.Indirect {
			text += "[]"
		}
		params[i] = text + " " + p.Name
	}
	return f.Name + "(" + strings.Join(params, ", ") + ") " + f.Result.String()
}

// Resolve returns the function that a stored signature describes. If this build knows none with that
// name and layout, the result has the ID Unknown: its calls can be printed but not replayed.
func Resolve(signature string) (*Func, error) {
	stored, err := parseSignature(signature, nil)
	if err != nil {
		return nil, err
	}
	sameLayout := func(a, b Param) bool { return a.Kind == b.Kind && a.Out == b.Out && a.Indirect == b.Indirect }
	for _, f := range Funcs {
		if f.Name == stored.Name && f.Result.Kind == stored.Result.Kind && slices.EqualFunc(f.Params, stored.Params, sameLayout) {
			return f, nil
		}
	}
	// Names get printed, so a stranger's trace must not smuggle anything else in them.
	if strings.ContainsFunc(signature, func(r rune) bool { return !strings.ContainsRune(signatureRunes, r) }) {
		return nil, fmt.Errorf("malformed signature %.80q", signature)
	}
	stored.Queue, stored.Kernel, stored.Blocking, stored.WaitList, stored.Event = -1, -1, -1, -1, -1
	stored.Unsupported = "this release of cltape does not know the function"
	return stored, nil
}

const signatureRunes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,()[] "

// Ident returns a name for f that no other function shares, for generated code.
func (f *Func) Ident() string {
	if f.Below != 0 {
		return f.Name + "Early"
	}
	return f.Name
}
