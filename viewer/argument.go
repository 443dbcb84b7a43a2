package viewer

import (
	"cmp"
	"context"
	"errors"
	"math"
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

	region region
	upload *transfer
	writes int // of the storage, before the launch
}

func launchArguments(r *request) (any, error) {
	s, call := r.launch()
	if r.err != nil {
		return nil, r.err
	}
	return s.arguments(r.ctx, call)
}

// arguments reads the trace from its start, because arguments and contents may be set at any time before
// a launch.
func (s *store) arguments(ctx context.Context, call int) ([]argument, error) {
	return s.launch.get(int64(call), func() ([]argument, error) {
		source, err := s.source(call, -1)
		if err != nil {
			return nil, err
		}
		h, reader := newHistory(), s.File.Reader()
		launch, err := h.readTo(ctx, reader, int64(call))
		if err != nil {
			return nil, err
		}
		values := h.kernels.Get(launch.At(launch.Func.Kernel).Object()).Args
		arguments := make([]argument, len(values))
		for i := range values {
			var p signature.Param
			if len(source.parameters) == len(values) {
				p = source.parameters[i]
			}
			arguments[i] = h.describe(&values[i], p)
		}
		h.add(launch)
		if s.File.Header.NoData {
			return arguments, nil
		}
		err = h.findReadBacks(ctx, reader, arguments)
		// Only now is an upload final that a user event held back.
		for i, a := range arguments {
			if a.upload != nil {
				arguments[i].Before = a.upload.within(a.region, a.writes-a.upload.writes)
			}
		}
		return arguments, err
	})
}

func (h *history) describe(value *trace.KernelArg, p signature.Param) argument {
	a := argument{Index: value.Index, Name: p.Name, Type: p.Type}
	element, pointer := elementOf(p.Type), strings.Contains(p.Type, "*")
	if element != "" && !pointer && value.Pointer == trace.Read {
		if a.Value = spell(value.Data, element); a.Value != "" {
			return a
		}
	}
	a.Value = string((&dump.Formatter{Objects: &h.objects, Limit: dump.DefaultLimit}).AppendKernelArg(nil, value))
	if a.region, a.Memory = h.regionOfArgument(value); a.Memory {
		a.Element, a.upload, a.writes = element, a.region.lastUpload(), a.region.writes
		if info := h.objects.Get(trace.Object(value.Word)); info != nil && info.Made.Arg("format").Len() > 0 {
			a.Element = pixelTypes[uint32(info.Made.Arg("format").At(0)>>32)]
			if a.Element == "uchar" && info.Number(api.CL_IMAGE_ELEMENT_SIZE) == 4 {
				a.Element = "rgba8"
			}
		}
		if a.region.size != unknownSize {
			a.Size = a.region.size
		}
	}
	return a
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

// spell returns the value of a scalar or vector, or "" if the bytes do not fit the type.
func spell(data []byte, element string) string {
	const widestVector = 16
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

// maxGrid bounds the elements on a side of a picture.
const maxGrid = 1024

// contentGrid returns elements of a buffer's contents. It sees them, from the first on, as rows of a given
// width, and takes every step-th element of every step-th row.
func contentGrid(r *request) (any, error) {
	const most = 1 << 40
	s, call := r.launch()
	index, transfer, element := uint32(r.int("argument", 0, math.MaxUint32)), int64(r.int("transfer", 0, maxCalls)), uint64(r.int("element", 1, 8))
	first, step, rows := uint64(r.int("first", 0, most)), uint64(r.int("step", 1, most/maxGrid)), r.int("rows", 1, maxGrid)
	width := uint64(r.int("width", 1, int(step*maxGrid)))
	if r.err != nil {
		return nil, r.err
	}
	arguments, err := s.arguments(r.ctx, call)
	if err != nil {
		return nil, err
	}
	for _, a := range arguments {
		for _, c := range []*contents{a.Before, a.After} {
			if a.Index == index && c != nil && c.Call == transfer {
				return s.sample(c.blob, element, first, width, step, rows)
			}
		}
	}
	return nil, errors.New("the trace holds no such contents")
}

func (s *store) sample(blob trace.Blob, element, first, width, step uint64, rows int) ([]byte, error) {
	grid, elements := []byte{}, blob.Size()/element
	for ; rows > 0 && first < elements; rows-- {
		row := blob.Slice(first*element, min(width, elements-first)*element)
		// next is the position of the next byte that is wanted, counting from the start of a piece.
		var next uint64
		err := s.File.VisitBlob(row, func(piece []byte) error {
			for next < uint64(len(piece)) {
				grid = append(grid, piece[next])
				if next++; uint64(len(grid))%element == 0 {
					next += (step - 1) * element
				}
			}
			next -= uint64(len(piece))
			return nil
		})
		if err != nil || width > elements/step {
			return grid, err
		}
		first += step * width
	}
	return grid, nil
}
