// Package spirv reads the parameters of a kernel from a SPIR-V module, for drivers that give no argument
// info for one. Modules come from strangers, so whatever is malformed or too large counts as unknown.
package spirv

import (
	"encoding/binary"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
)

// Param is a kernel's parameter.
type Param struct {
	IsHandle bool // a buffer or a pointer, an image, a sampler, a pipe or a queue
	ReadOnly bool
	Element  compare.Type // that it points to; nil if unknown
}

// The numbers of the specification that matter here.
const (
	magic, headerWords = 0x07230203, 5

	opEntryPoint, opTypeInt, opTypeFloat, opTypeVector, opTypeImage, opTypeSampler = 15, 21, 22, 23, 25, 26
	opTypeArray, opTypeStruct, opTypePointer, opTypeQueue, opTypePipe              = 28, 30, 32, 37, 38
	opConstant, opFunction, opFunctionParameter, opDecorate                        = 43, 54, 55, 71

	constantStorage, globalStorage = 0, 5
	packed, parameterAttribute     = 10, 38
	noWrite                        = 6
)

const (
	maxElement    = 1024    // bytes in a layout
	maxAggregates = 1 << 16 // vectors, arrays and structs, each of which can make a few bytes into a whole layout
)

// layout is a type's, as OpenCL C aligns it.
type layout struct {
	scalars     compare.Type
	size, align int
}

// pad extends the layout to a multiple of an alignment.
func (l *layout) pad(align int) {
	for ; l.size%align != 0; l.size++ {
		l.scalars = append(l.scalars, compare.Padding)
	}
}

// join returns the layout of members in a row, or the zero layout if one is unknown.
func join(members []layout, isPacked bool) layout {
	whole := layout{align: 1}
	for _, m := range members {
		if m.size == 0 || whole.size+m.size > maxElement {
			return layout{}
		}
		if !isPacked {
			whole.pad(m.align)
			whole.align = max(whole.align, m.align)
		}
		whole.scalars, whole.size = append(whole.scalars, m.scalars...), whole.size+m.size
	}
	whole.pad(whole.align)
	return whole
}

var (
	integers = map[uint32]compare.Kind{8: compare.UChar, 16: compare.UShort, 32: compare.UInt, 64: compare.ULong}
	floats   = map[uint32]compare.Kind{16: compare.Half, 32: compare.Float, 64: compare.Double}
)

func scalar(k compare.Kind) layout {
	if k == compare.Byte {
		return layout{}
	}
	return layout{compare.Type{k}, k.Size(), k.Size()}
}

// module is what has been read so far, by id. A module declares things before it uses them.
type module struct {
	layouts          map[uint32]layout
	asParam          map[uint32]Param // by type
	constants        map[uint32]uint32
	packed, readOnly map[uint32]bool
	entries          map[uint32]string
	function         string // the kernel being read, or ""
	kernels          map[string][]Param
}

// Kernels returns the parameters of each kernel in a module.
func Kernels(code []byte) map[string][]Param {
	if len(code) < 4*headerWords || binary.LittleEndian.Uint32(code) != magic {
		return nil
	}
	m := module{layouts: map[uint32]layout{}, asParam: map[uint32]Param{}, constants: map[uint32]uint32{},
		packed: map[uint32]bool{}, readOnly: map[uint32]bool{}, entries: map[uint32]string{}, kernels: map[string][]Param{}}
	aggregates := 0
	for code = code[4*headerWords:]; len(code) >= 4; {
		opcode, size := binary.LittleEndian.Uint16(code), 4*int(binary.LittleEndian.Uint16(code[2:]))
		if opcode == opTypeVector || opcode == opTypeArray || opcode == opTypeStruct {
			aggregates++
		}
		if size == 0 || size > len(code) || aggregates > maxAggregates {
			return nil
		}
		m.read(opcode, code[4:size])
		code = code[size:]
	}
	return m.kernels
}

func (m *module) read(opcode uint16, operands []byte) {
	count := len(operands) / 4
	at := func(i int) uint32 { return uint32(trace.Number(operands[min(4*i, len(operands)):])) }
	switch id := at(0); opcode {
	case opEntryPoint:
		m.entries[at(1)] = trace.Text(operands[min(8, len(operands)):])
	case opDecorate:
		if at(1) == packed {
			m.packed[id] = true
		} else if at(1) == parameterAttribute && at(2) == noWrite {
			m.readOnly[id] = true
		}
	case opConstant:
		m.constants[at(1)] = at(2)
	case opTypeInt:
		m.layouts[id] = scalar(integers[at(1)])
	case opTypeFloat:
		m.layouts[id] = scalar(floats[at(1)])
	case opTypeVector:
		vector := join(slices.Repeat([]layout{m.layouts[at(1)]}, int(min(at(2), 16))), false)
		if at(2) == 3 && vector.size > 0 {
			vector.pad(vector.size / 3 * 4)
		}
		vector.align = vector.size
		m.layouts[id] = vector
	case opTypeArray:
		m.layouts[id] = join(slices.Repeat([]layout{m.layouts[at(1)]}, int(min(m.constants[at(2)], maxElement+1))), false)
	case opTypeStruct:
		var members []layout
		for i := 1; i < count; i++ {
			members = append(members, m.layouts[at(i)])
		}
		m.layouts[id] = join(members, m.packed[id])
	case opTypePointer:
		m.layouts[id] = scalar(compare.ULong)
		if at(1) == globalStorage || at(1) == constantStorage {
			m.asParam[id] = Param{IsHandle: true, ReadOnly: at(1) == constantStorage, Element: m.layouts[at(2)].scalars}
		}
	case opTypeImage:
		const access = 8 // 0 for read_only
		m.asParam[id] = Param{IsHandle: true, ReadOnly: count > access && at(access) == 0}
	case opTypeSampler, opTypeQueue, opTypePipe:
		m.asParam[id] = Param{IsHandle: true}
	case opFunction:
		m.function = m.entries[at(1)]
	case opFunctionParameter:
		if p := m.asParam[id]; m.function != "" {
			p.ReadOnly = p.ReadOnly || m.readOnly[at(1)]
			m.kernels[m.function] = append(m.kernels[m.function], p)
		}
	}
}
