package replay

import (
	"cmp"
	stdcontext "context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/cltape/cltape/trace/snapshot"
)

// Choice says which launches to take from a trace, and where to replay it up to them.
type Choice struct {
	snapshot.Selection
	Device  string
	Timeout time.Duration // as in Options
}

// taken is a snapshot with the trace that holds its data, in a scratch folder.
type taken struct {
	*snapshot.Snapshot
	file    *trace.File
	device  outcome.Device
	scratch string
	fatal   bool // its last launch brings the driver down
}

func (t *taken) close() {
	if t.file != nil {
		t.file.Close()
	}
	os.RemoveAll(t.scratch)
}

// take replays a trace up to the chosen launches, and takes a snapshot of them. The caller closes it.
func take(ctx stdcontext.Context, file *trace.File, choice Choice, how cut, console Console) (t *taken, err error) {
	if choice.Timeout < 0 {
		return nil, errors.New("--timeout cannot be negative")
	}
	source, err := os.Open(file.Path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	t = new(taken)
	if t.scratch, err = newScratch(); err != nil {
		return nil, err
	}
	k := &worker{trace: source, stderr: console.Stderr, progress: file.Progress, job: job{Name: file.Path, Size: file.Size, Scratch: t.scratch,
		Cut: &how, Options: Options{Device: choice.Device, Timeout: choice.Timeout, Timing: "off"}}}
	var remarks []string
	r, err := k.run(ctx)
	for ; err != nil; r, err = k.run(ctx) {
		_, isCrash := errors.AsType[*driverError](err)
		switch {
		case ctx.Err() != nil:
		case !how.Verbatim && os.Remove(filepath.Join(t.scratch, clearingFile)) == nil:
			how.Verbatim = true
			remarks = append(remarks, "a trial with cleared inputs failed, so they stay as they were; if they hold the results already, a kernel that skips work passes")
			continue
		case !how.Blind && isCrash && os.Remove(filepath.Join(t.scratch, lastFile)) == nil:
			how.Blind, how.Fatal, t.fatal = true, true, true
			continue
		}
		t.close()
		return nil, err
	}
	t.Snapshot, t.device = r.Snapshot, r.Devices[0]
	t.Remarks = append(t.Remarks, remarks...)
	if t.file, err = trace.Open(filepath.Join(t.scratch, cutFile)); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

// takeOne is take for a choice that must be of one launch.
func takeOne(ctx stdcontext.Context, file *trace.File, choice Choice, how cut, console Console) (t *taken, err error) {
	if how.Launches, err = choice.Find(file); err != nil {
		return nil, err
	} else if len(how.Launches) > 1 {
		return nil, fmt.Errorf("%s names %d launches; choose one", choice.Launches, len(how.Launches))
	}
	return take(ctx, file, choice, how, console)
}

// Exporter writes a snapshot, whose data is in file, to a path.
type Exporter func(path string, s *snapshot.Snapshot, file *trace.File) error

// AsTrace is the Exporter of an ordinary trace.
func AsTrace(path string, _ *snapshot.Snapshot, file *trace.File) error {
	return outfile.Write(path, nil, func(w io.Writer) error {
		source, err := os.Open(file.Path)
		if err != nil {
			return err
		}
		defer source.Close()
		_, err = io.Copy(w, source)
		return err
	})
}

// Extract writes the chosen launches to a path with all that they need. It replays them once more first,
// to tell whether they stand alone.
func Extract(ctx stdcontext.Context, file *trace.File, choice Choice, path string, export Exporter, console Console) (*outcome.Extract, error) {
	launches, err := choice.Find(file)
	if err != nil {
		return nil, err
	}
	t, err := take(ctx, file, choice, cut{Launches: launches}, console)
	if err != nil {
		return nil, err
	}
	defer t.close()
	result := &outcome.Extract{Output: path, Title: t.Title(), Device: t.device, Programs: len(t.Programs), Memory: len(t.Memory),
		Verdict: outcome.Unchecked, Remarks: append([]string{}, t.Remarks...)}
	for _, l := range t.Launches {
		result.Launches = append(result.Launches, l.Number)
		for _, d := range l.Writes {
			result.InputBytes += d.Blob.Size()
		}
	}
	if !t.fatal {
		var problem string
		if result.Verdict, problem = t.verify(ctx, choice.Timeout); ctx.Err() != nil {
			return nil, errInterrupted
		} else if problem != "" {
			result.Remarks = append(result.Remarks, problem)
		}
	}
	return result, export(path, t.Snapshot, t.file)
}

// verify replays the snapshot's trace, and says what is wrong with it, if anything.
func (t *taken) verify(ctx stdcontext.Context, timeout time.Duration) (verdict outcome.Verdict, problem string) {
	r, err := Run(ctx, t.file, Options{Device: t.device.ID, Timeout: timeout, Timing: "off", Once: true}, Console{})
	if err != nil {
		return outcome.Unchecked, "the launches fail on their own: " + firstError(err.Error())
	} else if r.Verdict != outcome.Mismatched {
		return r.Verdict, ""
	}
	m := r.Mismatches[0]
	if m.Cause == outcome.Status {
		return r.Verdict, fmt.Sprintf("the launches fail on their own: %s returns %s", m.Function, m.Actual)
	}
	return r.Verdict, fmt.Sprintf("run again, kernel %s gives other outputs: it has a race, or uses state that cannot be saved, "+
		"such as program-scope variables or a device queue", cmp.Or(m.Kernel, t.Launches[0].Kernel))
}
