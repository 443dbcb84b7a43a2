package replay

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cltape/cltape/replay/internal/spans"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/snapshot"
)

// cut is the job of taking a snapshot, and of writing it as a trace to cutFile.
type cut struct {
	Launches []snapshot.Selected
	// Also is a buffer or image to take besides what the launches reach. It becomes a last argument.
	Also trace.Object
	// Verbatim keeps the inputs exactly as they were; see clearStale.
	Verbatim bool
	// Blind leaves the last launch unrun, and so without outputs.
	Blind bool
	// Fatal says that this is because it brings the driver down.
	Fatal bool
}

// The files that a cut makes in the scratch folder.
const (
	cutFile = "snapshot.cltape"
	// These exist during a step that may crash the driver, and that a further try can do without.
	clearingFile = "clearing"
	lastFile     = "last"
)

// extractOrigin begins the origin of a snapshot's trace.
const extractOrigin = "extract of "

// cutter is the task of a cut.
type cutter struct {
	*cut
	snapshot.Snapshot
	e      *engine
	file   *os.File
	out    *trace.Writer
	wanted map[int64]snapshot.Selected // those still to run
	device *device

	programs map[string]int // positions by content
	memory   map[any]int    // positions by *memory or *allocation
	saved    map[*storage]*saved
}

// saved is what the snapshot's launches so far have left in a storage.
type saved struct {
	position int
	reached  spans.Map[bool]
	// parts holds the content of each range in reached, with the recorded addresses.
	parts spans.Map[*part]
	// unchecked is the position of the last launch that reached it, or snapshot.None once that is checked.
	unchecked int
	history   []piece // of the reached ranges after that launch
}

// part is bytes of a storage.
type part struct {
	offset uint64
	data   []byte
}

func (p *part) slice(start, end uint64) []byte { return p.data[start-p.offset : end-p.offset] }

func newCutter(e *engine) (*cutter, error) {
	file, err := os.Create(filepath.Join(e.job.Scratch, cutFile))
	if err != nil {
		return nil, err
	}
	// The recorded command line, folder and host stay out: the result is meant to be sent to others.
	header := trace.Header{Release: trace.Release(), Command: []string{"cltape", "extract"}, Start: time.Now(), Timing: "all",
		Origin: extractOrigin + filepath.Base(e.job.Name)}
	x := &cutter{cut: e.job.Cut, e: e, file: file, out: trace.NewWriter(file, header), wanted: map[int64]snapshot.Selected{},
		programs: map[string]int{}, memory: map[any]int{}, saved: map[*storage]*saved{}}
	for _, l := range x.cut.Launches {
		x.wanted[l.Number] = l
	}
	return x, nil
}

func (x *cutter) wants(launch int64) bool {
	_, wanted := x.wanted[launch]
	return wanted
}

func (x *cutter) remark(format string, args ...any) {
	x.Remarks = addOnce(x.Remarks, fmt.Sprintf(format, args...))
}

// during does work while a file of the name exists.
func (x *cutter) during(name string, work func() error) error {
	path := filepath.Join(x.e.job.Scratch, name)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return os.Remove(path)
}

func (x *cutter) run(s *solo) error {
	l := snapshot.Launch{Selected: x.wanted[s.number], Offset: s.offset, Global: s.global, Local: s.local}
	delete(x.wanted, s.number)
	last := len(x.wanted) == 0
	if last {
		x.e.job.StopAfter = x.e.record
	}
	inputs, err := x.describe(s, &l)
	if err != nil {
		return err
	}
	x.Snapshot.Launches = append(x.Snapshot.Launches, l)
	if last && x.Blind {
		if x.Fatal {
			x.remark("launch %d brings the driver down, so its outputs are unknown", s.number)
		}
		x.noteInputs(inputs)
		return nil
	}
	start := time.Now()
	if last {
		err = x.during(lastFile, s.runAdapted)
	} else {
		err = s.runAdapted()
	}
	if err != nil {
		return fmt.Errorf("launch %d: %w", s.number, err)
	}
	took := time.Since(start)
	outputs, err := reread(inputs)
	if err == nil && !x.Verbatim {
		err = x.during(clearingFile, func() error { return x.clearStale(s, inputs, outputs, took) })
	}
	if err != nil {
		return err
	}
	x.noteInputs(inputs)
	x.noteOutputs(outputs)
	return x.out.Err()
}

// store adds bytes of a storage to the trace.
func (x *cutter) store(v *saved, offset uint64, data []byte) snapshot.Data {
	x.e.watch.beat++
	return snapshot.Data{Memory: v.position, Offset: offset, Blob: x.out.Store(data)}
}

// noteInputs gives the latest launch the writes that make memory what the recorded launch found.
func (x *cutter) noteInputs(inputs []content) {
	l := &x.Snapshot.Launches[len(x.Snapshot.Launches)-1]
	for _, in := range inputs {
		v := x.saved[in.storage]
		x.e.allocations.restore(in.data, in.offset)
		if v.unchecked != snapshot.None && x.retyped(in.storage, v.history) {
			x.check(v)
		}
		for changed := range v.changes(in).Parts(in.offset, in.end()) {
			if changed.Value {
				x.check(v)
				l.Writes = append(l.Writes, x.store(v, changed.Start, in.slice(changed.Start, changed.End)))
			}
		}
	}
}

