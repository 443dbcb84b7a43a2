package replay

import (
	"cmp"
	stdcontext "context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
)

// Search says what to try in place of a launch. Each build is tried with each work-group size.
type Search struct {
	Choice
	Sizes    []string // such as 16x8, or auto for the driver's choice; if none, those that are valid
	MaxSizes int      // of those, for each build
	Builds   []string // options, each of which makes a build
	Defines  []string // NAME=VALUE,VALUE...; each combination of values makes a build
	// Judging holds how outputs are compared, and in Repeat how often a candidate is timed.
	Judging Options
	// Tried, if set, is told of each candidate, with an estimate of how many there are.
	Tried func(c outcome.Candidate, done, total int)
}

const maxBuilds = 10_000

var macroName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// builds returns the options of each build. The first is the recorded one.
func (s *Search) builds() ([]string, error) {
	builds := append([]string{""}, s.Builds...)
	for _, define := range s.Defines {
		name, values, _ := strings.Cut(define, "=")
		if !macroName.MatchString(name) || values == "" {
			return nil, fmt.Errorf("-D %s lists no values of a macro; write it as NAME=1,2,4", define)
		}
		var more []string
		for _, options := range builds {
			for value := range strings.SplitSeq(values, ",") {
				more = append(more, options+" -D"+name+"="+strings.TrimSpace(value))
			}
		}
		if builds = more; len(builds) > maxBuilds {
			return nil, fmt.Errorf("the values make more than %d builds; list fewer", maxBuilds)
		}
	}
	distinct := []string{""}
	for _, options := range builds {
		if options = strings.TrimSpace(options); !slices.Contains(distinct, options) {
			distinct = append(distinct, options)
		}
	}
	return distinct, nil
}

func (s *Search) sizes() (sizes [][]uint64, err error) {
	for _, text := range s.Sizes {
		var size []uint64
		for word := range strings.SplitSeq(strings.ToLower(strings.TrimSpace(text)), "x") {
			if n, err := strconv.ParseUint(word, 10, 20); err == nil && n > 0 {
				size = append(size, n)
			} else if !strings.EqualFold(text, "auto") {
				return nil, fmt.Errorf("%q is no work-group size; write one as 64, 16x8 or auto", text)
			}
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

// search is a Search under way.
type search struct {
	*Search
	ctx    stdcontext.Context
	taken  *taken
	trace  *os.File
	builds []string
	sizes  [][]uint64
	result outcome.Tuning
	best   int64 // the lowest median so far
	// fixedLocal says that the kernel declares arrays in local memory.
	fixedLocal bool
}

// Tune searches for a faster way to make a launch that gives the same outputs. If ctx ends once the recorded
// launch is timed, it returns what it has.
func Tune(ctx stdcontext.Context, file *trace.File, o Search, console Console) (result *outcome.Tuning, err error) {
	s := &search{Search: &o, ctx: ctx}
	var sizesErr error
	s.builds, err = o.builds()
	s.sizes, sizesErr = o.sizes()
	if err = cmp.Or(err, sizesErr, o.Judging.check("")); err != nil {
		return nil, err
	} else if o.Judging.Repeat < 1 || o.MaxSizes < 1 {
		return nil, errors.New("--repeat and --max-sizes must be at least 1")
	}
	if s.taken, err = takeOne(ctx, file, o.Choice, cut{}, console); err != nil {
		return nil, err
	}
	defer s.taken.close()
	if err := s.begin(); err != nil {
		return nil, err
	}
	defer s.trace.Close()
	for i := 0; i < len(s.builds) && err == nil; i++ {
		err = s.tryBuild(i)
	}
	if s.result.Interrupted = errors.Is(err, errInterrupted); err != nil && (!s.result.Interrupted || s.result.Recorded == nil) {
		return nil, err
	}
	s.rank()
	return &s.result, nil
}

func (s *search) begin() (err error) {
	t, l := s.taken, &s.taken.Launches[0]
	if t.fatal {
		return fmt.Errorf("launch %d brings the driver down, so it has no outputs to keep; cltape replay says more", l.Number)
	}
	for _, size := range s.sizes {
		if size != nil && len(size) != len(l.Global) {
			return fmt.Errorf("work-groups of %s do not fit launch %d, whose global size is %s", sizeText(size), l.Number, sizeText(l.Global))
		}
	}
	if units := t.Programs[0].Units; len(s.builds) > 1 && (len(units) == 0 || units[0].IL && len(s.Defines) > 0) {
		return fmt.Errorf("kernel %s came as a binary or as SPIR-V, so there is no source to build otherwise; for a binary, record with --portable", l.Kernel)
	}
	s.result = outcome.Tuning{Launch: l.Number, Kernel: l.Kernel, Global: l.Global, Device: t.device,
		Ranked: []outcome.Candidate{}, Rejected: []outcome.Candidate{}, Remarks: append([]string{}, t.Remarks...)}
	s.trace, err = os.Open(t.file.Path)
	return err
}

// worker returns one that tries sizes with a build.
func (s *search) worker(options string, how *trial) *worker {
	t := s.taken
	k := &worker{trace: s.trace, job: job{Options: s.Judging, Name: t.file.Path, Size: t.file.Size, Scratch: t.scratch, Trial: how}}
	k.job.Device, k.job.Timeout, k.job.Timing, k.job.Repeat, k.job.BuildOptions = t.device.ID, s.Timeout, "off", 0, options
	how.Snapshot = t.Snapshot
	return k
}

// tryBuild tries a build in a worker, and goes on in another after each candidate that ends one.
func (s *search) tryBuild(build int) error {
	how := &trial{Sizes: s.sizes, MaxSizes: s.MaxSizes, Runs: s.Judging.Repeat}
	ended := func(entry trialEntry) {
		how.Skip++
		s.fixedLocal = s.fixedLocal || entry.FixedLocal
		s.add(entry.Candidate, build, entry.Total-how.Skip)
	}
	for {
		how.Best = s.best
		last, err := s.follow(s.worker(s.builds[build], how), ended)
		crash, fatal := errors.AsType[*driverError](err)
		switch {
		case err == nil:
			return s.checkRecorded()
		case errors.Is(err, errInterrupted) || s.result.Recorded == nil:
			return err
		case last == nil:
			s.add(outcome.Candidate{Options: s.builds[build], Fault: outcome.NoBuild, Reason: firstError(err.Error())}, build, 0)
			return nil
		case !fatal || last.Ended:
			return err
		}
		last.Fault, last.Reason = outcome.Fatal, "the driver "+crash.what
		if ended(*last); how.Skip >= last.Total {
			return nil
		}
	}
}

// follow runs a worker, and passes on each candidate that ends. It returns the last entry of the log, if any.
func (s *search) follow(k *worker, ended func(trialEntry)) (last *trialEntry, err error) {
	log, err := os.Create(filepath.Join(s.taken.scratch, trialLog))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	read := int64(0)
	k.progress = func(int64) {
		start, _ := log.Seek(read, io.SeekStart)
		for decoder, entry := json.NewDecoder(log), new(trialEntry); decoder.Decode(entry) == nil; entry = new(trialEntry) {
			if read, last = start+decoder.InputOffset(), entry; entry.Ended {
				ended(*entry)
			}
		}
	}
	r, err := k.run(s.ctx)
	if k.progress(0); r != nil {
		for _, remark := range r.Remarks {
			s.result.Remarks = addOnce(s.result.Remarks, remark)
		}
	}
	return last, err
}

// add takes in a candidate of a build that has some more left.
func (s *search) add(c outcome.Candidate, build, left int) {
	r := &s.result
	if r.Recorded == nil {
		r.Recorded = &c
	}
	if c.Median > 0 {
		c.Speedup = float64(r.Recorded.Median) / float64(c.Median)
	}
	if c.Fault != "" {
		r.Rejected = append(r.Rejected, c)
	} else {
		r.Ranked, s.best = append(r.Ranked, c), min(cmp.Or(s.best, c.Median), c.Median)
	}
	if done := len(r.Ranked) + len(r.Rejected); s.Tried != nil {
		s.Tried(c, done, (done+left)*len(s.builds)/(build+1))
	}
}

func (s *search) checkRecorded() error {
	if c := s.result.Recorded; c.Fault != "" {
		return fmt.Errorf("launch %d does not give the same outputs twice, so no candidate can be judged: %s; "+
			"if that is only rounding, allow it with --tolerance", s.result.Launch, c.Reason)
	}
	return nil
}

// firstError returns the line of a failure that says most: a compiler's first complaint, if there is one.
func firstError(message string) string {
	lines := strings.Split(message, "\n")
	return lines[max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "error:") }))]
}

