package viewer

import (
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cltape/cltape/formats"
	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/diff"
	"github.com/cltape/cltape/trace/stats"
	"github.com/cltape/cltape/trace/timeline"
	"golang.org/x/sync/errgroup"
)

// session is all the traces on show. Its JSON is what the page begins with.
type session struct {
	Traces   []traceInfo      `json:"traces"`
	Tracks   []*track         `json:"tracks"`
	Start    int64            `json:"start"`
	End      int64            `json:"end"`
	OneClock bool             `json:"one_clock"` // else each trace begins at 0
	Exports  []formats.Export `json:"exports"`

	stores   []*store
	lanes    []*lane // from the top
	compared latest[[2]*store, []diff.Kernel]
}

type traceInfo struct {
	Name       string           `json:"name"`
	Header     trace.Header     `json:"header"`
	Summary    *trace.Summary   `json:"summary"`
	Notices    []string         `json:"notices"`
	Start      int64            `json:"start"`
	End        int64            `json:"end"`
	Labels     []label          `json:"labels"`
	Kernels    []stats.Kernel   `json:"kernels"`
	Transfers  []stats.Transfer `json:"transfers"`
	Calls      []stats.Call     `json:"calls"`
	Activity   activity         `json:"activity"`
	SliceWidth int64            `json:"slice_width"`
}

func newSession(files []*trace.File) *session {
	s := &session{Traces: make([]traceInfo, len(files)), Tracks: []*track{}, OneClock: ranTogether(files), Exports: formats.Exports,
		stores: make([]*store, len(files))}
	names := shortNames(files)
	var loading errgroup.Group
	loading.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range align(files) {
		loading.Go(func() error {
			s.stores[i] = load(t)
			s.Traces[i] = s.stores[i].info(names[i])
			return nil
		})
	}
	_ = loading.Wait()
	for i, st := range s.stores {
		s.Start, s.End, s.Tracks = min(s.Start, st.start), max(s.End, st.end), append(s.Tracks, st.tracks...)
		for _, t := range st.tracks {
			t.Trace = i
			for _, l := range t.lanes {
				l.index, s.lanes = len(s.lanes), append(s.lanes, l)
			}
		}
	}
	return s
}

func align(files []*trace.File) []*timeline.Timeline {
	timelines := timeline.Align(files...)
	if !ranTogether(files) {
		for _, t := range timelines {
			t.Shift = 0
		}
	}
	return timelines
}

// ranTogether reports whether traces are of one recording, or of the different ranks of a job. Others,
// such as a recording and its replay, are better compared from their starts.
func ranTogether(files []*trace.File) bool {
	oneRun, ranks := files[0].Header.Run != "", map[string]bool{}
	for _, f := range files {
		oneRun = oneRun && f.Header.Run == files[0].Header.Run
		ranks[f.Header.Rank] = true
	}
	return oneRun || len(ranks) == len(files) && !ranks[""]
}

// shortNames returns the files' names, or their whole paths if two names are the same.
func shortNames(files []*trace.File) (names []string) {
	for _, f := range files {
		names = append(names, filepath.Base(f.Path))
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		for i, f := range files {
			names[i] = f.Path
		}
	}
	return names
}

func (s *store) info(name string) traceInfo {
	notices := s.report.Notes
	if s.overflowed {
		notices = append(notices, "the timeline and the call list end after the first "+text.Plural(maxCalls, "call"))
	}
	return traceInfo{Name: name, Header: s.File.Header, Summary: s.summary, Notices: notices, Start: s.start, End: s.end,
		Labels: append([]label{}, s.labels...), Kernels: s.report.Kernels, Transfers: s.report.Transfers, Calls: s.report.Calls,
		Activity: s.activity(), SliceWidth: s.sliceWidth()}
}

func findings(r *request) (any, error) { return r.store().findings(), r.err }

func comparison(r *request) (any, error) {
	before, after := r.store(), r.stores[r.int("other", 0, len(r.stores)-1)]
	if r.err != nil {
		return nil, r.err
	}
	return r.compared.get([2]*store{before, after}, func() ([]diff.Kernel, error) { return diff.Kernels(before.File, after.File), nil })
}
