package replay

import (
	"os"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace/api"
	"golang.org/x/sys/unix"
)

// privateContext returns a context for the replay's own questions to a device. If the driver refuses to make
// it, every call that uses it fails.
func (e *engine) privateContext(d *device) (x *context, release func()) {
	x = &context{object: object{kind: api.Context, platform: d.platform}, device: d, devices: []uint64{d.handle}}
	x.handle, _ = d.platform.Make(api.ClCreateContext, 0, 1, cl.List(d.handle))
	return x, func() {
		_ = x.close(e)
		_ = d.platform.Do(api.ClReleaseContext, x.handle)
	}
}

// inPrivate does work that neither a recording of the replay nor the user is to see: some compilers print
// their errors besides logging them.
func inPrivate(work func()) {
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		defer null.Close()
		if stderr, err := unix.FcntlInt(os.Stderr.Fd(), unix.F_DUPFD_CLOEXEC, 0); err == nil {
			defer unix.Close(stderr)
			defer unix.Dup3(stderr, unix.Stderr, 0)
			_ = unix.Dup3(int(null.Fd()), unix.Stderr, 0)
		}
	}
	cl.Unrecorded(work)
}
