package replay

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Extraction and tuning run some launches alone, on a queue of their own, with all else at rest. A marker
// takes such a launch's place in its queue. If a user event holds the launch back, its inputs are not ready,
// so it runs once that is set; until then another user event holds back whatever follows it.

// task is what a worker does with the launches that it runs alone.
type task interface {
	wants(launch int64) bool
	// run is called when the launch's inputs are ready. It must leave memory as the launch does.
	run(*solo) error
	// end is called after the last call, and completes the report.
	end() error
}

// soloist is the state of a run that has a task.
type soloist struct {
	task
	held []*solo
}

// solo is a launch that runs alone.
type solo struct {
	e                     *engine
	number, call          int64
	queue                 *queue
	kernel                *kernel
	offset, global, local []uint64
	own                   uint64 // the queue that it runs on

	// For one that is held back.
	state       kernelState
	ready, done *event
}

func (e *engine) launchAlone(c *call) error {
	s := &solo{e: e, number: c.Launch, call: c.Index, queue: c.queue(), kernel: c.kernel(), global: []uint64{1}, local: []uint64{1}}
	if c.Func.ID != api.ClEnqueueTask {
		sizes := func(name string) []uint64 {
			if a := c.Arg(name); a.Pointer == trace.Read {
				return a.Words()[:c.words[launchDims]]
			}
			return nil
		}
		s.offset, s.global, s.local = sizes("global_offset"), sizes("global_size"), sizes("local_size")
	}
	if len(s.global) == 0 {
		return fmt.Errorf("launch %d has no work items", s.number)
	}
	if e.unset > 0 {
		if err := s.holdBack(c); err != nil {
			return err
		}
	}
	if err := e.skipCommand(c); err != nil {
		return err
	}
	e.wrote(&s.kernel.kernelState, writer{launch: s.number, call: s.call, signature: s.kernel.signature}, s.queue)
	if s.ready == nil {
		return s.start()
	}
	return e.resumeAlone()
}

// holdBack makes c wait for the launch that it stands for.
func (s *solo) holdBack(c *call) error {
	e := s.e
	ready := ownCall(api.ClEnqueueMarkerWithWaitList, s.queue, c.waits)
	if err := e.skipCommand(ready); err != nil {
		return err
	}
	done, err := e.ownUserEvent(contextOf(s.queue))
	if err != nil {
		return err
	}
	s.state, s.ready, s.done = s.kernel.clone(), ready.event, done
	for _, o := range s.needs() {
		o.base().holds++
	}
	c.setWaits([]*event{s.done})
	e.alone.held = append(e.alone.held, s)
	return nil
}

// needs returns the objects that the program may release while the launch is held back.
func (s *solo) needs() []entity {
	objects := []entity{s.queue, s.kernel}
	for _, a := range s.state.args {
		if a.object != nil {
			objects = append(objects, a.object)
		}
	}
	return objects
}

// resumeAlone runs the launches that nothing holds back any more.
func (e *engine) resumeAlone() error {
	for i := 0; i < len(e.alone.held); i++ {
		if s := e.alone.held[i]; s.ready.gate.holder() == nil {
			e.alone.held = append(e.alone.held[:i], e.alone.held[i+1:]...)
			if err := s.resume(); err != nil {
				return err
			}
			i = -1 // its end may have freed an earlier one
		}
	}
	return nil
}

func (s *solo) resume() error {
	e, k := s.e, s.kernel
	if err := e.wait(s.ready); err != nil {
		return err
	}
	if int32(k.platform.Number(api.ClGetEventInfo, s.ready.handle, api.CL_EVENT_COMMAND_EXECUTION_STATUS)) < 0 {
		return fmt.Errorf("launch %d never ran, as an event that it waited for failed", s.number)
	}
	current := k.kernelState
	err := cmp.Or(e.restoreKernel(k, s.state), e.readyKernel(k))
	if err == nil {
		err = s.start()
	}
	_ = e.restoreKernel(k, current) // an argument that is refused now must be set again before a launch
	err = cmp.Or(err, e.setOwnUserEvent(s.done), e.letGo(s.ready))
	for _, o := range s.needs() {
		err = cmp.Or(err, e.letGo(o))
	}
	return err
}

// start hands the launch to the task.
func (s *solo) start() (err error) {
	if err := s.e.drain(); err != nil {
		return err
	}
	p := s.queue.platform
	if s.own, err = p.Make(api.ClCreateCommandQueue, contextOf(s.queue).handle, s.queue.device.handle, api.CL_QUEUE_PROFILING_ENABLE); err != nil {
		return err
	}
	defer p.Do(api.ClReleaseCommandQueue, s.own)
	return s.e.alone.run(s)
}

// bound returns the call that enqueues the launch in work-groups of a size, or of the driver's choice if nil.
func (s *solo) bound(local []uint64) *call {
	c := ownCall(api.ClEnqueueNDRangeKernel, s.queue, nil)
	c.words = cl.Words{s.own, s.kernel.handle, uint64(len(s.global)), cl.List(s.offset...), cl.List(s.global...), cl.List(local...)}
	c.set("event", cl.List(0))
	s.e.watch.beat++
	s.e.watch.launching(s.number, s.kernel.signature)
	return c
}

// finish waits for a call from bound that returned a status. It returns how long the launch ran, or 0 if the
// driver does not say.
func (s *solo) finish(c *call, status int32) (int64, error) {
	defer s.e.watch.settle()
	if status != 0 {
		return 0, cl.Status(status)
	}
	v := event{object: object{platform: c.platform, handle: cl.Load(c.word("event"))}}
	defer c.platform.Do(api.ClReleaseEvent, v.handle)
	err := c.platform.Do(api.ClWaitForEvents, 1, cl.List(v.handle))
	duration, _ := v.duration()
	return duration, err
}

// run runs the launch once and returns how long that took.
func (s *solo) run(local []uint64) (int64, error) {
	c := s.bound(local)
	return s.finish(c, c.try())
}

// runAdapted runs the launch as a replay does, and keeps the work-group size that the device took.
func (s *solo) runAdapted() error {
	c := s.bound(s.local)
	status, err := s.e.tryLaunch(c, s.kernel)
	if err != nil {
		return err
	}
	for i := range s.local {
		s.local[i] = cl.Load(c.words[launchLocal] + 8*uint64(i))
	}
	_, err = s.finish(c, status)
	return err
}

// runJob is run with the job's task, if it has one.
func (e *engine) runJob() (err error) {
	if e.job.Cut != nil {
		e.alone.task, err = newCutter(e)
	} else if e.job.Trial != nil {
		e.alone.task = &trier{trial: e.job.Trial}
	}
	if err == nil {
		err = e.run()
	}
	if err != nil || e.alone.task == nil {
		return err
	}
	if len(e.alone.held) > 0 {
		return fmt.Errorf("launch %d never ran, as it waits for a user event that nothing sets", e.alone.held[0].number)
	}
	return e.alone.end()
}

// stopShort returns why a run ended before it came to a launch that its task wants.
func (e *engine) stopShort() error {
	if n := len(e.report.Differences); n > 0 {
		d := e.report.Differences[n-1]
		return fmt.Errorf("the replay stopped before the launch: call %d (%s) gave %s, recorded %s", d.Call, d.Function, d.Actual, d.Expected)
	}
	return errors.New("the replay stopped before the launch")
}
