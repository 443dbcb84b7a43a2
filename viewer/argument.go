package viewer

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/cltape/cltape/formats/dump"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/compare"
	"github.com/cltape/cltape/trace/signature"
)

// argument is what a launch was given for one parameter.
type argument struct {
	Index uint32 `json:"index"`
	Name  string `json:"name"` // like Type, empty unless the source says
	Type  string `json:"type"`
	Value string `json:"value"`

	Memory  bool      `json:"memory"`
	Size    uint64    `json:"size"`    // of a buffer, or of what is left of an allocation
	Element string    `json:"element"` // the likely type of its contents
	Before  *contents `json:"before"`
	After   *contents `json:"after"`

	data                      []byte // of a value that may be a number or a vector
	image                     bool
	call                      int64 // that launched
	region                    region
	upload                    *transfer
	writesBefore, writesAfter int // of the storage, around the launch
}

func launchArguments(r *request) (any, error) {
	s, call := r.launch()
	if r.err != nil {
		return nil, r.err
	}
	return s.arguments(r.ctx, call)
}

// arguments returns what a launch was given, with the names and types that its source declares.
func (s *store) arguments(ctx context.Context, call int) ([]argument, error) {
	source, err := s.source(call, -1)
	if err != nil {
		return nil, err
	}
	arguments, err := s.surveyedAt(ctx, call)
	if err != nil {
		return nil, err
	}
	if len(source.parameters) == len(arguments) {
		for i, p := range source.parameters {
			arguments[i].declare(p)
		}
	}
	return arguments, nil
}

// describe returns what the trace alone tells of an argument.
func (h *history) describe(value *trace.KernelArg) argument {
	format := dump.Formatter{Objects: &h.objects, Limit: dump.DefaultLimit}
	a := argument{Index: value.Index, Value: string(format.AppendKernelArg(nil, value))}
	if len(value.Data) <= widestVector*compare.Double.Size() {
		a.data = bytes.Clone(value.Data)
	}
	if a.region, a.Memory = h.regionOfArgument(value); !a.Memory {
		return a
	}
	a.upload, a.writesBefore = a.region.lastUpload(), a.region.writes
	if info := h.objects.Get(trace.Object(value.Word)); info != nil && info.Made.Arg("format").Len() > 0 {
		a.image, a.Element = true, pixelTypes[uint32(info.Made.Arg("format").At(0)>>32)]
		if a.Element == "uchar" && info.Number(api.CL_IMAGE_ELEMENT_SIZE) == 4 {
			a.Element = "rgba8"
		}
	}
	if a.region.size != unknownSize {
		a.Size = a.region.size
	}
	return a
}

// declare adds what the source says. Only that can tell a number from a handle with the same bytes.
func (a *argument) declare(p signature.Param) {
	element := elementOf(p.Type)
	if number := spell(a.data, element); number != "" && !strings.Contains(p.Type, "*") {
		*a = argument{Index: a.Index, Value: number}
	} else if a.Memory && !a.image {
		a.Element = element
	}
	a.Name, a.Type = p.Name, p.Type
}

var pixelTypes = map[uint32]string{
	api.CL_UNORM_INT8: "uchar", api.CL_UNSIGNED_INT8: "uchar", api.CL_SNORM_INT8: "char", api.CL_SIGNED_INT8: "char",
	api.CL_UNORM_INT16: "ushort", api.CL_UNSIGNED_INT16: "ushort", api.CL_SNORM_INT16: "short", api.CL_SIGNED_INT16: "short",
	api.CL_UNSIGNED_INT32: "uint", api.CL_SIGNED_INT32: "int", api.CL_HALF_FLOAT: "half", api.CL_FLOAT: "float",
}

var builtinType = regexp.MustCompile(`\b(?:atomic_)?(u?(?:char|short|int|long)|half|float|double)(?:2|3|4|8|16)?\b`)

// elementOf returns the scalar type in a declared type, or "" if it has a name of the program's own.
func elementOf(declared string) string {
	element := ""
	if match := builtinType.FindStringSubmatch(declared); match != nil {
		element = match[1]
	}
	if slices.Contains(strings.Fields(strings.ReplaceAll(declared, "*", " ")), "unsigned") {
		return "u" + cmp.Or(element, "int")
	}
	return element
}

const widestVector = 16

// spell returns the value of a scalar or vector, or "" if the bytes do not fit the type.
func spell(data []byte, element string) string {
	layout := compare.Named(element)
	if layout == nil || len(data) == 0 || len(data)%layout[0].Size() != 0 || len(data) > widestVector*layout[0].Size() {
		return ""
	}
	var values []string
	for value := range slices.Chunk(data, layout[0].Size()) {
		values = append(values, layout[0].Format(value))
	}
	if len(values) == 1 {
		return values[0]
	}
	return "(" + strings.Join(values, ", ") + ")"
}
