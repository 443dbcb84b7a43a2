package api

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
)

//go:embed constants.api
var constantsText string

// Groups lists the groups of constants in the order of the description.
var Groups = must(parseConstants(constantsText))

// Group is a set of constants that one parameter may take.
type Group struct {
	Name      string
	Constants []Constant
}

// Constant is a named value. For the name of a query or property, Type is that of its value.
type Constant struct {
	Name  string
	Value int64
	Type  Type
}

// Find returns the constant with the given value, or nil.
func (g *Group) Find(value int64) *Constant {
	for i := range g.Constants {
		if g.Constants[i].Value == value {
			return &g.Constants[i]
		}
	}
	return nil
}

// ValueType returns the type of the value that goes with a query or property name: Bytes if unknown.
func (g *Group) ValueType(name uint64) Type {
	if c := g.Find(int64(name)); c != nil && c.Type.Kind != Void {
		return c.Type
	}
	return Type{Kind: Bytes}
}

// Enum returns the name of value, or its digits.
func (g *Group) Enum(value int64) string {
	if c := g.Find(value); c != nil {
		return c.Name
	}
	if value < 256 {
		return strconv.FormatInt(value, 10)
	}
	return "0x" + strconv.FormatInt(value, 16)
}

// Flags returns the names of the bits in mask, joined by "|".
func (g *Group) Flags(mask uint64) string {
	if c := g.Find(int64(mask)); c != nil {
		return c.Name
	}
	var names []string
	for _, c := range g.Constants {
		if bit := uint64(c.Value); bit != 0 && mask&bit == bit {
			names = append(names, c.Name)
			mask &^= bit
		}
	}
	if mask != 0 || names == nil {
		names = append(names, g.Enum(int64(mask)))
	}
	return strings.Join(names, "|")
}

// GroupNamed returns the named group. An unknown name gives an empty group, which prints digits.
func GroupNamed(name string) *Group { return findGroup(Groups, name) }

// StatusName returns the name of an OpenCL status code, such as CL_INVALID_VALUE.
func StatusName(status int32) string { return GroupNamed("error").Enum(int64(status)) }

func findGroup(groups []*Group, name string) *Group {
	for _, g := range groups {
		if g.Name == name {
			return g
		}
	}
	return &Group{Name: name}
}

func parseConstants(text string) ([]*Group, error) {
	// Groups come first, because a constant's type may name a later one.
	var groups []*Group
	sections := strings.Split(text, "\ngroup ")[1:]
	for i, section := range sections {
		name, body, _ := strings.Cut(section, "\n")
		groups, sections[i] = append(groups, &Group{Name: name}), strings.TrimSpace(body)
	}
	for i, g := range groups {
		for line := range strings.Lines(sections[i]) {
			words := append(strings.Fields(line), "void", "void")
			value, err := strconv.ParseInt(words[1], 0, 64)
			if err != nil {
				return nil, fmt.Errorf("constant %s: %w", words[0], err)
			}
			t, err := parseType(words[2], groups)
			if err != nil {
				return nil, fmt.Errorf("constant %s: %w", words[0], err)
			}
			g.Constants = append(g.Constants, Constant{words[0], value, t})
		}
	}
	return groups, nil
}
