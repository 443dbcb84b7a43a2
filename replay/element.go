package replay

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/compare"
)

// element is the type that a kernel's parameter points to, or an image's channel.
type element struct {
	layout compare.Type
	known  bool // layout is all that will be known
	lanes  int  // how often layout repeats in one vector or pixel, if more than once
	// What it takes to ask the compiler.
	name   string
	units  []*trace.Unit
	device *device
}

var typeName = regexp.MustCompile(`^(struct |union )?[A-Za-z_]\w*$`)

// elementOf returns the element of a pointer type, as a driver's argument info names it.
func (p *program) elementOf(pointer string) *element {
	name := strings.TrimSpace(strings.TrimSuffix(pointer, "*"))
	if p.elements[name] == nil {
		layout := compare.Named(name)
		p.elements[name] = &element{layout: layout, known: layout != nil || name == "void" || !typeName.MatchString(name),
			name: name, units: p.Units, device: contextOf(p).device}
		if len(layout) == 1 {
			p.elements[name].lanes = compare.Lanes(name)
		}
	}
	return p.elements[name]
}

// storeSize returns how finely the host and a kernel can share an array of the type, up to 4 bytes.
func (t *element) storeSize() int {
	if t == nil || len(t.layout) != 1 {
		return 4
	}
	return min(t.layout[0].Size(), 4)
}

// typeOf returns the layout of what a writer wrote. Only if it matters does it go to the compiler for that.
func (e *engine) typeOf(w writer, matters bool) compare.Type {
	if w.signature == nil {
		return nil
	}
	t := w.element
	if t != nil && !t.known && matters {
		t.known = true
		inPrivate(func() { t.layout = e.probe(t) })
	}
	// Kernels that take an offset in bytes declare their arrays as characters.
	if t == nil || t.layout == nil || len(t.layout) == 1 && t.layout[0].Size() == 1 {
		if assumed := compare.Named(e.job.Assume); assumed != nil || t == nil {
			return assumed
		}
	}
	return t.layout
}

// probe learns the layout of a typedef or a struct, which argument info gives only the name of. It adds
// a kernel to the source that sets every scalar of the type to 1 and to -1, and looks at the bytes.
func (e *engine) probe(t *element) compare.Type {
	// The count of values is a multiple of every vector's length.
	const values, maxSize = 96, 1024
	i := slices.IndexFunc(t.units, func(unit *trace.Unit) bool {
		source, _ := e.file.LoadBlob(unit.Code)
		return !unit.IL && (len(t.units) == 1 || bytes.Contains(source, []byte(t.name)))
	})
	if i < 0 {
		return nil
	}
	suffix := fmt.Sprintf(`
#pragma clang diagnostic ignored "-Wint-conversion"
__kernel void cltape_probe(__global ulong *cltape_out) {
  %[1]s cltape_one[%[2]d] = {%[3]s}, cltape_minus_one[%[2]d] = {%[4]s};
  cltape_out[0] = sizeof(%[1]s);
  for (uint cltape_i = 0; cltape_i < sizeof(%[1]s) && cltape_i < %[5]d; cltape_i++) {
    ((__global uchar *)(cltape_out + 1))[cltape_i] = ((uchar *)cltape_one)[cltape_i];
    ((__global uchar *)(cltape_out + 1))[%[5]d + cltape_i] = ((uchar *)cltape_minus_one)[cltape_i];
  }
}
`, t.name, values, strings.Repeat("1,", values), strings.Repeat("-1,", values), maxSize)
	// The program's own context may be gone by now. Each step fails if the one before did.
	p := t.device.platform
	x, release := e.privateContext(t.device)
	defer release()
	program, err := e.construct(x, slices.Concat(t.units[i:i+1], t.units[:i], t.units[i+1:]), suffix)
	defer p.Do(api.ClReleaseProgram, program)
	if err != nil {
		return nil
	}
	kernel, _ := p.Make(api.ClCreateKernel, program, cl.Text("cltape_probe"))
	defer p.Do(api.ClReleaseKernel, kernel)
	answer := cl.Space(8 + 2*maxSize)
	buffer, _ := p.Make(api.ClCreateBuffer, x.handle, 0, uint64(len(answer)))
	defer p.Do(api.ClReleaseMemObject, buffer)
	if p.Do(api.ClSetKernelArg, kernel, 0, 8, cl.List(buffer)) != nil ||
		p.Do(api.ClEnqueueNDRangeKernel, x.ownQueue(&x.quiet), kernel, 1, 0, cl.List(1)) != nil ||
		p.Do(api.ClEnqueueReadBuffer, x.quiet, buffer, 1, 0, uint64(len(answer)), cl.Address(answer)) != nil || trace.Number(answer) > maxSize {
		return nil
	}
	size := trace.Number(answer)
	return compare.FromSamples(answer[8:][:size], answer[8+maxSize:][:size])
}
