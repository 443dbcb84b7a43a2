package replay

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

type kernel struct {
	object
	signature *signature
	kernelState
	// listed is the version of the allocations for which indirect access was last spelt out, plus 1.
	listed int
}

// kernelState is what a launch is given.
type kernelState struct {
	args     []argument
	execInfo map[uint64][]uint64 // the recorded words of each setting
}

// argument is the value of a parameter.
type argument struct {
	// As recorded.
	function  api.ID // 0 until it is set
	size      uint64
	value     trace.Arg // for a pointer, Data holds the address
	version   int       // of the allocations when it was set
	object    entity    // the memory object, sampler or queue that it is
	addresses []uint64  // of allocations, that it is or holds
}

func (s *kernelState) clone() kernelState {
	clone := kernelState{args: slices.Clone(s.args), execInfo: maps.Clone(s.execInfo)}
	for i := range clone.args {
		a := &clone.args[i]
		a.value.Data, a.addresses = bytes.Clone(a.value.Data), slices.Clone(a.addresses)
	}
	return clone
}

// The positions of the parameters of the functions that set an argument.
const argIndex, argSize, argValue, argPointer = 1, 2, 3, 2

func init() {
	handle((*engine).createKernel, api.ClCreateKernel)
	handle((*engine).createKernels, api.ClCreateKernelsInProgram)
	handle((*engine).cloneKernel, api.ClCloneKernel)
	handle((*engine).setRefusedValue, api.ClSetKernelArg)
	handle((*engine).setPointer, api.ClSetKernelArgSVMPointer, api.ClSetKernelArgMemPointerINTEL)
}

func (e *engine) createKernel(c *call) error {
	_, err := e.makeKernel(c, c.objects[0].(*program), trace.Object(c.Result), c.Arg("name").Text())
	return err
}

// createKernels makes them one by one, since drivers list a program's kernels in different orders.
func (e *engine) createKernels(c *call) error {
	for _, id := range c.Arg("kernels").Words() {
		if name, ok := e.plan.kernelNames[trace.Object(id)]; ok {
			if _, err := e.makeKernel(c, c.objects[0].(*program), trace.Object(id), name); err != nil {
				return err
			}
		}
	}
	return nil
}

// cloneKernel does without clCloneKernel, which older drivers lack.
func (e *engine) cloneKernel(c *call) error {
	if c.Status != 0 {
		return nil
	}
	original := c.kernel()
	k, err := e.makeKernel(c, original.parent.(*program), trace.Object(c.Result), original.signature.name)
	if err != nil {
		return err
	}
	return e.restoreKernel(k, original.clone())
}

func (e *engine) makeKernel(c *call, p *program, id trace.Object, name string) (*kernel, error) {
	if p.substituted {
		if err := e.realize(p); err != nil {
			return nil, err
		}
	}
	if c.Func.ID != api.ClCreateKernel || c.Status == 0 {
		c.fn, c.words = api.Funcs[api.ClCreateKernel], cl.Words{p.handle, cl.Text(name)}
	}
	if err := e.invoke(c); err != nil {
		return nil, err
	}
	k := &kernel{object: newObject(api.Kernel, c.result, p), signature: e.signatureOf(p, name, c.result)}
	k.args = make([]argument, len(k.signature.params))
	e.objects.add(id, k)
	return k, nil
}

// argument returns the one that a call sets, which bind may not have seen.
func (e *engine) argument(c *call) (k *kernel, index int, err error) {
	const maxParams = 4096
	k, ok := e.objects.get(trace.Object(c.Args[0].Word)).(*kernel)
	if !ok {
		return nil, 0, errNoObject(api.Kernel, c.Args[0].Word)
	} else if c.Args[argIndex].Word >= maxParams {
		return nil, 0, errMalformed
	}
	// The driver may not have said how many there are.
	if index = int(c.Args[argIndex].Word); index >= len(k.args) {
		k.args = append(k.args, make([]argument, index+1-len(k.args))...)
		k.signature.params = append(k.signature.params, make([]param, max(0, len(k.args)-len(k.signature.params)))...)
	}
	return k, index, nil
}

