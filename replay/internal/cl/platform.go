package cl

import (
	"errors"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// Status is an OpenCL error.
type Status int32

func (s Status) Error() string { return api.StatusName(int32(s)) }

// Check turns a status code into an error, or nil.
func Check(status int32) error {
	if status == 0 {
		return nil
	}
	return Status(status)
}

// Platform is one driver's functions.
type Platform struct {
	Handle    uint64
	functions []uint64 // by api.ID; 0 until looked up
}

const absent = 1

func newPlatform(handle uint64) *Platform { return &Platform{handle, make([]uint64, len(api.Funcs))} }

// Platforms returns the machine's platforms, or says why there is none.
func Platforms() (platforms []*Platform, err error) {
	if _, err := loader(); err != nil {
		return nil, err
	}
	for _, handle := range newPlatform(0).Enumerate(api.ClGetPlatformIDs) {
		platforms = append(platforms, newPlatform(handle))
	}
	if platforms == nil {
		return nil, ErrNoDevice
	}
	return platforms, nil
}

// ErrNoDevice says that the loader found nothing to run on.
var ErrNoDevice = errors.New("this machine has no OpenCL device; " + installAdvice + ", and check OCL_ICD_VENDORS")

func (p *Platform) function(id api.ID) uint64 {
	if p.functions[id] != 0 {
		return p.functions[id]
	}
	// The shim wraps only the pointers that it sees being taken.
	withHiding(0, func() {
		var fn uint64
		if f := api.Funcs[id]; strings.HasPrefix(f.Version, "cl_") {
			fn, _ = p.call(api.ClGetExtensionFunctionAddressForPlatform, p.Handle, Text(f.Name))
		} else {
			library, _ := loader()
			fn = symbol(library, f.Name)
		}
		p.functions[id] = max(fn, absent)
	})
	return p.functions[id]
}

// Invoke calls a function and returns its result and its status. It supplies errcode_ret itself.
func (p *Platform) Invoke(id api.ID, words *Words) (result uint64, status int32) {
	f, fn := api.Funcs[id], p.function(id)
	if fn == absent {
		return 0, api.CL_INVALID_OPERATION
	}
	if f.Result.Kind == api.Status {
		return 0, int32(invoke(fn, words))
	}
	if last := len(f.Params) - 1; f.Params[last].Kind == api.Errcode {
		words[last] = List(0)
		result = invoke(fn, words)
		return result, int32(Load(words[last]))
	}
	if result = invoke(fn, words); result == 0 && f.Result.Kind == api.Address {
		status = api.CL_MEM_OBJECT_ALLOCATION_FAILURE
	}
	return result, status
}

func (p *Platform) call(id api.ID, args ...uint64) (uint64, int32) {
	var words Words
	copy(words[:], args)
	return p.Invoke(id, &words)
}

// Make calls a function that returns an object or an address. Arguments left off are 0.
func (p *Platform) Make(id api.ID, args ...uint64) (uint64, error) {
	result, status := p.call(id, args...)
	return result, Check(status)
}

// Do calls a function for its effect. Arguments left off are 0.
func (p *Platform) Do(id api.ID, args ...uint64) error {
	_, status := p.call(id, args...)
	return Check(status)
}

// fetch calls a function whose last three parameters are a capacity, a place and a count of units.
func (p *Platform) fetch(id api.ID, unit int, args []uint64) (answer []byte) {
	Unrecorded(func() {
		var words Words
		n := copy(words[:], args)
		words[n+2] = List(0)
		if _, status := p.Invoke(id, &words); status != 0 || Load(words[n+2]) == 0 {
			return
		}
		words[n] = Load(words[n+2])
		space := Space(unit * int(words[n]))
		words[n+1] = Address(space)
		if _, status := p.Invoke(id, &words); status == 0 {
			answer = space
		}
	})
	return answer
}

// Enumerate returns what a function such as clGetDeviceIDs lists, given its first arguments.
func (p *Platform) Enumerate(id api.ID, args ...uint64) []uint64 {
	return trace.Arg{Data: p.fetch(id, 8, args)}.Words()
}

// Info returns the temporary answer of a clGet...Info function, given its arguments up to param_name.
// It is nil if the query fails.
func (p *Platform) Info(id api.ID, args ...uint64) []byte { return p.fetch(id, 1, args) }

// Number is Info for a number.
func (p *Platform) Number(id api.ID, args ...uint64) uint64 { return trace.Number(p.Info(id, args...)) }

// String is Info for a string.
func (p *Platform) String(id api.ID, args ...uint64) string { return trace.Text(p.Info(id, args...)) }
