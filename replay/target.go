package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// target says which of this machine's devices stands for each recorded one.
type target struct {
	devices map[trace.Object]*device
	used    []*device // without repeats
	// same says that each recorded device has a twin of its own here, with the same name and driver.
	same bool
	// homeHere says that this machine has such twins, whether they are used or not.
	homeHere bool
	// sameVendor says that the platforms have the recorded names, so they know the same options.
	sameVendor bool
	// sameDriver says that they also take the recorded binaries.
	sameDriver  bool
	adaptations []string
}

// choose returns the target of a job. Where the word for --against could mean the device that it is
// to be compared with or another, it means the other. A reference on the same device drops the
// job's changes to the kernels.
func (j *job) choose(p *plan, all []*device) (*target, error) {
	candidates, err := named(all, j.Device)
	if err != nil {
		return nil, err
	}
	t := newTarget(p, candidates, all)
	t.homeHere = newTarget(p, all, all).same
	if j.Peer == nil || !j.Peer.Sends {
		return t, nil
	}
	if candidates, err = named(all, j.Against); err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(candidates), func(d *device) bool { return slices.Contains(t.used, d) })
	if len(others) > 0 {
		candidates = others
	}
	reference := newTarget(p, candidates, all)
	// With the same changes on the same device, any change would match itself.
	if j.altered() && slices.Equal(reference.used, t.used) {
		j.BuildOptions, j.Edits = "", nil
		reference.adaptations = append(reference.adaptations, "--against names the same device, so that side runs the kernels as recorded")
	}
	return reference, nil
}

func newTarget(p *plan, candidates, all []*device) *target {
	t := &target{devices: map[trace.Object]*device{}, same: true, sameVendor: true, sameDriver: true}
	t.assign(p, candidates, all)
	for _, recorded := range p.devices {
		d := t.devices[recorded.ID]
		t.sameVendor = t.sameVendor && d.Platform == p.platformOf(recorded)
		if !p.isTwin(recorded, d) || d.Driver != recorded.Text(api.CL_DRIVER_VERSION) {
			t.same, t.sameDriver = false, false
			t.adaptations = append(t.adaptations, fmt.Sprintf("%s (%s, driver %s) is replaced by %s",
				recorded.Name(), p.platformOf(recorded), recorded.Text(api.CL_DRIVER_VERSION), d))
		}
		if !slices.Contains(t.used, d) {
			t.used = append(t.used, d)
		}
	}
	if len(t.used) < len(p.devices) {
		t.same = false
		t.adaptations = append(t.adaptations, fmt.Sprintf("the work of %d devices runs on one", len(p.devices)))
	}
	return t
}

func refusal(name string, reasons []string) error {
	if len(reasons) == 0 {
		return nil
	}
	return fmt.Errorf("%s cannot be replayed:\n  - %s", name, strings.Join(reasons, "\n  - "))
}

func (p *plan) isTwin(recorded *trace.Info, d *device) bool {
	return d.Name == recorded.Text(api.CL_DEVICE_NAME) && (d.Platform == p.platformOf(recorded) || d.Name == "")
}

// assign gives each recorded device a twin if the first has one among the candidates and the others
// have theirs too. Otherwise all share one device, since a context cannot span platforms.
func (t *target) assign(p *plan, candidates, all []*device) {
	free := slices.Clone(all)
	one := best(candidates)
	for i, recorded := range p.devices {
		twins := slices.DeleteFunc(slices.Clone(free), func(d *device) bool {
			return !p.isTwin(recorded, d) || i == 0 && !slices.Contains(candidates, d) ||
				i > 0 && d.Platform == one.Platform && d.platform != one.platform
		})
		if len(twins) == 0 {
			for _, recorded := range p.devices {
				t.devices[recorded.ID] = one
			}
			return
		}
		twin := twins[max(0, slices.IndexFunc(twins, func(d *device) bool { return d.Driver == recorded.Text(api.CL_DRIVER_VERSION) }))]
		if t.devices[recorded.ID] = twin; i == 0 {
			one = twin
		}
		free = slices.DeleteFunc(free, func(d *device) bool { return d == twin })
	}
}
