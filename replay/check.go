package replay

import (
	"bytes"
	"cmp"
	"math"

	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/compare"
	"github.com/zeebo/xxh3"
)

// check is a region's bytes as they should be and as they are, without padding.
type check struct {
	region
	history          []piece
	exposed          bool
	expected, actual []byte
	// The call that delivered them, if it is not the current one.
	call     int64
	function *api.Func
}

// difference is what a run saw in one check, before anything is made of it.
type difference struct {
	outcome.Mismatch
	Key   checkKey
	Bytes uint64
	// Zeros and Poisoned count the differing values that are what new memory is filled with, in one run or another.
	Zeros, Poisoned uint64
	Gaps            []gap
	// Shared says that it is in shared memory, and Guessed that the bytes were taken for the host's writes.
	Shared, Guessed bool
	// Of a guess: the commands changed nothing at all; it replaced results of this run; it looks like more of them.
	Untouched, Overwrote, Alike bool
	// Hash covers the wrong values, and PeerHash what the other device gave.
	Hash, PeerHash uint64
}

// Findings is what a run's checks showed. It is exported only so that a report can carry it.
type Findings struct {
	Checked, Unchecked, Tolerated uint64
	Differences                   []difference
	Unlisted                      int64     // differences past the limit
	Lenient                       bool      // retyped bytes passed only by the tolerance
	Productive                    launchSet // the launches that are seen to have written something right
}

// checkKey names a check in a way that all runs of a trace agree on.
type checkKey struct {
	Record, Storage int64
	Guessed         bool
}

// maxDifferences bounds a report. Past it, differences are only counted, and none is excused.
const maxDifferences = 1 << 16

func (e *engine) addDifference(d difference) {
	if d.Key.Record = e.record; len(e.report.Differences) < maxDifferences {
		e.report.Differences = append(e.report.Differences, d)
	} else if d.Differing > 0 || d.Cause == outcome.Status {
		e.report.Unlisted++
	}
}

// checkOutput compares what a transfer delivered with what the program got.
func (e *engine) checkOutput(t *transfer, m *trace.Memory) error {
	size := t.host.Size()
	if m.Blob.Size() != size || t.memory == nil || t.mapping != nil && t.mapping.memory == nil {
		return errMalformed
	}
	if e.job.Peer != nil {
		return nil // the devices are compared with each other
	}
	if t.history == nil {
		t.history, t.exposed = t.pieces(), t.storage.exposed
	}
	k := check{region: t.region, history: t.history, exposed: t.exposed, actual: pack(t.memory, t.host), call: t.call, function: t.function}
	equal, err := e.file.EqualBlob(m.Blob, k.actual)
	if err == nil && !equal {
		k.expected, k.actual = make([]byte, size), bytes.Clone(k.actual)
		if err = e.file.ReadBlob(m.Blob, k.expected); err == nil {
			e.allocations.reconcile(k.expected, k.actual, t.offset)
			e.ignoreOverwritten(t, &k)
		}
	}
	if err == nil {
		e.compare(k, k.expected == nil)
	}
	return err
}

// ignoreOverwritten leaves out the bytes that a later read delivers too, since they may be either's.
func (e *engine) ignoreOverwritten(t *transfer, k *check) {
	if t.mapping != nil && t.mapping.transfer == t {
		return
	}
	packed := uint64(0)
	for at, size := range runs(t.host) {
		for part := range e.host.incoming.Parts(t.address+at, t.address+at+size) {
			n := part.End - part.Start
			if part.Value != t {
				copy(k.actual[packed:packed+n], k.expected[packed:])
				e.uncheck(n)
			}
			packed += n
		}
	}
}

// uncheck moves bytes from the count that compare adds to, to the other.
func (e *engine) uncheck(size uint64) {
	e.report.Checked -= size
	e.report.Unchecked += size
}

// isAll reports whether data is one byte, repeated.
func isAll(data []byte, b byte) bool {
	return len(data) == 0 || data[0] == b && bytes.Equal(data[1:], data[:len(data)-1])
}

