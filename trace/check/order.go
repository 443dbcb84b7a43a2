package check

import (
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/lookup"
)

// The order of commands is kept in vector clocks. Commands are numbered, and each is put on a chain whose
// commands are all known to run one after another: an in-order queue mostly keeps one, and the chains of
// an out-of-order queue follow its events. Once maxChains are in use, a command joins the stalest, which
// pretends an order and so can only hide a race.
const maxChains = 64

// gates is the first element of a clock. It counts user events in place of commands.
const gates = 0

// point is a command's place.
type point struct {
	chain  int
	number int64
}

// clock holds, for each chain, the number of the last command that something comes after.
type clock []int64

func (c clock) covers(p point) bool { return p.chain < len(c) && c[p.chain] >= p.number }

func (c *clock) widen(chains int) {
	for len(*c) < chains {
		*c = append(*c, 0)
	}
}

func (c *clock) add(p point) {
	c.widen(p.chain + 1)
	(*c)[p.chain] = max((*c)[p.chain], p.number)
}

func (c *clock) join(other clock) {
	c.widen(len(other))
	own := (*c)[:len(other)]
	for chain, number := range other {
		own[chain] = max(own[chain], number)
	}
}

// stamp is a command's place and what it comes after, itself included.
type stamp struct {
	point
	after clock
}

type queue struct {
	device     *device
	outOfOrder bool
	before     clock // what every further command comes after
	all        clock // of an out-of-order queue: every command so far, and what those come after
	chain      int   // of its last command
}

func (q *queue) everything() clock {
	if q.outOfOrder {
		return q.all
	}
	return q.before
}

type order struct {
	queues  lookup.Table[trace.Object, queue]
	devices map[trace.Object]*device
	tips    clock // the last command of each chain
	// ended is what the program knows to be over. It is one for all threads, since they can tell each
	// other in ways that a trace does not show.
	ended    clock
	commands int64
	scratch  clock
	latest   stamp

	closed    int   // user events that are not set
	allOpen   int64 // how many had been made when that was last 0
	cancelled bool  // one was set to an error
}

func newOrder() order {
	return order{devices: map[trace.Object]*device{}, tips: clock{gates: 0}}
}

func (k *checker) queueOf(c *trace.Call) *queue {
	id, o := k.objects.QueueOf(c), &k.order
	q := o.queues.Get(id)
	if q == nil {
		info := k.objects.Get(id)
		if o.devices[info.Device()] == nil {
			o.devices[info.Device()] = new(device)
		}
		q = &queue{device: o.devices[info.Device()], outOfOrder: info.OutOfOrder()}
		o.queues.Put(id, q)
	}
	return q
}

// enqueue places a command. The stamp holds until the next.
func (k *checker) enqueue(q *queue, c *trace.Call) *stamp {
	o, f := &k.order, c.Func
	after := &q.before
	if q.outOfOrder {
		after = &o.scratch
		if *after = append((*after)[:0], q.before...); f.Command == api.Sync && c.At(f.WaitList).Len() == 0 {
			after.join(q.all)
		}
	}
	for id := range c.WordsAt(f.WaitList) {
		if e := k.events.get(trace.Object(id)); e != nil {
			after.join(e.after)
		} else {
			after.join(o.tips)
		}
	}
	if f.Unsupported != "" && f.Command == api.Sync {
		after.join(o.tips) // a semaphore
	}
	o.commands++
	at := point{o.chooseChain(*after, q.chain), o.commands}
	q.chain = at.chain
	o.tips.add(at)
	q.device.enqueued.add(at)
	if after.add(at); q.outOfOrder {
		q.all.join(*after)
		if f.ID == api.ClEnqueueBarrier || f.ID == api.ClEnqueueBarrierWithWaitList || f.ID == api.ClEnqueueWaitForEvents {
			q.before.join(*after)
		}
	}
	o.latest.point, o.latest.after = at, *after
	return &o.latest
}

func (o *order) chooseChain(after clock, preferred int) int {
	if preferred != gates && after.covers(point{preferred, o.tips[preferred]}) {
		return preferred
	}
	stalest := gates + 1
	for chain := gates + 1; chain < len(o.tips); chain++ {
		if tip := (point{chain, o.tips[chain]}); after.covers(tip) || o.ended.covers(tip) {
			return chain
		} else if tip.number < o.tips[stalest] {
			stalest = chain
		}
	}
	if len(o.tips) <= maxChains {
		return len(o.tips)
	}
	return stalest
}

func (o *order) learn(at *stamp) { o.ended.join(at.after) }

func (o *order) assumeAllEnded() { o.ended.join(o.tips) }

// followWait applies a call that is no command, if it waits.
func (k *checker) followWait(c *trace.Call) {
	switch {
	case !c.Func.Blocks:
	case c.Func.ID == api.ClFinish:
		q := k.queueOf(c)
		k.order.ended.join(q.everything())
		k.beginStall(q.device, c)
	case c.Func.ID == api.ClWaitForEvents:
		for word := range c.WordsAt(c.Func.WaitList) {
			id := trace.Object(word)
			k.sawStatus(id, api.CL_COMPLETE)
			if e := k.events.get(id); e != nil && e.device != nil {
				k.beginStall(e.device, c)
			}
		}
	default:
		k.order.assumeAllEnded()
	}
}

// sawStatus notes that the program has learnt the state of an event.
func (k *checker) sawStatus(id trace.Object, status int32) {
	if e := k.events.get(id); e == nil {
		k.order.assumeAllEnded()
	} else if status <= api.CL_COMPLETE {
		k.order.learn(&e.stamp)
	} else if status == api.CL_RUNNING {
		e.after[e.chain]--
		k.order.learn(&e.stamp)
		e.after[e.chain]++
	}
}

func (o *order) closeGate() stamp {
	o.closed++
	o.tips[gates]++
	return stamp{point{gates, o.tips[gates]}, o.tips[:gates+1]}
}

func (k *checker) openGate(status int32) {
	o := &k.order
	o.cancelled = o.cancelled || status < 0
	k.clearSuspects()
	if o.closed = max(o.closed-1, 0); o.closed == 0 {
		o.allOpen = o.tips[gates]
		k.reportSuspects()
	}
}
