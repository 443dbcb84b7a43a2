package viewer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cltape/cltape/trace/timeline"
)

// filer puts batches into the tracks, lanes and columns of a store.
type filer struct {
	*store
	threads    map[uint32]*filling
	lastThread *filling
	queues     []*filling // by timeline.Queue.Index
}

// filling is a track while it is loaded.
type filling struct {
	*track
	placer timeline.Lanes
	ids    []uint32 // of its lanes, in store.lanes
}

// file takes batches until there are no more, and hands each back empty.
func (s *store) file(full <-chan *batch, empty chan<- *batch) {
	l := &filer{store: s, threads: map[uint32]*filling{}}
	for b := range full {
		for i := range b.calls {
			l.addCall(&b.calls[i])
		}
		for i := range b.commands {
			l.addCommand(&b.commands[i], b.waits)
		}
		*b = batch{b.calls[:0], b.commands[:0], b.waits[:0]}
		empty <- b
	}
	queues := slices.DeleteFunc(l.queues, func(f *filling) bool { return f == nil })
	for _, group := range [][]*filling{slices.Collect(maps.Values(l.threads)), queues} {
		slices.SortFunc(group, func(a, b *filling) int { return cmp.Compare(a.ID, b.ID) })
		for _, f := range group {
			s.tracks = append(s.tracks, f.track)
		}
	}
}

// put adds a span to a lane of a track, and returns that lane's place in store.lanes.
func (l *filer) put(f *filling, n int, start, end int64, label, call uint32) uint32 {
	for ; f.Lanes <= n; f.Lanes++ {
		added := &lane{track: f.track}
		f.lanes, f.ids, l.lanes = append(f.lanes, added), append(f.ids, uint32(len(l.lanes))), append(l.lanes, added)
	}
	f.lanes[n].put(start, end, label, call)
	l.start, l.end = min(l.start, start), max(l.end, end)
	return f.ids[n]
}

func (l *filer) thread(id uint32) *filling {
	if l.lastThread == nil || l.lastThread.ID != uint64(id) {
		if l.threads[id] == nil {
			detail := "Host"
			if int(id) == l.File.Header.PID {
				detail = "Host, main thread"
			}
			l.threads[id] = &filling{track: &track{ID: uint64(id), Name: fmt.Sprint("Thread ", id), Detail: detail}}
		}
		l.lastThread = l.threads[id]
	}
	return l.lastThread
}

func (l *filer) queue(q *timeline.Queue) *filling {
	for len(l.queues) <= q.Index {
		l.queues = append(l.queues, nil)
	}
	if l.queues[q.Index] == nil {
		name := fmt.Sprint("Queue ", q.ID)
		if q.OutOfOrder {
			name += ", out of order"
		}
		l.queues[q.Index] = &filling{track: &track{ID: uint64(q.ID), Device: true, Name: name, Detail: q.DeviceName, outOfOrder: q.OutOfOrder}}
	}
	return l.queues[q.Index]
}

func (l *filer) addCall(c *labelled) {
	thread := l.thread(c.thread)
	row := callRow{label: c.label, lane: l.put(thread, thread.placer.Place(c.start, c.end), c.start, c.end, c.label, c.index)}
	if c.enqueues {
		l.commands.add(command{program: c.program})
		row.command = uint32(l.commands.len)
	}
	// A call that others overtook comes after them.
	for l.calls.len <= int(c.index) {
		l.calls.add(callRow{})
	}
	*l.calls.at(int(c.index)) = row
}

func (l *filer) addCommand(m *ended, waits []uint32) {
	stored, first := l.commandOf(int(m.call)), uint32(l.waits.len)
	for _, call := range waits[m.firstWait:m.endWait] {
		l.waits.add(call)
	}
	m.program, m.firstWait, m.endWait = stored.program, first, uint32(l.waits.len)
	if m.outcome == timeline.Measured {
		m.lane = l.put(l.queue(m.on), int(m.lane), m.start, m.end, l.calls.at(int(m.call)).label, m.call)
	}
	*stored = m.command
}
