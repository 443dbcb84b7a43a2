package stack

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"sort"
)

// Rule leads from a frame's stack and frame pointers to its caller's. The zero Rule ends a stack.
type Rule struct {
	// The caller's stack pointer, which DWARF calls the CFA, is Offset bytes from Base.
	Base   Base
	Offset int64
	// Where its return address and frame pointer are saved, from the CFA. A SavedFP of 0: not changed.
	SavedPC, SavedFP int64
}

// Base is what a frame is found from.
type Base uint8

// The bases.
const (
	Outermost Base = iota
	StackPointer
	FramePointer
	// Realigned is a frame in which GCC has aligned the stack. The CFA is stored at Offset from the frame
	// pointer, which points to the caller's.
	Realigned
)

// chained is the guess for code without unwind tables. It holds for Go and for most JIT compilers.
var chained = Rule{Base: FramePointer, Offset: 16, SavedPC: -8, SavedFP: -16}

// registers has DWARF's numbers for the stack and frame pointers.
var registers = map[elf.Machine]struct{ sp, fp uint64 }{elf.EM_X86_64: {7, 6}, elf.EM_AARCH64: {31, 29}}

func (m *module) rule(address uint64) (rule Rule) {
	if m.image == nil {
		return chained
	}
	guard(func() { rule = m.image.rule(address) })
	return rule
}

// The encodings of a pointer in .eh_frame, from the Linux Standard Base.
const (
	pointerFormat = 0x0f
	pointerUData4 = 0x03
	pointerSData4 = 0x0b
	pointerPCRel  = 0x10
	pointerTable  = 0x3b // 4 bytes, from the start of .eh_frame_hdr
)

// cursor reads the bytes at an address. Like the rest of this file it leaves bad data to guard.
type cursor struct {
	data    []byte
	address uint64
}

func (c *cursor) take(n uint64) cursor {
	taken := cursor{c.data[:n:len(c.data)], c.address}
	c.data, c.address = c.data[n:], c.address+n
	return taken
}

func (c *cursor) fixed(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.take(size).data)
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) unsigned() uint64 {
	value, size := binary.Uvarint(c.data)
	c.take(uint64(max(size, 1)))
	return value
}

func (c *cursor) signed() int64 {
	start := c.address
	value := int64(c.unsigned())
	unused := 64 - min(64, 7*(c.address-start))
	return value << unused >> unused
}

func (c *cursor) pointer(encoding uint64) (value uint64) {
	if encoding&0x70 == pointerPCRel {
		value = c.address
	}
	switch encoding & pointerFormat {
	case pointerSData4:
		return value + uint64(int32(c.fixed(4)))
	case pointerUData4:
		return value + c.fixed(4)
	}
	return value + c.fixed(8)
}

// findEntry returns the address of the last frame description entry that begins by an address, or 0.
func (m *image) findEntry(address uint64) uint64 {
	for _, p := range m.Progs {
		if p.Type != elf.PT_GNU_EH_FRAME {
			continue
		}
		c := cursor{m.at(p.Vaddr), p.Vaddr}
		encodings := c.take(4).data
		if encodings[3] != pointerTable {
			break
		}
		c.pointer(uint64(encodings[1]))
		count := c.pointer(uint64(encodings[2]))
		table := func(i int) uint64 { return p.Vaddr + uint64(int32(binary.LittleEndian.Uint32(c.data[4*i:]))) }
		if n := sort.Search(int(count), func(i int) bool { return table(2*i) > address }); n > 0 {
			return table(2*n - 1)
		}
	}
	return 0
}

// record returns the content of the .eh_frame record at an address.
func (m *image) record(address uint64) cursor {
	c := cursor{m.at(address), address}
	return c.take(c.fixed(4))
}

func (m *image) rule(address uint64) Rule {
	at := m.findEntry(address)
	if at == 0 {
		return chained
	}
	entry := m.record(at)
	common := m.record(at + 4 - entry.fixed(4))
	common.take(5) // its id and version
	letters := common.take(uint64(bytes.IndexByte(common.data, 0)) + 1).data
	t := table{target: address, codeUnit: common.unsigned(), dataUnit: common.signed(), pc: common.unsigned(), fp: registers[m.Machine].fp}
	var encoding uint64
	augmented := letters[0] == 'z'
	if augmented {
		fields := common.take(common.unsigned())
		for _, letter := range letters {
			switch letter {
			case 'R':
				encoding = fields.fixed(1)
			case 'L':
				fields.take(1)
			case 'P':
				fields.pointer(fields.fixed(1))
			}
		}
	}
	if t.location = entry.pointer(encoding); address-t.location >= entry.pointer(encoding&pointerFormat) {
		return chained
	}
	if augmented {
		entry.take(entry.unsigned())
	}
	t.run(common)
	t.initial = t.row
	t.run(entry)

	rule := Rule{Offset: t.offset, SavedPC: t.savedPC, SavedFP: t.savedFP}
	switch {
	case t.savedPC == 0:
	case t.register == t.fp && t.stored:
		rule.Base = Realigned
	case t.register == t.fp:
		rule.Base = FramePointer
	case t.register == registers[m.Machine].sp && !t.stored:
		rule.Base = StackPointer
	}
	return rule
}

