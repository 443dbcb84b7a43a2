// Package cl calls OpenCL through the system's loader, which it opens when first needed.
//
// Every parameter of every OpenCL function is an integer or a pointer, and the caller clears the stack, so
// one thunk that passes 16 words serves them all. Pointers travel as words too: they point to C memory, or
// to Go heap memory that [Space] or the caller keeps referenced, which the collector never moves.
//
// The package is for one goroutine, locked to its thread.
package cl

/*
#cgo LDFLAGS: -ldl
#cgo noescape invoke
#cgo nocallback invoke
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t W;

static W invoke(W fn, const W *w) {
  return ((W(*)(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W))fn)(
      w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15]);
}

struct later {
  W fn, words[16];
};

// Returns how many calls succeeded, with the status of the next in the upper half.
static W invoke_all(const struct later *calls, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    W status = (uint32_t)invoke(calls[i].fn, calls[i].words);
    if (status) return status << 32 | i;
  }
  return count;
}

static void free_second(void *object, void *memory) { (void)object, free(memory); }
static W freeing_callback(void) { return (W)free_second; }
static W symbol(void *library, W name) { return (W)dlsym(library, (const char *)name); }
static void default_action(int number) { signal(number, SIG_DFL); }
*/
import "C"

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"github.com/cltape/cltape/trace/api"
)

// Words holds the arguments of one call.
type Words = [api.MaxParams]uint64

func invokeAll(calls []laterCall) (made int, status int32) {
	outcome := C.invoke_all((*C.struct_later)(unsafe.Pointer(unsafe.SliceData(calls))), C.uint32_t(len(calls)))
	return int(uint32(outcome)), int32(outcome >> 32)
}

func invoke(fn uint64, words *Words) uint64 {
	if Behind() {
		CatchUp()
	}
	return uint64(C.invoke(C.W(fn), (*C.W)(unsafe.Pointer(words))))
}

var loader = sync.OnceValues(func() (unsafe.Pointer, error) {
	for _, name := range []string{"libOpenCL.so.1", "libOpenCL.so"} {
		if library := C.dlopen((*C.char)(pointer(Text(name))), C.RTLD_NOW); library != nil {
			return library, nil
		}
	}
	return nil, fmt.Errorf("this machine has no OpenCL loader (%s); %s", C.GoString(C.dlerror()), installAdvice)
})

const installAdvice = "install a driver, such as the Debian package pocl-opencl-icd for the CPU"

func symbol(library unsafe.Pointer, name string) uint64 {
	return uint64(C.symbol(library, C.W(Text(name))))
}

// hide is the shim's switch for this thread's recording, if the shim is loaded.
var hide = sync.OnceValue(func() uint64 { return symbol(nil, "cltape_hide") })

// Unrecorded runs work whose calls are to stay out of a trace that is being made of this process.
// Objects that it creates must never be used outside such work.
func Unrecorded(work func()) { withHiding(1, work) }

func withHiding(setting uint64, work func()) {
	if fn := hide(); fn != 0 {
		before := invoke(fn, &Words{setting})
		defer invoke(fn, &Words{before})
	}
	work()
}

// pointer may be given the address of a temporary, which the arena keeps alive. The check that -race turns on
// cannot know that.
//
//go:nocheckptr
func pointer(address uint64) unsafe.Pointer { return unsafe.Add(nil, address) }

// At returns the driver's memory at an address.
func At(address, size uint64) []byte { return unsafe.Slice((*byte)(pointer(address)), size) }

// Address returns where data begins. The data must not be on a goroutine's stack.
func Address(data []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))) }

// HostMemory returns page-aligned memory for [Platform.FreeWith], or nil if there is not enough.
func HostMemory(size uint64) []byte {
	page := uint64(os.Getpagesize())
	memory := C.aligned_alloc(C.size_t(page), C.size_t((size/page+1)*page))
	if memory == nil {
		return nil
	}
	return unsafe.Slice((*byte)(memory), size)
}

// FreeWith frees HostMemory once the driver has destroyed a memory object.
func (p *Platform) FreeWith(mem uint64, memory []byte) error {
	return p.Do(api.ClSetMemObjectDestructorCallback, mem, uint64(C.freeing_callback()), Address(memory))
}

// FlushOutput writes out what kernels have printed through the C library.
func FlushOutput() { C.fflush(nil) }

// Exit ends the process as a C program does, so that the shim sees an orderly end.
func Exit() { C.exit(0) }

// DieOfFaults lets a driver's fault kill the process with its signal, where Go would print a stack dump
// that says nothing about the driver. Setting GOTRACEBACK keeps the dump.
func DieOfFaults() {
	if os.Getenv("GOTRACEBACK") != "" {
		return
	}
	for _, s := range []syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGABRT, syscall.SIGILL, syscall.SIGFPE, syscall.SIGTRAP} {
		C.default_action(C.int(s))
	}
}
