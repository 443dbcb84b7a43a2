package replay_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// rewrite copies a trace through edit, which may change a record, or drop it by returning false.
func rewrite(t testing.TB, f *trace.File, edit func(trace.Record) bool) string {
	t.Helper()
	var out bytes.Buffer
	w := trace.NewWriter(&out, f.Header)
	for record := range f.Reader().All() {
		switch r := record.(type) {
		case *trace.Call:
			record = r.Clone()
		case *trace.Memory:
			data, err := f.LoadBlob(r.Blob)
			if err != nil {
				t.Fatal(err)
			}
			clone := *r
			clone.Blob, record = w.Store(data), &clone
		}
		if edit(record) {
			w.Write(record)
		}
	}
	path := filepath.Join(t.TempDir(), "edited.cltape")
	if _, err := w.Close(); err != nil {
		t.Skipf("the edit is past what the format can hold: %v", err)
	}
	if err := os.WriteFile(path, out.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func callsOf(id api.ID, edit func(*trace.Call)) func(trace.Record) bool {
	return func(r trace.Record) bool {
		if c, ok := r.(*trace.Call); ok && c.Func.ID == id {
			edit(c)
		}
		return true
	}
}

func TestForgedCallsAreRefused(t *testing.T) {
	env := cltest.PoCL(t)
	f := cltest.Open(t, record(t, env, "memory/source_filled_late"))
	set := func(id api.ID, name string, word uint64) func(trace.Record) bool {
		return callsOf(id, func(c *trace.Call) { c.Args[c.Func.Param(name)].Word = word })
	}
	for message, edit := range map[string]func(trace.Record) bool{
		"reaches outside":                set(api.ClEnqueueReadBuffer, "size", 1<<30),
		"lacks the memory":               set(api.ClEnqueueWriteBuffer, "num_events", 50),
		"does not exist":                 set(api.ClEnqueueReadBuffer, "mem", 9999),
		"wait forever for user event":    callsOf(api.ClSetUserEventStatus, func(c *trace.Call) { c.Func, c.Args = api.Funcs[api.ClRetainEvent], c.Args[:1] }),
		"which the program had released": releaseBeforeLaunch(),
	} {
		env.Cltape(t, "replay", rewrite(t, f, edit)).Want(t, 2, message)
	}
}

// releaseBeforeLaunch turns the second clSetKernelArg into a release of the first one's buffer.
func releaseBeforeLaunch() func(trace.Record) bool {
	var buffer uint64
	return callsOf(api.ClSetKernelArg, func(c *trace.Call) {
		if buffer == 0 {
			buffer = c.Arg("value").Word
		} else {
			c.Func, c.Args = api.Funcs[api.ClReleaseMemObject], []trace.Arg{{Word: buffer}}
		}
	})
}

// corrupt changes a few numbers of a trace to ones that are nearly right, or far out.
func corrupt(random *rand.Rand) func(trace.Record) bool {
	other := func(old uint64) uint64 {
		choices := []uint64{0, old + 1, old - 1, old * 2, old + 4096, random.Uint64N(32), 1 << 32, 1 << 63, ^uint64(0)}
		return choices[random.IntN(len(choices))]
	}
	return func(record trace.Record) bool {
		if random.IntN(20) != 0 {
			return true
		}
		switch r := record.(type) {
		case *trace.Call:
			a := &r.Args[random.IntN(len(r.Args))]
			switch choice := random.IntN(8); {
			case choice == 0:
				r.Result = other(r.Result)
			case choice == 1:
				r.Status = api.CL_INVALID_VALUE - r.Status
			case choice == 2 && a.Pointer == trace.Read:
				a.Pointer, a.Data = trace.Pointer(random.IntN(3)), nil
			case a.Len() > 0:
				i := random.IntN(a.Len())
				binary.LittleEndian.PutUint64(a.Data[8*i:], other(a.At(i)))
			default:
				a.Word = other(a.Word)
			}
		case *trace.Memory:
			r.Address, r.Call = other(r.Address), r.Call-random.Int64N(2)
			return random.IntN(3) != 0
		}
		return true
	}
}

// ownFault matches what Go prints when the fault is in the replay's own code and not in the driver's.
var ownFault = regexp.MustCompile(`panic:|fatal error|unexpected fault address`)

// FuzzReplay replays corrupted traces on a driver that runs no kernels, which may do anything.
func FuzzReplay(f *testing.F) {
	names := []string{"memory/pinned_staging", "memory/rectangles_and_fills", "memory/images_of_every_type", "memory/reads_feed_write",
		"order/blocked_until_other_thread", "programs/binary_of_own_making", "programs/command_buffer",
		"shared/coarse_with_pointers", "shared/host_writes_beside_kernel"}
	var files []*trace.File
	for i, name := range names {
		files = append(files, cltest.Open(f, record(f, cltest.PoCL(f), name)))
		for seed := range uint64(5) {
			f.Add(uint8(i), seed)
		}
	}
	env := quirky(f, "idle").With("GOTRACEBACK=single")
	f.Fuzz(func(t *testing.T, which uint8, seed uint64) {
		path := rewrite(t, files[int(which)%len(files)], corrupt(rand.New(rand.NewPCG(seed, uint64(which)))))
		if r := env.Cltape(t, "replay", "--once", "--timeout=5s", path); r.Status > 2 || ownFault.MatchString(r.Stderr) {
			t.Fatalf("exit status %d\n%s", r.Status, r.Stderr)
		} else if r.Status == 2 {
			t.Log(r.Stderr[:min(len(r.Stderr), 300)])
		}
	})
}
