package viewer

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/cltape/cltape/formats/dump"
	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/ianlancetaylor/demangle"
)

const (
	maxRows = 500
	// A call that is further ahead than this is quicker to seek than to read up to.
	seekDistance = 20_000
)

// readCalls returns calls from the file, given their indexes in ascending order.
func (s *store) readCalls(indexes []int) ([]*trace.Call, error) {
	calls, slots := make([]*trace.Call, len(indexes)), map[int64]int{}
	for i, index := range indexes {
		slots[int64(index)] = i
	}
	var reader *trace.Reader
	var reached int64
	for i, index := range indexes {
		if calls[i] == nil && (reader == nil || int64(index) > reached+seekDistance) {
			reader = s.File.ReaderAt(int64(index))
		}
		for calls[i] == nil {
			record := reader.Next()
			if record == nil {
				return nil, fmt.Errorf("call %d is no longer in %s, which has changed; start cltape view again", index, s.File.Path)
			}
			if c, ok := record.(*trace.Call); ok && c.Phase != trace.Entered {
				if reached = max(reached, c.Index); c.Index >= int64(index) && c.Index <= int64(indexes[len(indexes)-1]) {
					if slot, wanted := slots[c.Index]; wanted {
						calls[slot] = c.Clone()
					}
				}
			}
		}
	}
	return calls, nil
}

// callObjects knows the objects that one call names, which may be long gone.
type callObjects struct {
	*store
	call *trace.Call
}

func (o callObjects) Get(id trace.Object) *trace.Info {
	switch {
	case id == o.call.At(o.call.Func.Kernel).Object():
		return o.labels[o.calls.at(int(o.call.Index)).label].kernel
	case o.handles[id] == nil && o.call.Func.ID == api.ClSetKernelArg:
		return &trace.Info{Kind: api.Mem}
	}
	return o.handles[id]
}

func (s *store) formatter(c *trace.Call, limit int) *dump.Formatter {
	return &dump.Formatter{Objects: callObjects{s, c}, Limit: limit}
}

// line is a call as the list shows it.
type line struct {
	Call   int64  `json:"call"`
	Label  uint32 `json:"label"`
	Thread uint32 `json:"thread"`
	Host   place  `json:"host"`
	Text   string `json:"text"` // of the arguments
	Result string `json:"result"`
}

func (s *store) line(c *trace.Call) line {
	row, f, result := s.calls.at(int(c.Index)), s.formatter(c, dump.DefaultLimit), ""
	if !c.Returned() {
		result = "did not return"
	} else if c.Func.Result.Kind != api.Void {
		result = string(f.AppendResult(nil, c))
	}
	return line{c.Index, row.label, c.Thread, place{s.lanes[row.lane].index, c.Start + s.Shift, c.End + s.Shift}, string(f.AppendArgs(nil, c)), result}
}

type callPage struct {
	Total int    `json:"total"`
	First int    `json:"first"`
	Rows  []line `json:"rows"`
}

// callList returns some rows of the filtered list: from a first row, or around a call.
func callList(r *request) (any, error) {
	s, count := r.store(), r.int("count", 1, maxRows)
	f := filter{search: r.values.Get("search"), thread: uint64(r.int("thread", 0, math.MaxUint32)), failed: r.int("failed", 0, 1) == 1}
	page, index := callPage{Total: s.calls.len, Rows: []line{}}, func(row int) int { return row }
	if f != (filter{}) {
		chosen := s.choose(f)
		page.Total, index = chosen.len, func(row int) int { return int(*chosen.at(row)) }
	}
	if r.values.Has("around") {
		call := r.int("around", 0, maxCalls)
		page.First = sort.Search(page.Total, func(row int) bool { return index(row) >= call }) - count/2
	} else {
		page.First = r.int("first", 0, maxCalls)
	}
	if r.err != nil {
		return nil, r.err
	}
	page.First = max(0, min(page.First, page.Total-count))
	var indexes []int
	for row := page.First; row < min(page.First+count, page.Total); row++ {
		indexes = append(indexes, index(row))
	}
	calls, err := s.readCalls(indexes)
	for _, c := range calls {
		page.Rows = append(page.Rows, s.line(c))
	}
	return page, err
}

