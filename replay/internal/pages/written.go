package pages

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Linux 6.7 and later can write-protect pages through userfaultfd, lift that by itself at the first write, and list
// the pages for which it has. These are the parts of that interface that golang.org/x/sys lacks.
const (
	userModeOnly       = 1
	userfaultAPI       = 0xaa
	featureUnpopulated = 1 << 13
	featureAsync       = 1 << 15
	registerProtect    = 2
	protect            = 1
	pageIsWritten      = 2

	ioctlAPI        = 0xc018aa3f
	ioctlRegister   = 0xc020aa00
	ioctlUnregister = 0x8010aa01
	ioctlProtect    = 0xc018aa06
	ioctlScan       = 0xc0606610
)

// scanRequest is struct pm_scan_arg.
type scanRequest struct {
	size, _, start, end, walkEnd uint64
	regions                      *region
	regionCount, _               uint64
	_, mask, _, returnedMask     uint64
}

// region is struct page_region.
type region struct{ start, end, _ uint64 }

func ioctl[T any](descriptor int, number uintptr, request *T) (result int, ok bool) {
	n, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(descriptor), number, uintptr(unsafe.Pointer(request)))
	return int(n), errno == 0
}

// descriptors returns a userfaultfd and the process's page map. If the kernel refuses them, so it does every use.
var descriptors = sync.OnceValues(func() (faults, pagemap int) {
	made, _, _ := unix.Syscall(unix.SYS_USERFAULTFD, unix.O_CLOEXEC|userModeOnly, 0, 0)
	if _, ok := ioctl(int(made), ioctlAPI, &[3]uint64{userfaultAPI, featureAsync | featureUnpopulated}); !ok {
		return -1, -1
	}
	pagemap, _ = unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return int(made), pagemap
})

// Tracker finds the parts of some memory that this process wrote. It does not see a device's own writes.
// The zero value tracks nothing.
type Tracker struct {
	memory []byte // nil unless its whole pages are protected
}

// Start takes memory as unwritten from now on, if the kernel can. It must be longer than two pages, and the same
// each time. The next write to each page then costs a fault.
func (t *Tracker) Start(memory []byte) {
	faults, _ := descriptors()
	start, end := inner(memory)
	address := addressOf(memory) + start
	if _, ok := ioctl(faults, ioctlRegister, &[4]uint64{address, end - start, registerProtect}); !ok {
		return
	}
	t.memory = memory
	if _, ok := ioctl(faults, ioctlProtect, &[3]uint64{address, end - start, protect}); !ok {
		t.Stop()
	}
}

// Stop ends the tracking, as it must before the memory is freed.
func (t *Tracker) Stop() {
	if t.memory != nil {
		faults, _ := descriptors()
		start, end := inner(t.memory)
		ioctl(faults, ioctlUnregister, &[2]uint64{addressOf(t.memory) + start, end - start})
		t.memory = nil
	}
}

// Written visits ranges that cover all that was written since Start. It reports false if it cannot tell.
func (t *Tracker) Written(visit func(start, end uint64)) bool {
	if t.memory == nil {
		return false
	}
	_, pagemap := descriptors()
	base := addressOf(t.memory)
	start, end := inner(t.memory)
	// The pages at either end are shared with other memory, and are not tracked.
	visit(0, start)
	visit(end, uint64(len(t.memory)))
	var regions [128]region
	request := scanRequest{size: uint64(unsafe.Sizeof(scanRequest{})), start: base + start, end: base + end,
		regions: &regions[0], regionCount: uint64(len(regions)), mask: pageIsWritten, returnedMask: pageIsWritten}
	for ; request.start < request.end; request.start = request.walkEnd {
		found, ok := ioctl(pagemap, ioctlScan, &request)
		if !ok {
			return false
		}
		for _, r := range regions[:found] {
			visit(r.start-base, r.end-base)
		}
	}
	return true
}
