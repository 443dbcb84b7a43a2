// Package pages gets large stretches of memory from the kernel, and asks it which pages of one were written.
package pages

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Reserve returns zeroed memory that the collector does not know of. A page costs nothing until it is written.
func Reserve(size uint64) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("cannot get %d bytes of memory: %w", size, err)
	}
	return memory, nil
}

// Release gives back memory from Reserve.
func Release(memory []byte) { _ = unix.Munmap(memory) }

// Discard makes memory from Reserve as it was when new.
func Discard(memory []byte) { _ = unix.Madvise(memory, unix.MADV_DONTNEED) }

// WillFill says that all of some memory is about to be written. If it is large, huge pages spare most faults.
func WillFill(memory []byte) {
	const hugePage = 2 << 20
	if len(memory) >= 2*hugePage {
		start, end := inner(memory)
		_ = unix.Madvise(memory[start:end], unix.MADV_HUGEPAGE) // only advice
	}
}

func addressOf(memory []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
}

// inner returns the range of the whole pages in some memory, which must be longer than one.
func inner(memory []byte) (start, end uint64) {
	page := uint64(os.Getpagesize())
	start = -addressOf(memory) % page
	return start, start + (uint64(len(memory))-start)/page*page
}