// setValue replays a successful clSetKernelArg.
func (e *engine) setValue(c *call) error {
	k, index, err := e.argument(c)
	if err != nil {
		return err
	}
	a, size, value := &k.args[index], c.Args[argSize].Word, &c.Args[argValue]
	if value.Pointer != trace.Null && uint64(len(value.Data)) != size {
		return errUnread
	}
	// Many programs set every argument for each launch. Skipping those that stay pays for the replay's own work.
	if a.function == api.ClSetKernelArg && a.size == size && a.value.Word == value.Word && a.value.Pointer == value.Pointer &&
		a.version == e.allocations.version && string(a.value.Data) == string(value.Data) && !e.job.recording() {
		return nil
	}
	a.function, a.size, a.value.Word, a.value.Pointer = api.ClSetKernelArg, size, value.Word, value.Pointer
	a.value.Data = append(a.value.Data[:0], value.Data...)
	return e.settle(c, e.setArg(k, index, true))
}

// setRefusedValue replays a clSetKernelArg that failed, unless its value may be a handle of the program's.
func (e *engine) setRefusedValue(c *call) error {
	if len(c.Args[argValue].Data) >= 8 {
		return nil
	}
	return e.invoke(c)
}

func (e *engine) setPointer(c *call) error {
	k, index, err := e.argument(c)
	if err != nil || c.Status != 0 {
		return err
	}
	a := &k.args[index]
	a.function, a.size = c.fn.ID, 8
	a.value = trace.Arg{Pointer: trace.Read, Data: binary.LittleEndian.AppendUint64(a.value.Data[:0], c.Args[argPointer].Word)}
	return e.settle(c, e.setArg(k, index, true))
}

// setArg gives the driver an argument, translated for this run. If it may wait, it joins any calls that are put off.
func (e *engine) setArg(k *kernel, index int, mayWait bool) int32 {
	function, third, fourth := e.translate(k, index)
	if !mayWait || !cl.Behind() || !k.platform.CanPutOff(function) {
		_, status := k.platform.Invoke(function, &cl.Words{k.handle, uint64(index), third, fourth})
		return status
	}
	words := k.platform.Later(cl.Origin{Call: e.watch.call, Launch: -1, Function: e.watch.function}, function)
	words[0], words[1], words[2], words[3] = k.handle, uint64(index), third, fourth
	return 0
}

// translate settles what an argument's bytes are. It returns the function that sets it in this run, with the
// words that follow the kernel and the index.
func (e *engine) translate(k *kernel, index int) (function api.ID, third, fourth uint64) {
	a, p := &k.args[index], &k.signature.params[index]
	a.object, a.addresses, a.version = nil, a.addresses[:0], e.allocations.version
	if a.value.Pointer != trace.Read {
		return api.ClSetKernelArg, a.size, 0
	} else if a.size < 8 {
		return api.ClSetKernelArg, a.size, cl.Temp(a.value.Data)
	}
	likeHandle := a.value.Word != 0 && a.size == 8 && !p.isNumber
	if likeHandle {
		if o := e.objects.get(trace.Object(a.value.Word)); o != nil && o.base().platform == k.platform && p.takes(o.base().kind) {
			a.object = o
			return api.ClSetKernelArg, a.size, cl.List(o.base().handle)
		}
	}
	word := a.value.At(0)
	isPointer := a.function != api.ClSetKernelArg ||
		a.size == 8 && word != 0 && (p.isHandle || likeHandle && !p.isTypedef && e.allocations.find(word) == nil)
	if !isPointer {
		return api.ClSetKernelArg, a.size, e.relocateValue(a)
	}
	ours, target := e.allocations.pointer(word)
	if target == nil {
		return api.ClSetKernelArg, a.size, cl.List(0) // a handle or a pointer that was no longer valid
	}
	if a.addresses = append(a.addresses, word); target.usm {
		return api.ClSetKernelArgMemPointerINTEL, ours, 0
	}
	return api.ClSetKernelArgSVMPointer, ours, 0
}

// relocateValue returns a temporary copy of a value, such as a struct, with this run's pointers in it.
func (e *engine) relocateValue(a *argument) uint64 {
	value := cl.Temp(a.value.Data)
	eachPointer(&e.allocations.recorded, cl.At(value, a.size), 0, func(place []byte, address uint64) {
		if ours, target := e.allocations.pointer(address); target != nil {
			binary.LittleEndian.PutUint64(place, ours)
			a.addresses = append(a.addresses, address)
		}
	})
	return value
}

// restoreKernel gives a kernel a state that it or its like had.
func (e *engine) restoreKernel(k *kernel, state kernelState) (err error) {
	k.kernelState, k.listed = state, 0
	for i := range k.args {
		if k.args[i].function != 0 {
			err = cmp.Or(err, cl.Check(e.setArg(k, i, false)))
		}
	}
	for name := range k.execInfo {
		e.setExecInfo(k, name)
	}
	return err
}