// retyped reports whether the latest launch gave some pieces a type that could hide a fault in them.
func (x *cutter) retyped(s *storage, history []piece) bool {
	for _, p := range history {
		p.retyped = false // that was checked when it happened
		for now := range s.writers.Parts(p.offset, p.offset+p.size) {
			if now.Value.retyped && x.e.retypes(now.Value.element, p.writer) {
				return true
			}
		}
	}
	return false
}

// changes returns where a content differs from what the snapshot's launches so far have left.
func (v *saved) changes(in content) *spans.Map[bool] {
	const block = 4096
	changed := new(spans.Map[bool])
	for known := range v.parts.Parts(in.offset, in.end()) {
		for start := known.Start; start < known.End; {
			end := min(known.End, (start/block+1)*block)
			if known.Value == nil || !bytes.Equal(known.Value.slice(start, end), in.slice(start, end)) {
				changed.Set(start, end, true)
			}
			start = end
		}
	}
	if changed.Len() > 0 && in.storage.memory != nil && in.storage.memory.image != nil {
		changed.Set(0, in.storage.size, true)
	}
	return changed
}

// noteOutputs keeps what the latest launch left, to be checked when nothing more builds on it.
func (x *cutter) noteOutputs(outputs []content) {
	for _, out := range outputs {
		v := x.saved[out.storage]
		x.e.allocations.restore(out.data, out.offset)
		v.parts.Set(out.offset, out.end(), &out.part)
		v.reached.Set(out.offset, out.end(), true)
		v.unchecked, v.history = len(x.Snapshot.Launches)-1, nil
	}
	for _, out := range outputs {
		v := x.saved[out.storage]
		if v.history != nil {
			continue
		}
		for span := range v.reached.Parts(0, out.storage.size) {
			for w := range out.storage.writers.Parts(span.Start, span.End) {
				if span.Value {
					v.history = append(v.history, piece{offset: w.Start, size: w.End - w.Start, writer: w.Value})
				}
			}
		}
	}
	x.forget(func(s *storage) bool { return s.gone() })
}

// forget checks some storages for the last time.
func (x *cutter) forget(which func(*storage) bool) {
	for _, s := range slices.SortedFunc(maps.Keys(x.saved), func(a, b *storage) int { return cmp.Compare(a.key, b.key) }) {
		if which(s) {
			x.check(x.saved[s])
			delete(x.saved, s)
		}
	}
}

// check adds the checks of a storage to the last launch that reached it, unless that is done.
func (x *cutter) check(v *saved) {
	if v.unchecked == snapshot.None {
		return
	}
	l := &x.Snapshot.Launches[v.unchecked]
	v.unchecked = snapshot.None
	history := v.history
	if m := &x.Memory[v.position]; m.Image != nil {
		// An image is read whole, and has one type wherever a kernel wrote it.
		history = []piece{slices.MaxFunc(history, func(a, b piece) int { return cmp.Compare(a.call, b.call) })}
		history[0].offset, history[0].size = 0, m.Size
	}
	for _, p := range history {
		var data []byte
		for known := range v.parts.Parts(p.offset, p.offset+p.size) {
			if slice := known.Value.slice(known.Start, known.End); data == nil {
				data = slices.Clip(slice)
			} else {
				data = append(data, slice...)
			}
		}
		d := x.store(v, p.offset, data)
		d.Layout, d.Base = x.e.typeOf(p.writer, true), p.base
		l.Checks = append(l.Checks, d)
	}
}

func (x *cutter) end() error {
	e := x.e
	if len(x.wanted) > 0 {
		return e.stopShort()
	}
	x.forget(func(*storage) bool { return true })
	if i := slices.IndexFunc(e.report.Differences, func(d difference) bool { return d.Differing > d.Zeros && !d.Guessed }); i >= 0 {
		x.remark("the replay differed from the recording at call %d, so the data may not be what the program had", e.report.Differences[i].Call)
	}
	for _, r := range e.report.Resized {
		x.remark("%s", r.Text)
	}
	for _, reason := range e.file.Summary().Reasons {
		x.remark("the recording is approximate: %s", reason)
	}
	for _, name := range []uint32{api.CL_DEVICE_NAME, api.CL_DEVICE_TYPE, api.CL_DEVICE_VENDOR, api.CL_DEVICE_VERSION, api.CL_DRIVER_VERSION,
		api.CL_DEVICE_MAX_COMPUTE_UNITS, api.CL_DEVICE_MAX_WORK_GROUP_SIZE} {
		x.Device = append(x.Device, trace.Fact{Name: name, Value: bytes.Clone(x.device.info(uint64(name)))})
	}
	x.Platform = []trace.Fact{{Name: api.CL_PLATFORM_NAME, Value: append([]byte(x.device.Platform), 0)}}
	x.Write(x.out)
	e.report.Snapshot = &x.Snapshot
	_, err := x.out.Close()
	if err = cmp.Or(err, x.file.Close()); err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder with room for the launches' data", err)
	}
	return nil
}

// content is a range of a storage as it is on the device.
type content struct {
	storage *storage
	part
	writable bool // the launch may write it, and it holds no pointers
}

func (c *content) end() uint64 { return c.offset + uint64(len(c.data)) }

// reread returns what the same ranges hold now.
func reread(contents []content) (now []content, err error) {
	now = slices.Clone(contents)
	for i := 0; i < len(now) && err == nil; i++ {
		now[i].data, err = now[i].storage.read(now[i].offset, uint64(len(now[i].data)))
	}
	return now, err
}

func rewrite(contents []content) (err error) {
	for _, c := range contents {
		err = cmp.Or(err, c.storage.write(c.offset, c.data))
	}
	return err
}
