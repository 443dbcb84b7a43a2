package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// device is a device of this machine, and what it can do.
type device struct {
	outcome.Device
	platform *cl.Platform
	handle   uint64

	version    string // of OpenCL, as "3.0"
	extensions []string
	svm        uint64 // CL_DEVICE_SVM_CAPABILITIES
	itemSizes  []uint64
	groupSize  uint64
}

func listDevices() (devices []*device, err error) {
	platforms, err := cl.Platforms()
	for i, p := range platforms {
		for j, handle := range p.Enumerate(api.ClGetDeviceIDs, p.Handle, api.CL_DEVICE_TYPE_ALL) {
			devices = append(devices, newDevice(fmt.Sprintf("%d:%d", i, j), p, handle))
		}
	}
	if devices == nil {
		return nil, cmp.Or(err, cl.ErrNoDevice)
	}
	return devices, nil
}

func newDevice(id string, p *cl.Platform, handle uint64) *device {
	d := &device{platform: p, handle: handle}
	d.Device = outcome.Device{ID: id, Name: d.text(api.CL_DEVICE_NAME), Type: trace.DeviceType(d.number(api.CL_DEVICE_TYPE)),
		Platform: p.String(api.ClGetPlatformInfo, p.Handle, api.CL_PLATFORM_NAME),
		Version:  d.text(api.CL_DEVICE_VERSION), Driver: d.text(api.CL_DRIVER_VERSION),
		ComputeUnits: d.number(api.CL_DEVICE_MAX_COMPUTE_UNITS), Memory: d.number(api.CL_DEVICE_GLOBAL_MEM_SIZE)}
	d.version, _, _ = strings.Cut(strings.TrimPrefix(d.Version, "OpenCL "), " ")
	d.extensions = strings.Fields(d.text(api.CL_DEVICE_EXTENSIONS))
	d.itemSizes = trace.Arg{Data: d.info(api.CL_DEVICE_MAX_WORK_ITEM_SIZES)}.Words()
	d.groupSize = d.number(api.CL_DEVICE_MAX_WORK_GROUP_SIZE)
	if d.version >= "2.0" {
		d.svm = d.number(api.CL_DEVICE_SVM_CAPABILITIES)
	}
	return d
}

func (d *device) info(name uint64) []byte {
	return d.platform.Info(api.ClGetDeviceInfo, d.handle, name)
}
func (d *device) text(name uint64) string   { return trace.Text(d.info(name)) }
func (d *device) number(name uint64) uint64 { return trace.Number(d.info(name)) }

func (d *device) String() string { return fmt.Sprintf("%s (%s)", d.Name, d.Platform) }

// offers reports whether the device belongs to the version or lists the extension that a function is from.
func (d *device) offers(f *api.Func) bool {
	if strings.HasPrefix(f.Version, "cl_") {
		return slices.Contains(d.extensions, f.Version)
	}
	return d.version >= f.Version
}

// best returns the device that is likely to be the fastest.
func best(devices []*device) *device {
	rank := func(d *device) int { return slices.Index([]string{"cpu", "accelerator", "gpu"}, d.Type) }
	return slices.MaxFunc(devices, func(a, b *device) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ComputeUnits, b.ComputeUnits))
	})
}

// named returns the devices that a user's word can mean, which for none is all. An id, a type or a whole
// name beats part of a name.
func named(devices []*device, word string) ([]*device, error) {
	lower := strings.ToLower(strings.TrimSpace(word))
	for _, matches := range []func(d *device) bool{
		func(d *device) bool {
			return lower == "" || d.ID == lower || d.Type == lower || strings.ToLower(d.Name) == lower
		},
		func(d *device) bool {
			isKeyword := lower == "cpu" || lower == "gpu" || strings.Trim(lower, "0123456789:") == "" && strings.Contains(lower, ":")
			return !isKeyword && strings.Contains(strings.ToLower(d.Name+"\n"+d.Platform+"\n"+d.Version), lower)
		},
	} {
		if found := slices.DeleteFunc(slices.Clone(devices), func(d *device) bool { return !matches(d) }); len(found) > 0 {
			return found, nil
		}
	}
	var list strings.Builder
	for _, d := range devices {
		fmt.Fprintf(&list, "\n  %s  %s  %s", d.ID, d.Type, d)
	}
	return nil, fmt.Errorf("no device matches %q; name one that `cltape devices` lists:%s", word, &list)
}