func (s *search) rank() {
	r := &s.result
	slices.SortStableFunc(r.Ranked, func(a, b outcome.Candidate) int { return cmp.Compare(a.Median, b.Median) })
	// The wrong ones come first, the fastest of them at the top, since those are the tempting ones.
	slices.SortStableFunc(r.Rejected, func(a, b outcome.Candidate) int { return cmp.Compare(b.Speedup, a.Speedup) })
	if len(r.Ranked) == 0 || !clearlyFaster(&r.Ranked[0], r.Recorded) {
		return
	}
	best, recorded := r.Ranked[0], *r.Recorded
	if !r.Interrupted {
		if err := s.retime(&best, &recorded); err != nil && !errors.Is(err, errInterrupted) {
			r.Remarks = append(r.Remarks, "the fastest candidate failed when it was tried again: "+firstError(err.Error()))
			return
		} else if !clearlyFaster(&best, &recorded) {
			r.Remarks = append(r.Remarks, "the fastest candidate lost its lead when it was timed in turn with the recorded launch")
			return
		}
	}
	best.Speedup = float64(recorded.Median) / float64(best.Median)
	if r.Best = &best; s.fixedLocal && best.Options == "" {
		r.Remarks = append(r.Remarks, "the kernel declares arrays in local memory; make sure that they suit the new work-group size, since an overrun need not show")
	}
}

func clearlyFaster(a, b *outcome.Candidate) bool {
	const worthIt = 1.03
	return float64(a.Median)*worthIt <= float64(b.Median) && a.High < b.Low
}

// retime times candidates again, by turns. The fastest of many may only have met a quiet moment.
func (s *search) retime(candidates ...*outcome.Candidate) (err error) {
	const rounds = 3
	times := make([][]int64, len(candidates))
	for turn := 0; turn < rounds*len(candidates) && err == nil; turn++ {
		i := turn % len(candidates)
		how := &trial{Sizes: [][]uint64{candidates[i].Local}, Exactly: true, Runs: (s.Judging.Repeat + rounds - 1) / rounds}
		var last *trialEntry
		if last, err = s.follow(s.worker(candidates[i].Options, how), func(trialEntry) {}); err == nil && last.Fault != "" {
			err = errors.New(last.Reason)
		} else if err == nil {
			times[i] = append(times[i], last.Times...)
		}
	}
	for i := 0; i < len(candidates) && err == nil; i++ {
		summarize(candidates[i], times[i])
	}
	return err
}

func summarize(c *outcome.Candidate, times []int64) {
	c.Runs, c.Median = len(times), median(times)
	c.Low, c.High = times[len(times)/4], times[len(times)-1-len(times)/4]
	c.Spread = float64(c.High-c.Low) / float64(c.Median)
}
