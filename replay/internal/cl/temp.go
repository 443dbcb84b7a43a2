package cl

import (
	"encoding/binary"
	"unsafe"
)

const (
	arenaSize = 64 << 10
	// padding is the zeros after each temporary: enough to end a string, a property list or a colour.
	padding = 16
)

var (
	arena    = make([]byte, arenaSize)
	used     int
	overflow [][]byte
)

// Reset ends the life of every temporary, unless calls that were put off still need some. It makes those calls
// once they fill a burst.
func Reset() {
	if len(later.calls)+len(later.releases) >= burstSize {
		CatchUp()
	}
	if !Behind() {
		used, overflow = 0, nil
	}
}

// Space returns zeroed temporary memory.
func Space(size int) []byte {
	padded := (size + 2*padding - 1) &^ (padding - 1)
	if used+padded > len(arena) {
		overflow, arena, used = append(overflow, arena), make([]byte, max(arenaSize, padded)), 0
	}
	space := arena[used : used+padded]
	used += padded
	clear(space)
	return space[:size]
}

// Temp returns the address of a temporary copy of data.
func Temp(data []byte) uint64 {
	space := Space(len(data))
	copy(space, data)
	return Address(space)
}

// Text is Temp for a string.
func Text(s string) uint64 { return Temp(unsafe.Slice(unsafe.StringData(s), len(s))) }

// List is Temp for words. An empty list is a null pointer.
func List(words ...uint64) uint64 {
	if len(words) == 0 {
		return 0
	}
	space := Space(8 * len(words))
	for i, word := range words {
		binary.LittleEndian.PutUint64(space[8*i:], word)
	}
	return Address(space)
}

// Load returns the word at an address.
func Load(address uint64) uint64 { return *(*uint64)(pointer(address)) }
