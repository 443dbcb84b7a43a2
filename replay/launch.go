package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// The positions of the parameters of clEnqueueNDRangeKernel.
const launchDims, launchGlobal, launchLocal = 2, 4, 5

func init() { handle((*engine).launch, api.ClEnqueueNDRangeKernel, api.ClEnqueueTask) }

func (e *engine) launch(c *call) error {
	q, k := c.queue(), c.kernel()
	if err := e.readyKernel(k); err != nil {
		return err
	}
	if e.alone.task != nil && e.alone.wants(c.Launch) {
		return e.launchAlone(c)
	}
	if c.fn.ID == api.ClEnqueueTask && !e.target.sameDriver {
		c.become(api.ClEnqueueNDRangeKernel)
		c.words[launchDims], c.words[launchGlobal], c.words[launchLocal] = 1, cl.List(1), cl.List(1)
	}
	timed := e.sampleOf(c, q, k.signature.times)
	c.needsEvent = c.needsEvent || timed.weight > 0
	priors, err := e.beforeRetyping(k)
	if err != nil {
		return err
	}
	g, err := e.prepare(c)
	if err != nil {
		return err
	}
	e.watch.launching(c.Launch, k.signature)
	if err := e.submitLaunch(c, k, g); err != nil {
		return err
	}
	if c.Launch >= 0 {
		e.report.Launches++
	}
	e.wrote(&k.kernelState, writer{launch: c.Launch, call: c.Index, signature: k.signature, counts: e.countsOf(c, k)}, q)
	if timed.weight > 0 {
		err = e.keep(q, kept{event: c.event, sample: timed})
	}
	if e.job.Serial && err == nil {
		err = e.drain()
	}
	return cmp.Or(err, e.afterRetyping(priors), e.glance(k, q), e.checkpoint())
}

// sampleOf decides whether a launch is timed.
func (e *engine) sampleOf(c *call, q *queue, times *kernelTimes) sample {
	if !q.profiling || c.Launch < 0 || e.job.Timing == "off" {
		return sample{}
	} else if e.job.Timing == "all" {
		return sample{times, nil, 1}
	}
	items := int64(1)
	if c.fn.ID != api.ClEnqueueTask && c.words[launchGlobal] != 0 {
		for i := range c.words[launchDims] {
			items *= int64(cl.Load(c.words[launchGlobal] + 8*i))
		}
	}
	return times.sample(items)
}

func (e *engine) submitLaunch(c *call, k *kernel, g *gate) error {
	if e.canWait(c) && !e.mayResize(c) {
		c.putOff(k.signature.name)
		return e.submitted(c, g)
	}
	status, err := e.tryLaunch(c, k)
	if err == nil {
		err = e.settle(c, status)
	}
	if err != nil {
		return err
	}
	return e.submitted(c, g)
}

// readyKernel makes sure that a launch is given nothing that is gone, and can reach what the recorded one could.
func (e *engine) readyKernel(k *kernel) error {
	for i := range k.args {
		o := k.args[i].object
		if m, ok := o.(*memory); o != nil && o.base().handle == 0 || ok && m.storage != nil && m.storage.gone() {
			return fmt.Errorf("argument %d of %s is %s %d, which the program had released", i, k.signature.name, o.base().kind, o.base().id)
		}
	}
	if e.allocations.version == 0 || k.listed == e.allocations.version+1 {
		return nil
	}
	// SVM has no indirect access, so where it carries USM, every allocation is listed.
	if k.listed = e.allocations.version + 1; e.usmOnSVM(contextOf(k).device) {
		var all []uint64
		for a := range e.allocations.recorded.Values {
			if a.context == contextOf(k) {
				all = append(all, a.ours)
			}
		}
		_ = k.platform.Do(api.ClSetKernelExecInfo, k.handle, api.CL_KERNEL_EXEC_INFO_SVM_PTRS, 8*uint64(len(all)), cl.List(all...))
	}
	return nil
}

// reachesAll reports whether a launch may follow pointers to any allocation that something points to.
func (e *engine) reachesAll(s *kernelState) bool {
	for name, words := range s.execInfo {
		if !execInfos[name] && words[0] != 0 {
			return true
		}
	}
	for i := range s.args {
		if m, ok := s.args[i].object.(*memory); ok && m.storage != nil && m.storage.holdsPointers {
			return true
		}
		for _, address := range s.args[i].addresses {
			if a := lookup(&e.allocations.recorded, address); a != nil && a.holdsPointers {
				return true
			}
		}
	}
	return false
}

