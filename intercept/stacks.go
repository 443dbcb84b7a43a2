package intercept

// #include "shim/protocol.h"
import "C"

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/cltape/cltape/intercept/stack"
	"github.com/cltape/cltape/trace"
	"github.com/zeebo/xxh3"
)

const (
	// maxStacks is how many stacks are remembered. One that is forgotten is stored again under a new id.
	maxStacks = 1 << 16
	// retryEvery is how often a stack is named anew while debug information is loading.
	retryEvery = time.Second
)

// stacks tells the shim how to unwind, and turns the return addresses that it finds into Stack records.
type stacks struct {
	process *stack.Process
	unloads uint64
	last    uint32
	// The ids of stacks, by the hashes of their return addresses and of their frames. An unloaded library
	// changes what the former mean.
	byAddresses, byFrames map[xxh3.Uint128]uint32
	retry                 time.Time
}

func newStacks(pid int) stacks {
	return stacks{process: stack.NewProcess(pid), byAddresses: map[xxh3.Uint128]uint32{}, byFrames: map[xxh3.Uint128]uint32{}}
}

var unwindKinds = [...]C.int{stack.Outermost: C.UNWIND_END, stack.StackPointer: C.UNWIND_SP,
	stack.FramePointer: C.UNWIND_FP, stack.Realigned: C.UNWIND_REALIGNED}

// rule answers a REC_UNWIND.
func (s *stacks) rule(returnAddress, unloads uint64) uint64 {
	if unloads != s.unloads {
		s.unloads = unloads
		s.process.Refresh()
		clear(s.byAddresses)
	}
	r := s.process.Rule(returnAddress)
	return uint64(C.pack_rule(unwindKinds[r.Base], C.int64_t(r.Offset), C.int64_t(r.SavedPC), C.int64_t(r.SavedFP)))
}

// stack returns the id of a list of return addresses, and writes its record if it is new.
func (d *decoder) stack(addresses []uint64) uint32 {
	s := &d.stacks
	if len(s.byAddresses) >= maxStacks || !s.retry.IsZero() && time.Now().After(s.retry) {
		clear(s.byAddresses)
		s.retry = time.Time{}
	}
	key := xxh3.Hash128(bytesOf(addresses))
	if id, known := s.byAddresses[key]; known {
		return id
	}
	frames := s.frames(addresses)
	content := xxh3.Hash128(fmt.Append(nil, frames))
	id := s.byFrames[content]
	if id == 0 && frames != nil {
		if len(s.byFrames) >= maxStacks {
			clear(s.byFrames)
		}
		s.last++
		id, s.byFrames[content] = s.last, s.last
		d.write(&trace.Stack{ID: id, Frames: frames})
	}
	s.byAddresses[key] = id
	return id
}

// frames leaves out the shim, where the walk began, and a loader that led to it as a layer.
func (s *stacks) frames(addresses []uint64) (all []trace.Frame) {
	var shim string
	for i, address := range addresses {
		frames, final := s.process.Frames(address)
		if frames == nil {
			break
		}
		if !final && s.retry.IsZero() {
			s.retry = time.Now().Add(retryEvery)
		}
		if module := frames[0].Module; i == 0 {
			shim = module
		} else if module != shim && (all != nil || !strings.HasPrefix(filepath.Base(module), "libOpenCL.so")) {
			all = append(all, frames...)
		}
	}
	return all[:min(len(all), trace.MaxFrames)]
}
