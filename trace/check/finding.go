package check

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/lookup"
	"github.com/cltape/cltape/trace/timeline"
)

// Level says how sure it is that a finding is a fault.
type Level uint8

// The levels, from the worst.
const (
	Error   Level = iota // the program did something wrong
	Warning              // it probably did, or what it did may be harmless
	Advice               // it is right, and may be slower than it need be
)

func (l Level) String() string { return [...]string{"error", "warning", "advice"}[l] }

// MarshalText gives the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// Rule names a kind of finding.
type Rule string

// The rules.
const (
	FailedCall      Rule = "failed-call"
	FailedBuild     Rule = "failed-build"
	FailedCommand   Rule = "failed-command"
	UnfinishedCall  Rule = "unfinished-call"
	Leak            Rule = "leak"
	UseAfterRelease Rule = "use-after-release"
	Race            Rule = "race"
	RepeatedUpload  Rule = "repeated-upload"
	Rebuild         Rule = "rebuild"
	StarvingWait    Rule = "starving-wait"
)

// Finding is one fault and its repeats. Its strings hold text from the trace as it is there.
type Finding struct {
	Rule     Rule   `json:"rule"`
	Level    Level  `json:"level"`
	Call     int64  `json:"call"` // where it first happened; the message is about that time
	Function string `json:"function"`
	Time     int64  `json:"time_ns"` // when that call began
	Message  string `json:"message"`
	Hint     string `json:"hint,omitempty"` // what to do about it
	// Related is an earlier call that is part of it, such as the release or the other command, or -1.
	Related int64 `json:"related_call"`

	// These are totals over the repeats. Cost and Bytes are 0 where they do not apply.
	Count int64  `json:"count"`
	Cost  int64  `json:"cost_ns"`
	Bytes uint64 `json:"bytes"`

	Log    string        `json:"log,omitempty"`   // the compiler's
	Stack  []trace.Frame `json:"stack,omitempty"` // of Call, if it was recorded
	Record *trace.Call   `json:"-"`               // Call itself, if the checker still had it
	// Objects holds what is known of the objects in Record.
	Objects Objects `json:"-"`
}

// Objects is a few of a trace's objects.
type Objects map[trace.Object]*trace.Info

// Get returns what is known of an object, or nil.
func (o Objects) Get(id trace.Object) *trace.Info { return o[id] }

// origin is what a finding needs of a call that may be long gone.
type origin struct {
	call, time int64
	fn         *api.Func
	kernel     *trace.Info
	stack      uint32
}

func (k *checker) originOf(c *trace.Call) (o origin) {
	k.setOrigin(&o, c)
	return o
}

// setOrigin fills an empty origin in place, which matters once per command.
func (k *checker) setOrigin(o *origin, c *trace.Call) {
	o.call, o.time, o.fn, o.stack = c.Index, c.Start, c.Func, c.Stack
	if c.Func.Kernel >= 0 {
		o.kernel = k.objects.Get(c.ObjectAt(c.Func.Kernel))
	}
}

// name returns the name of the call's kernel, or else of its function.
func (o *origin) name() string {
	if o.kernel != nil {
		return o.kernel.Name()
	}
	return o.fn.Name
}

func (o origin) String() string {
	if o.kernel == nil {
		return o.fn.Name
	}
	return o.fn.Name + " of " + timeline.Demangle(o.kernel.Name())
}

func objectName(kind api.ObjectKind, id trace.Object) string { return fmt.Sprintf("%v#%d", kind, id) }

// group says which occurrences are repeats of each other, besides coming from one function and stack.
type group struct {
	rule    Rule
	level   Level
	subject string
	variant int64
}

type groupKey struct {
	group
	fn    *api.Func
	name  string
	stack uint32
}

// maxGroups is how many findings of one rule and level are told apart.
const maxGroups = 100

type findings struct {
	groups map[groupKey]*Finding
	listed map[group]int // by rule and level alone
	stacks map[uint32][]trace.Frame
	// A fault in a loop may recur with every call, and this spares it the hashing of a key.
	recent [1024]struct {
		key groupKey
		*Finding
	}
}

func newFindings() findings {
	return findings{groups: map[groupKey]*Finding{}, listed: map[group]int{}, stacks: map[uint32][]trace.Frame{}}
}

func (t *findings) addStack(s *trace.Stack) { t.stacks[s.ID] = slices.Clone(s.Frames) }

// note counts an occurrence. If it is the first of its group, the caller is to describe the finding.
func (t *findings) note(g group, o *origin) (f *Finding, first bool) {
	key := groupKey{g, o.fn, o.name(), o.stack}
	hint := lookup.Hint(uint64(o.fn.ID)+uint64(g.level)<<16+uint64(o.stack)<<32, uint64(g.variant), maphash.String(seed, key.name), maphash.String(seed, g.subject))
	slot := &t.recent[hint%uint64(len(t.recent))]
	if slot.key != key {
		slot.key = key
		slot.Finding, first = t.find(key, o)
	}
	slot.Count++
	return slot.Finding, first
}

func (t *findings) find(key groupKey, o *origin) (f *Finding, first bool) {
	g := key.group
	class := group{rule: g.rule, level: g.level}
	if f = t.groups[key]; f == nil && t.listed[class] == maxGroups {
		key = groupKey{group: class}
		f = t.groups[key]
	}
	if f == nil {
		f = &Finding{Rule: g.rule, Level: g.level, Call: o.call, Function: o.fn.Name, Time: o.time, Related: -1, Stack: t.stacks[o.stack]}
		if t.groups[key], first = f, key.fn != nil; first {
			t.listed[class]++
		} else {
			f.Message = fmt.Sprintf("more of this kind, in other places than the %d that are listed", maxGroups)
		}
	}
	return f, first
}

// noteCall is note for a call that is at hand.
func (k *checker) noteCall(g group, c *trace.Call) (f *Finding, first bool) {
	o := k.originOf(c)
	if f, first = k.note(g, &o); first {
		k.attach(f, c)
	}
	return f, first
}

func (k *checker) attach(f *Finding, c *trace.Call) {
	f.Record, f.Objects = c.Clone(), Objects{}
	for _, a := range c.Args {
		if o := k.objects.Get(a.Object()); o != nil {
			f.Objects[o.ID] = o
		}
	}
}

func (t *findings) drop(unwanted func(*Finding) bool) {
	maps.DeleteFunc(t.groups, func(_ groupKey, f *Finding) bool { return unwanted(f) })
	clear(t.recent[:])
}

func (t *findings) sorted() []*Finding {
	all := slices.AppendSeq([]*Finding{}, maps.Values(t.groups))
	slices.SortFunc(all, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(b.Cost, a.Cost), cmp.Compare(a.Call, b.Call), cmp.Compare(a.Message, b.Message))
	})
	return all
}
