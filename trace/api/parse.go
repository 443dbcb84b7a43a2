package api

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func parseFunctions(text string) ([]*Func, error) {
	var funcs []*Func
	defines := map[string]string{}
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\n\t", "\t"), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		if define, ok := strings.CutPrefix(line, "define "); ok {
			name, body, _ := strings.Cut(define, " ")
			defines[name] = body
			continue
		}
		signature, attributes, _ := strings.Cut(line, "\t")
		f, err := parseSignature(signature, defines)
		if err != nil {
			return nil, err
		}
		forms, err := f.applyAttributes(attributes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		for _, form := range forms {
			form.ID = ID(len(funcs))
			form.derive()
			funcs = append(funcs, form)
		}
	}
	return funcs, nil
}

func parseSignature(text string, defines map[string]string) (*Func, error) {
	open, shut := strings.IndexByte(text, '('), strings.LastIndex(text, ") ")
	if open < 1 || shut < open {
		return nil, fmt.Errorf("malformed signature %.80q", text)
	}
	f := &Func{ID: Unknown, Name: text[:open], Slot: -1}
	var err error
	if f.Result, err = parseType(text[shut+2:], Groups); err == nil && shut > open+1 {
		err = f.parseParams(text[open+1:shut], defines)
	}
	if err != nil {
		return nil, fmt.Errorf("%.80q: %w", f.Name, err)
	}
	return f, nil
}

func (f *Func) parseParams(list string, defines map[string]string) error {
	for text := range strings.SplitSeq(list, ", ") {
		name, group, _ := strings.Cut(text, ".")
		if body, ok := defines[name]; ok {
			if err := f.parseParams(strings.ReplaceAll(body, "$", group), defines); err != nil {
				return err
			}
			continue
		}
		p, err := parseParam(text)
		if err != nil {
			return err
		}
		if f.Params = append(f.Params, p); len(f.Params) > MaxParams {
			return errors.New("too many parameters")
		}
	}
	return nil
}

func parseParam(text string) (p Param, err error) {
	text, p.Out = strings.CutPrefix(text, "out ")
	text, p.Name, _ = strings.Cut(text, " ")
	text, length, array := strings.Cut(text, "[")
	p.Length, p.Written, _ = strings.Cut(strings.TrimSuffix(length, "]"), ":")
	if p.Type, err = parseType(text, Groups); err != nil {
		return p, err
	}
	p.Indirect = array || p.Out || p.Kind >= String
	if p.Indirect && p.Length == "" {
		p.Length = "1"
	}
	return p, nil
}

func parseType(text string, groups []*Group) (Type, error) {
	name, group, _ := strings.Cut(text, ".")
	if i := slices.Index(objectNames, name); i > 0 {
		return Type{Kind: Handle, Object: ObjectKind(i)}, nil
	}
	i := slices.Index(kindNames, name)
	if i < 0 || name == "" {
		return Type{}, fmt.Errorf("unknown type %.40q", text)
	}
	t := Type{Kind: Kind(i)}
	if t.Kind == Enum || t.Kind == Flags || t.Kind == Props {
		t.Group = findGroup(groups, group)
	}
	return t, nil
}

// applyAttributes returns f, followed by its older form if it has one.
func (f *Func) applyAttributes(text string) ([]*Func, error) {
	text, reason, _ := strings.Cut(text, ` unsupported="`)
	f.Unsupported = strings.TrimSuffix(reason, `"`)
	f.Version, text, _ = strings.Cut(text, " ")
	marks := map[string]*bool{"retain": &f.Retain, "release": &f.Release, "query": &f.Query, "blocks": &f.Blocks, "hot": &f.Hot}
	added := ""
	for word := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(word, "=")
		var err error
		switch key {
		case "slot":
			f.Slot, err = strconv.Atoi(value)
		case "command":
			f.Command = Command(max(0, slices.Index(commandNames, value)))
			if f.Command == NoCommand {
				err = fmt.Errorf("unknown command kind %q", value)
			}
		case "added":
			added = value
		case "before", "prepared", "enter", "instead", "patch", "after", "always":
			name, args, _ := strings.Cut(value, "(")
			f.Hooks = append(f.Hooks, Hook{key, name, strings.TrimSuffix(args, ")")})
		default:
			if marks[key] == nil {
				return nil, fmt.Errorf("unknown attribute %q", word)
			}
			*marks[key] = true
		}
		if err != nil {
			return nil, err
		}
	}
	if added == "" {
		return []*Func{f}, nil
	}
	older, err := f.without(added)
	return []*Func{f, older}, err
}

// without returns the form of f from before "PARAM@REVISION".
func (f *Func) without(added string) (*Func, error) {
	name, revision, _ := strings.Cut(added, "@")
	var major, minor, patch uint32
	i := f.Param(name)
	if _, err := fmt.Sscanf(revision, "%d.%d.%d", &major, &minor, &patch); err != nil || i < 0 {
		return nil, fmt.Errorf("added=%s names no parameter and revision", added)
	}
	older := *f
	older.Below = major<<22 | minor<<12 | patch
	older.Params = slices.Delete(slices.Clone(f.Params), i, i+1)
	return &older, nil
}

func (f *Func) derive() {
	f.Queue, f.Kernel, f.Blocking = f.Param("queue"), f.Param("kernel"), f.Param("blocking")
	f.WaitList, f.Event = f.Param("wait_list"), -1
	f.Creates = f.Result.Kind == Handle
	for i, p := range f.Params {
		if p.Out && p.Kind == Handle {
			f.Creates = !f.Query
			if p.Object == Event {
				f.Event = i
			}
		}
	}
}
