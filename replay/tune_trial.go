package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/snapshot"
)

// trial is the job of trying work-group sizes on the trace of a snapshot with one launch.
type trial struct {
	Snapshot *snapshot.Snapshot
	Sizes    [][]uint64 // besides the recorded one; if none, the valid ones
	Exactly  bool       // Sizes are all
	MaxSizes int
	Runs     int
	Skip     int   // the candidates that earlier workers tried
	Best     int64 // the lowest median so far, or 0
}

// trialLog is a file in the scratch folder with a trialEntry in JSON before and after each candidate. Unlike
// a report, it outlasts a crash or an interruption.
const trialLog = "trials"

type trialEntry struct {
	outcome.Candidate
	Ended      bool
	Times      []int64
	Total      int
	FixedLocal bool // the kernel declares arrays in local memory
}

// trier is the task of a trial.
type trier struct {
	*trial
	*solo
	launch          *snapshot.Launch
	inputs, outputs []content // the first with this run's addresses, the second with the recorded ones
	changed         []content // those of the inputs that the launch replaces
}

func (t *trier) wants(int64) bool { return true }

func (t *trier) end() error {
	if t.solo == nil {
		return errors.New("the kernel's arguments no longer fit it")
	}
	return nil
}

func (t *trier) run(s *solo) error {
	e := s.e
	t.solo, t.launch, e.job.StopAfter = s, &t.Snapshot.Launches[0], e.record
	if err := t.load(); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(e.job.Scratch, trialLog), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	log, sizes, fixedLocal := json.NewEncoder(file), t.candidates(), t.groupInfo(api.CL_KERNEL_LOCAL_MEM_SIZE).At(0)
	for _, a := range t.launch.Args {
		if a.Kind == snapshot.Local {
			fixedLocal -= min(fixedLocal, a.Size)
		}
	}
	for _, local := range sizes[min(t.Skip, len(sizes)):] {
		entry := trialEntry{Candidate: outcome.Candidate{Local: local, Options: e.job.BuildOptions}, Total: len(sizes), FixedLocal: fixedLocal > 0}
		if err := log.Encode(entry); err != nil {
			return err
		}
		cl.Reset()
		if status, refused := errors.AsType[cl.Status](t.try(&entry)); refused {
			entry.Fault, entry.Reason = outcome.Refused, status.Error()
		}
		entry.Ended = true
		if err := log.Encode(entry); err != nil || entry.Fault != "" && entry.Options == "" && slices.Equal(local, s.local) {
			return err // nothing can be judged if the recorded launch fails
		}
	}
	return nil
}

// load reads the inputs, which the trace has just written, and the expected outputs.
func (t *trier) load() (err error) {
	e := t.e
	contents := func(list []snapshot.Data) (all []content) {
		for _, d := range list {
			c := content{part: part{d.Offset, make([]byte, d.Blob.Size())}}
			if m := &t.Snapshot.Memory[d.Memory]; m.IsAllocation() {
				c.storage = e.allocations.find(m.Address).storage
			} else {
				c.storage = e.objects.get(m.ID).(*memory).storage
			}
			err, all = cmp.Or(err, e.file.ReadBlob(d.Blob, c.data)), append(all, c)
		}
		return all
	}
	t.inputs, t.outputs = contents(t.launch.Writes), contents(t.launch.Checks)
	for _, in := range t.inputs {
		if slices.ContainsFunc(t.outputs, func(out content) bool {
			return out.storage == in.storage && out.offset >= in.offset && out.end() <= in.end() && !bytes.Equal(out.data, in.slice(out.offset, out.end()))
		}) {
			t.changed = append(t.changed, in)
		}
		e.relocate(in.data, in.offset, in.storage)
	}
	if t.changed == nil {
		e.remark("the launch changes no memory, so a candidate that skips its work cannot be told from a right one")
	}
	return err
}

func (t *trier) groupInfo(name uint64) trace.Arg {
	return trace.Arg{Data: t.kernel.platform.Info(api.ClGetKernelWorkGroupInfo, t.kernel.handle, t.queue.device.handle, name)}
}

func itemsIn(size []uint64) uint64 {
	items := uint64(1)
	for _, n := range size {
		items *= n
	}
	return items
}

