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
	// Zeros counts the differing values that are zero in this run, as memory that nothing wrote is.
	Zeros uint64
	// Untouched says that nothing shows the kernel to have written at all.
	Untouched bool
	// Shared says that it is in shared memory, and Guessed that the bytes were taken for the host's writes.
	Shared, Guessed bool
	// Overwrote says that the guess replaced results of this run.
	Overwrote bool
	// Hash covers the wrong values, and PeerHash what the other device gave.
	Hash, PeerHash uint64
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

func isZero(data []byte) bool {
	return len(data) == 0 || data[0] == 0 && bytes.Equal(data[1:], data[:len(data)-1])
}

// compare judges a check piece by piece, each by the type that its last writer gave it.
func (e *engine) compare(k check, equal bool) {
	var result compare.Result
	var blamed, blank writer
	open, untouched := false, true // of what only a kernel can have written
	e.report.Checked += uint64(len(k.actual))
	at := uint64(0)
	for _, p := range k.history {
		actual := k.actual[at:][:p.size]
		at += p.size
		zero := !p.defined && isZero(actual)
		switch {
		case !p.defined && !k.exposed && (zero || e.job.Poison && actual[0] != 0):
			e.uncheck(p.size) // nothing has written it
			continue
		case !p.defined && p.signature != nil:
			open, untouched, blank = true, untouched && zero, p.writer
		}
		before := result.Differing
		if !equal {
			array := compare.Array{Offset: p.offset, Base: p.base, Expected: k.expected[at-p.size : at], Actual: actual}
			array.Type = e.typeOf(p.writer, !bytes.Equal(array.Expected, actual))
			tolerated := result.Tolerated
			result.Add(array, e.job.Tolerance)
			// From equal inputs, only what the launch itself wrote can differ.
			e.report.Lenient = e.report.Lenient || p.retyped && result.Tolerated > tolerated && !e.isolated()
		}
		if before == 0 && result.Differing > 0 {
			blamed = p.writer
		} else if result.Differing == before && p.signature != nil && !zero {
			e.report.Productive.add(p.launch)
		}
	}
	e.report.Tolerated += result.Tolerated
	// A kernel that writes nothing, once altered or on another device, passes where the right result is zero.
	suspect := open && untouched && !e.faithful()
	if result.Differing == 0 && !suspect {
		return
	}
	d := e.differenceIn(k.storage, cmp.Or(blamed, blank), &result)
	if d.Untouched = open && untouched; k.function != nil {
		d.Call, d.Function = k.call, k.function.Name
	}
	if e.job.Peer != nil {
		d.PeerHash = xxh3.Hash(k.expected)
	}
	e.addDifference(d)
}

func (e *engine) differenceIn(s *storage, w writer, r *compare.Result) difference {
	d := difference{Key: checkKey{Storage: s.key}, Bytes: r.Bytes, Zeros: r.Zeros, Hash: r.Hash, Shared: s.allocation != nil && s.allocation.view != nil}
	d.Mismatch = outcome.Mismatch{Call: e.watch.call, Function: api.Funcs[e.watch.function].Name, Cause: outcome.Differs,
		Buffer: s.String(), Launch: -1, Type: r.Kind.String(), Index: r.Offset / uint64(r.Kind.Size()), Offset: r.Offset,
		Expected: r.Expected, Actual: r.Actual, Differing: r.Differing, Compared: r.Compared, MaxError: min(r.MaxError, math.MaxFloat64)}
	if w.signature != nil {
		d.Launch, d.Kernel = w.launch, w.signature.name
	}
	return d
}

// reportGuess reports the bytes of an allocation that were taken for the host's.
func (e *engine) reportGuess(a *allocation) {
	g := &a.guess
	if g.bytes == 0 {
		return
	}
	w := a.writers.At(g.offset).Value
	var result compare.Result
	result.Add(compare.Array{Type: compare.Type{compare.UInt}, Offset: g.offset, Base: g.offset, Expected: g.expected[:], Actual: g.actual[:]}, compare.Tolerance{})
	result.Bytes, result.Differing, result.Compared = g.bytes, (g.bytes+3)/4, a.size/4
	d := e.differenceIn(a.storage, w, &result)
	d.Guessed, d.Key.Guessed, d.Overwrote = true, true, g.overwrote
	e.addDifference(d)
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