// detail is all that is known of a call and its command without reading the trace from its start.
type detail struct {
	line
	Arguments [][2]string `json:"arguments"` // names and values
	Stack     [][2]string `json:"stack"`     // functions and their places

	Queue   string `json:"queue"`
	Bytes   uint64 `json:"bytes"`
	Device  *place `json:"device"`
	Queued  int64  `json:"queued"`
	Submit  int64  `json:"submit"`
	Untimed string `json:"untimed"` // why Device is nil
	Waits   []wait `json:"waits"`

	Launch  int64    `json:"launch"`
	Global  []uint64 `json:"global"`
	Local   []uint64 `json:"local"`
	Offset  []uint64 `json:"offset"`
	Extract string   `json:"extract"`
}

// wait is a command that another had to wait for.
type wait struct {
	Call   uint32 `json:"call"`
	Label  uint32 `json:"label"`
	Device *place `json:"device"`
	Reason string `json:"reason"`
}

var untimed = [timeline.Outcomes]string{
	timeline.Untimed:    "It was not chosen for timing",
	timeline.Unfinished: "The recording ended first",
	timeline.Failed:     "It failed, or the driver gave no times",
	timeline.Nonsense:   "The driver’s times are not a measurement",
}

func callDetail(r *request) (any, error) {
	s, index := r.call()
	if r.err != nil {
		return nil, r.err
	}
	calls, err := s.readCalls([]int{index})
	if err != nil {
		return nil, err
	}
	const longestValue = 16 << 10
	c, f := calls[0], s.formatter(calls[0], longestValue)
	d := detail{line: s.line(c), Arguments: [][2]string{}, Stack: [][2]string{}, Waits: []wait{}, Launch: c.Launch,
		Global: c.Arg("global_size").Words(), Local: c.Arg("local_size").Words(), Offset: c.Arg("global_offset").Words()}
	for i, p := range c.Func.Params {
		if p.Kind != api.Errcode {
			d.Arguments = append(d.Arguments, [2]string{p.Name, string(f.AppendArg(nil, c, i))})
		}
	}
	for _, frame := range s.Stacks[c.Stack] {
		function := timeline.Demangle(frame.Function, demangle.NoParams)
		frame.Function = ""
		d.Stack = append(d.Stack, [2]string{function, dump.Frame(frame)})
	}
	if m := s.commandOf(index); m != nil {
		q := s.Queues[m.queue]
		d.Queue, d.Bytes, d.Queued, d.Submit, d.Untimed = fmt.Sprintf("%d, on %s", q.ID, q.DeviceName), m.bytes, m.queued, m.submit, untimed[m.outcome]
		d.Device, d.Waits = s.devicePlace(uint32(index)), s.waitsOf(m, uint32(index))
	}
	if c.Launch >= 0 && !s.File.Header.NoData {
		d.Extract = extractCommand(s.File.Path, c.Launch)
	}
	return d, nil
}

// devicePlace returns where the command of a call ran, or nil if that is not known.
func (s *store) devicePlace(call uint32) *place {
	m := s.commandOf(int(call))
	if m == nil || m.outcome != timeline.Measured {
		return nil
	}
	l := s.lanes[m.lane]
	if i := l.position(m.start, call); i < l.len {
		return new(l.place(i))
	}
	return nil
}

func (s *store) waitsOf(m *command, call uint32) []wait {
	waits := []wait{}
	add := func(other uint32, reason string) {
		if !slices.ContainsFunc(waits, func(w wait) bool { return w.Call == other }) {
			waits = append(waits, wait{other, s.calls.at(int(other)).label, s.devicePlace(other), reason})
		}
	}
	for i := m.firstWait; i < m.endWait; i++ {
		add(*s.waits.at(int(i)), "in its wait list")
	}
	if m.outcome != timeline.Measured {
		return waits
	}
	l := s.lanes[m.lane]
	if i := l.position(m.start, call); !l.track.outOfOrder && i > 0 && l.end(i-1) > m.queued {
		add(l.at(i-1).call, "ahead in the queue")
	}
	return waits
}

func extractCommand(path string, launch int64) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return fmt.Sprintf("cltape extract %s --launch %d -o launch%[2]d.cltape", text.ShellWords(path), launch)
}
