package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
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
	return cmp.Or(err, e.afterRetyping(priors), e.glanceAfter(k, q), e.checkpoint())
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
			if a := pointee(&e.allocations.recorded, address); a != nil && a.holdsPointers {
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
			indirect(pointee(&e.allocations.recorded, words[i]))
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
		if a := pointee(&e.allocations.recorded, t.address); a != nil {
			w.element, w.base = t.element, t.address-a.address
			mark(a.storage, w.base, a.size)
		}
	}
}