// candidates returns the work-group sizes to try, the recorded one first.
func (t *trier) candidates() [][]uint64 {
	if t.Exactly {
		return t.Sizes
	}
	if required := t.groupInfo(api.CL_KERNEL_COMPILE_WORK_GROUP_SIZE); required.At(0) != 0 && required.Len() >= len(t.global) {
		if t.Sizes != nil {
			t.e.remark("the kernel requires its work-group size, so no other is tried")
		}
		return [][]uint64{required.Words()[:len(t.global)]}
	}
	others := t.Sizes
	if others == nil {
		d := t.queue.device.root
		others = validSizes(t.global, d.itemSizes, cmp.Or(t.groupInfo(api.CL_KERNEL_WORK_GROUP_SIZE).At(0), d.groupSize))
		if len(others) > t.MaxSizes {
			t.e.remark(fmt.Sprintf("of %d valid work-group sizes, the likeliest %d are tried; --max-sizes allows more", len(others), t.MaxSizes))
			others = others[:t.MaxSizes]
		}
		// Nothing says how much local memory the driver's choice would need.
		if t.groupInfo(api.CL_KERNEL_LOCAL_MEM_SIZE).At(0) == 0 {
			others = slices.Insert(others, 0, nil)
		}
	}
	sizes := [][]uint64{t.local}
	for _, size := range others {
		if !slices.ContainsFunc(sizes, func(known []uint64) bool { return slices.Equal(known, size) }) {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// validSizes returns the work-group sizes that divide a global size within limits, those first that suit most
// devices: some 128 items, in whole SIMD groups, and not narrow in the first dimension.
func validSizes(global, itemSizes []uint64, limit uint64) [][]uint64 {
	const anyDevice = 1 << 16
	sizes, limit := [][]uint64{nil}, min(limit, anyDevice)
	for i, n := range global[:min(len(global), len(itemSizes))] {
		var longer [][]uint64
		for _, size := range sizes {
			for divisor, most := uint64(1), min(n, itemSizes[i], limit/itemsIn(size)); divisor <= most; divisor++ {
				if n%divisor == 0 {
					longer = append(longer, append(slices.Clip(size), divisor))
				}
			}
		}
		sizes = longer
	}
	unlikely := func(size []uint64) float64 {
		items := itemsIn(size)
		score := math.Abs(math.Log2(float64(items)/128)) + max(0, math.Log2(16/float64(size[0])))/2
		if items%32 != 0 {
			score += 2
		}
		return score
	}
	slices.SortStableFunc(sizes, func(a, b []uint64) int { return cmp.Compare(unlikely(a), unlikely(b)) })
	return sizes
}

// sizeLocals makes the arguments in local memory grow with the work-group, as most hold something per item.
func (t *trier) sizeLocals(c *outcome.Candidate) error {
	items, recorded := itemsIn(c.Local), itemsIn(t.local)
	for i, a := range t.launch.Args {
		if a.Kind != snapshot.Local {
			continue
		}
		if t.local != nil && items > recorded {
			a.Size = (a.Size*items + recorded - 1) / recorded
			c.LocalBytes = append(c.LocalBytes, a.Size)
		}
		if err := t.kernel.platform.Do(api.ClSetKernelArg, t.kernel.handle, uint64(i), a.Size); err != nil {
			return err
		}
	}
	// Some drivers end the process instead of refusing.
	if c.LocalBytes != nil && t.groupInfo(api.CL_KERNEL_LOCAL_MEM_SIZE).At(0) > t.queue.device.root.number(api.CL_DEVICE_LOCAL_MEM_SIZE) {
		return cl.Status(api.CL_OUT_OF_RESOURCES)
	}
	return nil
}

// try checks and times a candidate. Its errors are the driver's.
func (t *trier) try(entry *trialEntry) error {
	c := &entry.Candidate
	// The first run may include compiling, and follows a candidate that may have written anywhere.
	if err := cmp.Or(t.sizeLocals(c), rewrite(t.inputs)); err != nil {
		return err
	}
	if _, err := t.solo.run(c.Local); err != nil {
		return err
	}
	if err := t.judge(c); err != nil {
		return err
	}
	const fewRuns, hopeless = 3, 2
	var times []int64
	for len(times) < t.Runs && (len(times) < fewRuns || c.Fault == "" && (t.Best == 0 || slices.Min(times) < hopeless*t.Best)) {
		if err := rewrite(t.changed); err != nil {
			return err
		}
		start := time.Now()
		duration, err := t.solo.run(c.Local)
		if err != nil {
			return err
		} else if duration == 0 {
			duration = int64(time.Since(start))
			t.e.remark("the driver gives no kernel times, so these are the host's, with the cost of a launch")
		}
		times = append(times, duration)
	}
	entry.Times = times
	summarize(c, times)
	err := t.judge(c) // a race may show only now
	if c.Fault == "" && err == nil {
		t.Best = min(cmp.Or(t.Best, c.Median), c.Median)
	}
	return err
}

// judge rejects a candidate unless memory holds the expected outputs.
func (t *trier) judge(c *outcome.Candidate) error {
	e := t.e
	for i := 0; i < len(t.outputs) && c.Fault == ""; i++ {
		out := &t.outputs[i]
		actual, err := out.storage.read(out.offset, uint64(len(out.data)))
		if err != nil {
			return err
		}
		e.allocations.reconcile(out.data, actual, out.offset)
		where := region{out.storage, out.offset, trace.Linear(uint64(len(actual)))}
		e.report.Differences = nil
		e.compare(check{region: where, history: where.pieces(), exposed: true, expected: out.data, actual: actual}, bytes.Equal(out.data, actual))
		if at := slices.IndexFunc(e.report.Differences, isWrong); at >= 0 {
			d := e.report.Differences[at]
			c.Fault, c.Reason = outcome.WrongOutputs, fmt.Sprintf("%d of %d values differ in %s; at index %d, got %s and expected %s",
				d.Differing, d.Compared, t.Snapshot.Memory[t.launch.Checks[i].Memory].Name, d.Index, d.Actual, d.Expected)
		}
	}
	return nil
}
