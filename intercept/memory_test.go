package intercept_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
)

// contents visits each Memory record of a role with its bytes.
func contents(t *testing.T, f *trace.File, role trace.Role, visit func(*trace.Memory, []byte)) {
	for record := range f.Reader().All() {
		if m, ok := record.(*trace.Memory); ok && m.Role == role {
			data, err := f.LoadBlob(m.Blob)
			if err != nil {
				t.Fatal(err)
			}
			visit(m, data)
		}
	}
}

func TestReadIsCopiedWhereverItsEndIsLearnt(t *testing.T) {
	var lastValues []uint64
	contents(t, recordScenario(t, cltest.PoCL(t), "memory.c", "freed_destinations"), trace.Output, func(_ *trace.Memory, data []byte) {
		if len(data) == 4096 {
			lastValues = append(lastValues, trace.Number(data[4092:]))
		}
	})
	if want := []uint64{1023, 2023, 3023, 4023, 5023, 6023}; !slices.Equal(lastValues, want) {
		t.Errorf("the reads end with %v, want %v", lastValues, want)
	}
}

func TestHeldBackWriteIsCopiedOnceFinal(t *testing.T) {
	f := recordScenario(t, cltest.PoCL(t), "memory.c", "late_sources")
	final := map[int64]uint64{}
	contents(t, f, trace.Input, func(m *trace.Memory, data []byte) { final[m.Call] = trace.Number(data) })
	writes := cltest.Calls(t, f, "clEnqueueWriteBuffer")
	for i, c := range writes {
		if final[c.Index] != uint64(7+i) {
			t.Errorf("write %d of %d has the value %d", i, len(writes), final[c.Index])
		}
	}
}

func TestHeldBackReadsEndInAnyOrder(t *testing.T) {
	due := uint64(20_000)
	contents(t, recordScenario(t, cltest.PoCL7(t), "memory.c", "unordered_gates"), trace.Output, func(_ *trace.Memory, data []byte) {
		if due -= 1000; trace.Number(data) != due {
			t.Errorf("a read has %d where %d is due", trace.Number(data), due)
		}
	})
	if due != 0 {
		t.Errorf("%d reads are missing", due/1000)
	}
}

func TestLateSourcesReplay(t *testing.T) {
	env, program := cltest.PoCL7(t), cltest.Compile(t, "testdata/memory.c")
	for _, scenario := range []string{"several_gates", "late_host_copy"} {
		path, _ := env.Record(t, "--", program, scenario)
		env.Cltape(t, "replay", "--json", path).Want(t, 0, `"verdict": "match"`)
	}
}

func TestHostAndDeviceWritesAreToldApart(t *testing.T) {
	f := recordScenario(t, cltest.PoCL(t), "memory.c", "shared_memory")
	for role, own := range map[trace.Role]byte{trace.HostWrite: 0x11, trace.Settled: 0x22} {
		var found, foreign int
		contents(t, f, role, func(_ *trace.Memory, data []byte) {
			found += bytes.Count(data, bytes.Repeat([]byte{own}, 4))
			foreign += bytes.Count(data, bytes.Repeat([]byte{0x33 - own}, 4))
		})
		if found != 2 || foreign != 0 {
			t.Errorf("%v records hold %d of their own two writes and %d of the other side's", role, found, foreign)
		}
	}
	if s := f.Summary(); s.BytesIn+s.BytesOut > 64<<10 {
		t.Errorf("four changed words took %d bytes", s.BytesIn+s.BytesOut)
	}
}

func TestWhatCannotBeReplayedIsNamed(t *testing.T) {
	for scenario, reason := range map[string]string{"native_kernel": "native kernels", "system_svm": "system SVM", "unknown_extension": "clSetContentSizeBufferPoCL"} {
		path, result := cltest.PoCL7(t).Record(t, "--", cltest.Compile(t, "testdata/memory.c"), scenario)
		result.Want(t, 0, reason)
		if s := cltest.Open(t, path).Summary(); s.Replayable != trace.Unreplayable || len(s.Reasons) != 1 || !strings.Contains(s.Reasons[0], reason) {
			t.Errorf("%s: replayable is %v because of %q", scenario, s.Replayable, s.Reasons)
		}
	}
}

func TestNoDataKeepsTimesAndSources(t *testing.T) {
	path, _ := cltest.PoCL(t).Record(t, "--no-data", "--", cltest.Compile(t, "testdata/memory.c"), "shared_memory")
	f, sources := cltest.Open(t, path), 0
	contents(t, f, trace.Element, func(_ *trace.Memory, data []byte) { sources += bytes.Count(data, []byte("kernel void")) })
	if s := f.Summary(); s.BytesIn+s.BytesOut != 0 || s.Timed != 2 || sources != 1 || s.Replayable != trace.Unreplayable {
		t.Errorf("%d sources, and the summary is %+v", sources, s)
	}
}
