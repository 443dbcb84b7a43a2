package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cltape/cltape/replay/outcome"
)

const traceName = "test.cltape"

// summary is the part of `cltape info --json` that the sweep reads.
type summary struct {
	Complete   bool
	Launches   int64
	Replayable string
	Reasons    []string
}

// try takes a test through every stage. It leaves a folder behind unless there is nothing to look into.
func (s *sweep) try(t test, passesUntraced bool) result {
	dir := filepath.Join(s.dir, t.name)
	check(os.RemoveAll(dir))
	check(os.MkdirAll(dir, 0o755))
	r := result{Class: excluded}
	if passesUntraced || t.passed(s.run(dir, t.limit, t.env, t.command...)) {
		r = explain(t.name, s.recordAndReplay(t, dir))
	}
	if r.Class == match || r.Class == nothingToCheck {
		check(os.RemoveAll(dir))
	}
	return r
}

func (s *sweep) recordAndReplay(t test, dir string) result {
	recorded := s.run(dir, 0, t.env, append([]string{s.cltape, "record", "-o", traceName, "--"}, t.command...)...)
	if recorded.hung {
		return result{Class: hang, Reason: "under record"}
	} else if !t.passed(recorded) {
		return result{Class: failsRecorded, Reason: fmt.Sprint("exit status ", recorded.status)}
	}
	var info summary
	if e := s.run(dir, 0, nil, s.cltape, "info", "--json", traceName); json.Unmarshal([]byte(e.stdout), &info) != nil || !info.Complete {
		return result{Class: broken, Reason: "no complete trace: " + e.lastLine()}
	}
	r := classify(info, s.run(dir, 0, nil, s.cltape, "replay", "--json", traceName))
	if r.Class == match && info.Launches > 0 {
		control := classify(info, s.run(dir, 0, s.quirk("idle"), s.cltape, "replay", "--json", traceName))
		if r.Control = control.Class; r.Control == match {
			r.Class, r.Reason = falseMatch, "it matches even if no kernel runs"
		}
	}
	return r
}

// A replay that cannot go on exits with 2, and only its words tell a crash or a hang from the other causes.
var crashWords = regexp.MustCompile(`(?m)^(panic|fatal error): |the driver (crashed|was killed|ended the process)`)

// classify names the outcome of a replay. A refusal counts only if the trace or the result gives a reason for it.
func classify(info summary, e ending) result {
	var replayed outcome.Result
	finished := json.Unmarshal([]byte(e.stdout), &replayed) == nil
	switch {
	case e.hung || !finished && strings.Contains(e.stderr, "the driver hung"):
		return result{Class: hang, Reason: e.lastLine()}
	case e.status > 2 || !finished && crashWords.MatchString(e.stderr):
		return result{Class: crash, Reason: e.lastLine()}
	case replayed.Verdict == outcome.Match && info.Replayable == "no":
		return result{Class: falseMatch, Reason: "the trace is not replayable"}
	case replayed.Verdict == outcome.Match:
		return result{Class: match}
	case replayed.Verdict == outcome.Mismatched:
		m := replayed.Mismatches[0]
		return result{Class: mismatch, Reason: fmt.Sprintf("call %d, %s: %s: %s, not %s", m.Call, m.Function, m.Cause, m.Actual, m.Expected)}
	case len(replayed.Irreproducible) > 0:
		return result{Class: irreproducible, Reason: replayed.Irreproducible[0]}
	case info.Replayable == "no":
		return result{Class: refused, Reason: strings.Join(info.Reasons, "; ")}
	case !finished:
		return result{Class: broken, Reason: e.lastLine()}
	case replayed.CheckedBytes+replayed.UncheckedBytes == 0:
		return result{Class: nothingToCheck}
	case replayed.CheckedBytes == 0 && info.Launches == 0 && len(replayed.Remarks) == 0:
		return result{Class: nothingToCheck, Reason: "it reads only memory that nothing wrote"}
	}
	return result{Class: unjudged, Reason: strings.Join(replayed.Remarks, "; ")}
}