func isZero(data []byte) bool { return isAll(data, 0) }

// arrays returns the check's pieces, without their types. Those of one launch's argument form a whole.
func (k *check) arrays() []compare.Array {
	type argument struct {
		call    int64
		element *element
	}
	arrays, wholes, at := make([]compare.Array, len(k.history)), map[argument]*compare.Whole{}, uint64(0)
	for i, p := range k.history {
		arrays[i] = compare.Array{Offset: p.offset, Base: p.base, Expected: k.expected[at:][:p.size], Actual: k.actual[at:][:p.size]}
		key := argument{p.call, p.element}
		if at += p.size; wholes[key] == nil {
			wholes[key] = new(compare.Whole)
		}
		wholes[key].Include(&arrays[i])
	}
	return arrays
}

// compare judges a check piece by piece, each by the type that its last writer gave it.
func (e *engine) compare(k check, equal bool) {
	var result compare.Result
	var blamed writer
	var arrays []compare.Array
	if equal {
		k.expected = k.actual
	} else {
		arrays = k.arrays()
	}
	e.report.Checked += uint64(len(k.actual))
	at := uint64(0)
	for i, p := range k.history {
		actual := k.actual[at:][:p.size]
		at += p.size
		asNew := !p.defined && isAll(actual, e.job.filling())
		if asNew && !k.exposed {
			e.uncheck(p.size) // nothing has written it
			continue
		}
		before := result.Differing
		if !equal {
			array, tolerated := arrays[i], result.Tolerated
			array.Type = e.typeOf(p.writer, !bytes.Equal(array.Expected, actual))
			result.Add(array, e.job.Tolerance)
			// From equal inputs, only what the launch itself wrote can differ.
			e.report.Lenient = e.report.Lenient || p.retyped && result.Tolerated > tolerated && !e.isolated()
		}
		if before == 0 && result.Differing > 0 {
			blamed = p.writer
		} else if result.Differing == before && p.signature != nil && !asNew {
			e.report.Productive.add(p.launch)
		}
	}
	e.report.Tolerated += result.Tolerated
	e.noteRace(&k)
	gaps := e.findGaps(&k)
	if result.Differing == 0 && len(gaps) == 0 {
		return
	}
	d := e.differenceIn(k.storage, blamed, &result)
	if d.Gaps = gaps; k.function != nil {
		d.Call, d.Function = k.call, k.function.Name
	}
	if e.job.Peer != nil {
		d.PeerHash = xxh3.Hash(k.expected)
	}
	e.addDifference(d)
}

func (e *engine) differenceIn(s *storage, w writer, r *compare.Result) difference {
	d := difference{Key: checkKey{Storage: s.key}, Bytes: r.Bytes, Zeros: r.Zeros, Poisoned: r.Poisoned, Hash: r.Hash,
		Shared: s.allocation != nil && s.allocation.view != nil}
	d.Mismatch = outcome.Mismatch{Call: e.watch.call, Function: api.Funcs[e.watch.function].Name, Cause: outcome.Differs,
		Buffer: s.String(), Launch: -1, Type: r.Kind.String(), Index: r.Index, Offset: r.Offset,
		Expected: r.Expected, Actual: r.Actual, Differing: r.Differing, Compared: r.Compared, MaxError: min(r.MaxError, math.MaxFloat64)}
	if w.signature != nil {
		d.Launch, d.Kernel = w.launch, w.signature.name
	}
	if r.Mixed {
		d.Struct, d.Member = cmp.Or(w.element.name, "struct"), r.Member
	}
	return d
}

// launchSet is a set of launch numbers.
type launchSet []uint64

func (s *launchSet) add(launch int64) {
	if launch >= 0 {
		*s = append(*s, make([]uint64, max(0, int(launch/64)+1-len(*s)))...)
		(*s)[launch/64] |= 1 << (launch % 64)
	}
}

func (s launchSet) has(launch int64) bool {
	return launch >= 0 && launch/64 < int64(len(s)) && s[launch/64]>>(launch%64)&1 != 0
}