// row is the part of a row of DWARF's call frame table that a Rule can express.
type row struct {
	register         uint64 // of the CFA
	offset           int64
	stored           bool  // the CFA is in memory there
	savedPC, savedFP int64 // 0 unless at an offset from the CFA
}

// table works out the row for one address.
type table struct {
	row
	initial          row
	remembered       []row
	location, target uint64
	codeUnit         uint64
	dataUnit         int64
	pc, fp           uint64 // the registers' numbers
}

// The call frame instructions, from section 7.24 of DWARF 5.
const (
	cfaNop = iota
	cfaSetLoc
	cfaAdvanceLoc1
	cfaAdvanceLoc2
	cfaAdvanceLoc4
	cfaOffsetExtended
	cfaRestoreExtended
	cfaUndefined
	cfaSameValue
	cfaRegister
	cfaRememberState
	cfaRestoreState
	cfaDefCFA
	cfaDefCFARegister
	cfaDefCFAOffset
	cfaDefCFAExpression
	cfaExpression
	cfaOffsetExtendedSF
	cfaDefCFASF
	cfaDefCFAOffsetSF

	cfaNegateRAState = 0x2d // arm64 signs the return address
	cfaGNUArgsSize   = 0x2e
	// These have an operand in their low six bits.
	cfaAdvanceLoc = 0x40
	cfaOffset     = 0x80
	cfaRestore    = 0xc0

	opDeref = 0x06
	opBreg0 = 0x70
)

func (t *table) save(register uint64, offset int64) {
	switch register {
	case t.pc:
		t.savedPC = offset
	case t.fp:
		t.savedFP = offset
	}
}

func (t *table) restore(register uint64) {
	if register == t.pc {
		t.save(register, t.initial.savedPC)
	} else {
		t.save(register, t.initial.savedFP)
	}
}

func (t *table) run(c cursor) {
	for len(c.data) > 0 && t.location <= t.target {
		op := c.fixed(1)
		operand := op & 0x3f
		if op >= cfaAdvanceLoc {
			op -= operand
		}
		switch op {
		case cfaAdvanceLoc:
			t.location += operand * t.codeUnit
		case cfaAdvanceLoc1, cfaAdvanceLoc2, cfaAdvanceLoc4:
			t.location += c.fixed(1<<(op-cfaAdvanceLoc1)) * t.codeUnit
		case cfaOffset:
			t.save(operand, int64(c.unsigned())*t.dataUnit)
		case cfaOffsetExtended:
			t.save(c.unsigned(), int64(c.unsigned())*t.dataUnit)
		case cfaOffsetExtendedSF:
			t.save(c.unsigned(), c.signed()*t.dataUnit)
		case cfaRestore:
			t.restore(operand)
		case cfaRestoreExtended:
			t.restore(c.unsigned())
		case cfaUndefined, cfaSameValue:
			t.save(c.unsigned(), 0)
		case cfaRegister:
			t.save(c.unsigned(), 0)
			c.unsigned()
		case cfaExpression:
			t.save(c.unsigned(), 0)
			c.take(c.unsigned())
		case cfaRememberState:
			t.remembered = append(t.remembered, t.row)
		case cfaRestoreState:
			last := len(t.remembered) - 1
			t.row, t.remembered = t.remembered[last], t.remembered[:last]
		case cfaDefCFA:
			t.register, t.offset, t.stored = c.unsigned(), int64(c.unsigned()), false
		case cfaDefCFASF:
			t.register, t.offset, t.stored = c.unsigned(), c.signed()*t.dataUnit, false
		case cfaDefCFARegister:
			t.register, t.stored = c.unsigned(), false
		case cfaDefCFAOffset:
			t.offset = int64(c.unsigned())
		case cfaDefCFAOffsetSF:
			t.offset = c.signed() * t.dataUnit
		case cfaDefCFAExpression:
			e := c.take(c.unsigned())
			t.register, t.offset, t.stored = e.fixed(1)-opBreg0, e.signed(), true
			if !bytes.Equal(e.data, []byte{opDeref}) {
				t.register = ^uint64(0)
			}
		case cfaGNUArgsSize:
			c.unsigned()
		case cfaNop, cfaNegateRAState:
		default:
			t.row = row{}
			return
		}
	}
}