// wrote takes note of what a queue's latest command, a launch, could write.
func (e *engine) wrote(s *kernelState, w writer, q *queue) {
	given := true
	var racy *race
	if e.job.Racing != nil {
		racy = e.raceOfLaunch(s, w)
	}
	mark := func(st *storage, start, end uint64) {
		w.retyped = e.retypesRange(w.element, st, start, end)
		st.writers.Set(start, end, w)
		st.exposed, st.race = true, worse(st.race, racy)
		e.reach(st, q, given)
		e.steps.mark(st)
	}
	params := w.signature.params
	for i := range s.args {
		if m, ok := s.args[i].object.(*memory); ok && m.storage != nil && !m.readOnly && !params[i].readOnly {
			if w.element, w.base = params[i].element, m.offset; m.image != nil {
				w.element = m.image.element
			}
			mark(m.storage, m.offset, m.offset+m.size)
		}
	}
	if e.allocations.version == 0 {
		return
	}
	// What it reaches without an argument keeps the type that an earlier launch gave it.
	indirect := func(a *allocation) {
		if a != nil && !a.freed {
			old := a.writers.At(0).Value
			if w.element, w.base = old.element, old.base; a.writers.Len() <= 1 && old.element == nil {
				mark(a.storage, 0, a.size)
			} else {
				mark(a.storage, 0, 0)
			}
		}
	}
	if given = false; e.reachesAll(s) {
		for _, a := range e.allocations.named {
			indirect(a)
		}
	}
	for name, words := range s.execInfo {
		for i := 0; i < len(words) && execInfos[name]; i++ {
			indirect(lookup(&e.allocations.recorded, words[i]))
		}
	}
	// Several arrays may share an allocation. Each is taken to last until the next begins.
	type target struct {
		address uint64
		element *element
	}
	var targets []target
	given = true
	for i := range s.args {
		for _, address := range s.args[i].addresses {
			if !params[i].readOnly {
				targets = append(targets, target{address, params[i].element})
			}
		}
	}
	slices.SortFunc(targets, func(a, b target) int { return cmp.Compare(a.address, b.address) })
	for _, t := range targets {
		if a := lookup(&e.allocations.recorded, t.address); a != nil {
			w.element, w.base = t.element, t.address-a.address
			mark(a.storage, w.base, a.size)
		}
	}
}

// resizing is a change of a kernel's work-group size.
type resizing struct {
	Kernel, Text string
	Record       int64 // of its first launch
}

// mayResize reports whether a launch has a work-group size that the device may refuse.
func (e *engine) mayResize(c *call) bool {
	return c.fn.ID != api.ClEnqueueTask && c.words[launchLocal] != 0 && c.words[launchGlobal] != 0 && c.Status == 0 && !e.faithful()
}

// tryLaunch launches a kernel with the recorded work-group size, or with one that the device takes.
func (e *engine) tryLaunch(c *call, k *kernel) (status int32, err error) {
	if !e.mayResize(c) {
		return c.try(), nil
	}
	d, s, size := c.queue().device, k.signature, 8*c.words[launchDims]
	asked := trace.Arg{Data: cl.At(c.words[launchLocal], size)}
	refused := func() bool {
		status = c.try()
		return status == api.CL_INVALID_WORK_GROUP_SIZE || status == api.CL_INVALID_WORK_ITEM_SIZE || status == api.CL_OUT_OF_RESOURCES
	}
	// Some drivers check nothing, and some take more for a kernel than they say they do.
	if withinLimits(asked, d.root) && !refused() {
		return status, nil
	}
	var local []uint64
	for _, limit := range []uint64{d.root.groupSize, k.platform.Number(api.ClGetKernelWorkGroupInfo, k.handle, d.handle, api.CL_KERNEL_WORK_GROUP_SIZE)} {
		local = fitGroup(trace.Arg{Data: cl.At(c.words[launchGlobal], size)}.Words(), asked.Words(), d.root.itemSizes, max(limit, 1))
		if c.words[launchLocal] = cl.List(local...); !refused() {
			break
		}
	}
	if status == api.CL_INVALID_WORK_GROUP_SIZE {
		return 0, fmt.Errorf("%s takes neither the work-group size %s of kernel %s nor a smaller one", d.root, sizeText(asked.Words()), s.name)
	}
	if slices.Equal(local, asked.Words()) {
		return status, nil
	}
	if status == 0 && !slices.ContainsFunc(e.report.Resized, func(r resizing) bool { return r.Kernel == s.name }) {
		text := fmt.Sprintf("kernel %s runs in work-groups of %s instead of %s", s.name, sizeText(local), sizeText(asked.Words()))
		e.report.Resized = append(e.report.Resized, resizing{s.name, text, e.record})
		e.adapt("%s", text)
	}
	return status, nil
}

func withinLimits(local trace.Arg, d *device) bool {
	total := uint64(1)
	for i := range min(local.Len(), len(d.itemSizes)) {
		if total *= local.At(i); local.At(i) > d.itemSizes[i] {
			return false
		}
	}
	return total <= d.groupSize
}

// fitGroup shrinks a work-group until it divides the global size and is within the limits.
func fitGroup(global, local, itemSizes []uint64, limit uint64) []uint64 {
	shrink := func(i int, most uint64) {
		for local[i] = max(most, 1); global[i]%local[i] != 0; {
			local[i]--
		}
	}
	const anyDevice = 1 << 16
	for i := range local {
		if local[i] = min(local[i], anyDevice); i < len(itemSizes) {
			local[i] = min(local[i], itemSizes[i])
		}
		shrink(i, local[i])
	}
	for {
		total := 1.0
		for _, n := range local {
			total *= float64(n)
		}
		if total <= float64(limit) {
			return local
		}
		largest := slices.Index(local, slices.Max(local))
		shrink(largest, max(local[largest]/2, uint64(float64(local[largest]*limit)/total)))
	}
}

func sizeText(size []uint64) (text string) {
	for i, n := range size {
		if i > 0 {
			text += "x"
		}
		text += fmt.Sprint(n)
	}
	return text
}
