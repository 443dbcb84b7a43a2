package replay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// call is a recorded call on its way to the driver.
type call struct {
	*trace.Call // with its outcome, even at the entry of a split call
	attachment
	split bool

	// What bind makes of it. A handler may change any of this.
	fn       *api.Func
	words    cl.Words
	objects  [api.MaxParams]entity // for each handle, or the first of a list, by the recorded position
	waits    []*event
	platform *cl.Platform
	result   uint64

	// For a command.
	needsEvent bool // the handler wants event, and will let go of it
	waitsLater bool // it blocked in the recording, and is submitted without blocking
	event      *event
}

func (c *call) object(name string) entity {
	if i := c.Func.Param(name); i >= 0 {
		return c.objects[i]
	}
	return nil
}

func (c *call) kernel() *kernel { return c.objects[c.Func.Kernel].(*kernel) }

func (c *call) word(name string) uint64 { return c.words[c.fn.Param(name)] }

// set changes an argument, if the function has it.
func (c *call) set(name string, word uint64) {
	if i := c.fn.Param(name); i >= 0 {
		c.words[i] = word
	}
}

// become makes c a call of another function, whose parameters take the arguments of the same names.
func (c *call) become(id api.ID) {
	from, words := c.fn, c.words
	c.fn, c.words = api.Funcs[id], cl.Words{}
	for i := range from.Params {
		c.set(from.Params[i].Name, words[i])
	}
}

// length says how many elements the driver reads behind a pointer: a constant, or another argument.
type length struct{ constant, param int }

// lengths holds them by api.ID and position. Strings, lists and colours end within a temporary's padding.
var lengths = func() (all [][]length) {
	for _, f := range api.Funcs {
		list := make([]length, len(f.Params))
		for i, p := range f.Params {
			if list[i].param = f.Param(p.Length); p.Length == "dims(work_dim)" {
				list[i].param = f.Param("work_dim")
			} else if p.Kind != api.String && p.Kind != api.Props {
				list[i].constant, _ = strconv.Atoi(p.Length)
			}
		}
		all = append(all, list)
	}
	return all
}()

// maxOutputs bounds the elements that a driver is asked to write.
const maxOutputs = 1 << 16

var errUnread = errors.New("the trace lacks the memory behind one of its pointers")

func errNoObject(kind api.ObjectKind, id uint64) error {
	return fmt.Errorf("it uses %s %d, which does not exist at that point", kind, id)
}

// bind translates a call's arguments. Addresses and opaque pointers become null, for a handler to fill in.
func (e *engine) bind(c *call) (err error) {
	f := c.Func
	c.fn, c.platform, c.waits, c.needsEvent, c.waitsLater, c.event = f, nil, c.waits[:0], false, false, nil
	c.words, c.objects = cl.Words{}, [api.MaxParams]entity{}
	for i := range f.Params {
		p, a := &f.Params[i], &c.Args[i]
		switch {
		case p.Indirect:
			if a.Pointer != trace.Null {
				err = e.bindPointer(c, i)
			} else if lengths[f.ID][i].constant > 0 && !p.Out && c.Status == 0 {
				err = errMalformed
			}
		case p.Kind == api.Handle:
			// Only the queue of a command buffer's command may be left out.
			if a.Word != 0 || p.Object != api.Queue || i == 0 {
				var o *object
				if o, err = e.bindObject(c, i, a.Word); err == nil {
					c.words[i] = o.knownHandle()
				}
			}
		case p.Kind != api.Address && p.Kind != api.Opaque:
			c.words[i] = a.Word
		}
		if err != nil {
			return err
		}
	}
	if c.platform == nil && f.ID != api.ClCreateContextFromType {
		return errMalformed
	}
	return nil
}

// bindObject finds an object that a parameter names.
func (e *engine) bindObject(c *call, position int, id uint64) (*object, error) {
	kind := c.Func.Params[position].Object
	o := e.objects.live.Get(trace.Object(id))
	if o == nil || o.kind != kind {
		return nil, errNoObject(kind, id)
	}
	if c.objects[position] == nil {
		c.objects[position] = o.whole
	}
	if c.platform == nil {
		c.platform = o.platform
	} else if c.platform != o.platform {
		return nil, errors.New("it mixes objects of two platforms")
	}
	if position == c.Func.WaitList {
		c.waits = append(c.waits, o.whole.(*event))
	}
	return o, nil
}

func (e *engine) bindPointer(c *call, position int) error {
	p, a, l := &c.Func.Params[position], &c.Args[position], lengths[c.Func.ID][position]
	count := uint64(l.constant)
	if l.param >= 0 {
		count = c.Args[l.param].Word
	}
	if p.Out {
		if count > maxOutputs {
			return errMalformed
		}
		c.words[position] = cl.Address(cl.Space(int(count) * p.Kind.Size()))
		return nil
	}
	if a.Pointer == trace.Unread || count > uint64(len(a.Data)) || count*uint64(p.Kind.Size()) > uint64(len(a.Data)) {
		return errUnread
	}
	data := cl.Space(len(a.Data))
	if c.words[position] = cl.Address(data); p.Kind != api.Handle {
		copy(data, a.Data)
		return nil
	}
	for i := range int(count) {
		o, err := e.bindObject(c, position, a.At(i))
		if err != nil {
			return err
		} else if count == 1 && o.kind == api.Event && cl.Behind() {
			c.words[position] = cl.Cell(&o.handle) // so a chain of commands needs no catching up
			break
		}
		binary.LittleEndian.PutUint64(data[8*i:], o.knownHandle())
	}
	return nil
}

// try makes the call as it stands, and returns its status.
func (c *call) try() (status int32) {
	c.result, status = c.platform.Invoke(c.fn.ID, &c.words)
	return status
}

// invoke makes the call. It returns nil only if it succeeded, as it did in the recording.
func (e *engine) invoke(c *call) error { return e.settle(c, c.try()) }
