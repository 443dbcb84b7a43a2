package replay

import (
	"cmp"
	stdcontext "context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cltape/cltape/intercept"
	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/cltape/cltape/trace/sources"
)

// Options are a replay's settings. The zero value replays on the recorded device, or on the best there is.
type Options struct {
	Device       string // PLATFORM:DEVICE, a type, or part of a name
	BuildOptions string // appended to every build
	SourceDir    string // edited sources, as sources.Write names them
	Output       string // a trace to make of the replay
	Checkpoints  bool   // it is to hold each launch's outputs
	Against      string // a device to compare with, launch by launch
	Repeat       int    // timed runs after the first
	Timing       string // all, sampled or off; sampled if empty
	// Timeout is how long one call may take. If it is 0, that follows from the recording.
	Timeout time.Duration
	// Once forbids the further runs that look into a difference, so that every one is a mismatch.
	Once bool

	// How floating-point results are compared; docs/divergence.md has the defaults.
	compare.Tolerance
}

// Console is where what kernels and drivers print goes. Nil discards it.
type Console struct{ Stdout, Stderr io.Writer }

func (o *Options) check(input string) error {
	switch {
	case o.Checkpoints && o.Output == "":
		return errors.New("--checkpoints stores each launch's outputs in a new trace; name it with -o")
	case o.Against != "" && (o.Output != "" || o.Repeat > 0):
		return errors.New("--against stops after every launch, so it takes neither -o nor --repeat")
	case o.Repeat < 0 || o.Timeout < 0:
		return errors.New("--repeat and --timeout cannot be negative")
	case !slices.Contains([]string{"", "all", "sampled", "off"}, o.Timing):
		return fmt.Errorf("timing %q is unknown; use all, sampled or off", o.Timing)
	}
	return errors.Join(o.Tolerance.Check(), outfile.Check(o.Output, input))
}

// Devices lists the devices that Options.Device can name.
func Devices(ctx stdcontext.Context, console Console) ([]outcome.Device, error) {
	r, err := (&worker{stderr: console.Stderr}).run(ctx)
	if err != nil {
		return nil, err
	}
	return r.Devices, nil
}

// session is the runs of one replay.
type session struct {
	ctx   stdcontext.Context
	job   job
	file  *trace.File
	trace *os.File          // the same, for workers
	races map[checkKey]race // that reach each check, once they have been followed
}

// Run replays a trace. An error means that it could not, and says why.
func Run(ctx stdcontext.Context, file *trace.File, o Options, console Console) (*outcome.Result, error) {
	if err := o.check(file.Path); err != nil {
		return nil, err
	}
	source, err := os.Open(file.Path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	scratch, err := newScratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	s := &session{ctx: ctx, file: file, trace: source, job: job{Options: o, Name: file.Path, Size: file.Size, Scratch: scratch}}
	var edited []string
	if o.SourceDir != "" {
		if s.job.Edits, edited, err = sources.ReadEdits(file, o.SourceDir); err != nil {
			return nil, err
		}
	}
	first := &worker{job: s.job, trace: source, stdout: console.Stdout, stderr: console.Stderr, progress: file.Progress}
	if o.Output != "" {
		if first.recorder, err = s.newRecorder(); err != nil {
			return nil, err
		}
	}
	r, other, err := s.run(first)
	output := ""
	if first.recorder != nil {
		for _, recording := range first.recorder.Wait(stdcontext.Background()) {
			output, err = recording.Path, cmp.Or(err, recording.Err)
		}
	}
	if info, statErr := os.Lstat(output); errors.Is(err, errInterrupted) && statErr == nil && info.Mode().IsRegular() {
		_ = os.Remove(output) // it would pass for the whole replay
	}
	if err != nil {
		return nil, s.pinpoint(err)
	}
	result := s.judge(r)
	result.Remarks = append(result.Remarks, edited...)
	if result.Output = output; other != nil {
		result.Against = other.Devices
		for _, adaptation := range other.Adaptations {
			result.Adaptations = addOnce(result.Adaptations, adaptation)
		}
	}
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	return result, nil
}

func newScratch() (string, error) {
	scratch, err := os.MkdirTemp("", "cltape-")
	if err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	return scratch, nil
}

func (s *session) newRecorder() (*intercept.Recorder, error) {
	origin := trace.ReplayOrigin
	if s.job.Checkpoints {
		origin = trace.CheckpointOrigin
	}
	return intercept.NewRecorder(intercept.Options{Output: strings.ReplaceAll(s.job.Output, "%", "%%"),
		Timing: cmp.Or(s.job.Timing, "all"), Origin: origin + filepath.Base(s.job.Name)}, func(error) {})
}

// run runs a worker, with a second one beside it if there is a device to compare with.
func (s *session) run(k *worker) (r, other *report, err error) {
	if s.job.Against == "" {
		r, err = k.run(s.ctx)
		return r, nil, err
	}
	reference := &worker{job: k.job, trace: k.trace, stderr: k.stderr}
	if k.pipe, reference.pipe, err = os.Pipe(); err != nil {
		return nil, nil, err
	}
	k.job.Peer, reference.job.Peer = &peer{}, &peer{Sends: true}
	ended := make(chan error)
	go func() {
		var err error
		other, err = reference.run(s.ctx)
		ended <- err
	}()
	r, err = k.run(s.ctx)
	otherErr := <-ended
	switch {
	case err != nil && (r == nil || !r.PeerGone):
	case otherErr != nil && (other == nil || !other.PeerGone):
		err = againstError{otherErr}
	case other != nil && len(other.Differences) > 0:
		// A call's status differs there, which is all that the sender reports.
		for _, d := range other.Differences {
			d.Explanation = "on the device of --against"
			r.Differences = append(r.Differences, d)
		}
		err = nil
	}
	if err == nil && other != nil {
		r.Resized = append(r.Resized, other.Resized...)
	}
	return r, other, err
}

// againstError is a failure on the device of --against.
type againstError struct{ error }

func (a againstError) Error() string { return "on the device of --against: " + a.error.Error() }
func (a againstError) Unwrap() error { return a.error }

// again runs the trace once more, in silence, with the job changed.
func (s *session) again(change func(*job)) (*report, error) {
	k := &worker{job: s.job, trace: s.trace}
	k.job.Output, k.job.Checkpoints, k.job.Repeat, k.job.Timing = "", false, 0, "off"
	change(&k.job)
	r, _, err := s.run(k)
	return r, err
}

// pinpoint narrows a crash or a hang down to one launch, by running one at a time.
func (s *session) pinpoint(err error) error {
	var first, second *driverError
	if !errors.As(err, &first) || !first.several || s.job.Once {
		return err
	}
	_, again := s.again(func(j *job) {
		if j.Serial = true; first.limit > 0 {
			j.Timeout = max(first.limit/4, min(first.limit, 10*time.Second))
		}
	})
	if errors.As(again, &second) && !second.several && (second.limit > 0) == (first.limit > 0) {
		first.where = second.where
	}
	return err
}
