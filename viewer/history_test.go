package viewer

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
)

func TestArgumentsAndContentsOfRealLaunches(t *testing.T) {
	program := cltest.Compile(t, "testdata/memory.c")
	// Each expectation is the first element, the commands in between, and the part; or "" for no contents.
	for _, test := range []struct {
		scenario      string
		launch        int
		others        string
		before, after string
	}{
		{"twice", 0, "amount=1", "100 0", "121 1"},
		{"twice", 1, "amount=20", "100 1", "121 0"},
		{"twice", 2, "amount=300", "100 2", ""},
		{"sub_buffer", 0, "amount=1", "612 0", "613 0"},
		{"mapped", 0, "amount=1", "100 0 from byte 4096", "101 0 from byte 4096"},
		{"gated", 0, "amount=1", "100 0", "101 0"},
		{"svm", 0, "amount=1", "110 0", "111 0"},
		{"image", 0, "gain=(0.25, -3)", "100 0", ""},
	} {
		t.Run(fmt.Sprint(test.scenario, test.launch), func(t *testing.T) {
			path, _ := cltest.PoCL(t).Record(t, "--", program, test.scenario)
			file := cltest.Open(t, path)
			c, launch := newClient(t, file), fmt.Sprint("?trace=0&call=", cltest.Calls(t, file, "clEnqueueNDRangeKernel")[test.launch].Index)
			arguments := ask[[]argument](c, "arguments"+launch)
			first, last := arguments[0], arguments[len(arguments)-1]
			want(t, "last argument", last.Name+"="+last.Value, test.others)
			want(t, "element", first.Element, map[bool]string{true: "rgba8", false: "uint"}[test.scenario == "image"])
			describe := func(held *contents) string {
				if held == nil {
					return ""
				}
				data := c.bytes(fmt.Sprint("contents", launch, "&argument=0&element=4&first=0&width=1&step=1&rows=1&transfer=", held.Call))
				return strings.TrimSpace(fmt.Sprintln(binary.LittleEndian.Uint32(data), held.Touched, held.Part))
			}
			want(t, "before", describe(first.Before), test.before)
			want(t, "after", describe(first.After), test.after)
			if s := ask[source](c, "source"+launch+"&file=-1"); !strings.HasPrefix(strings.Split(s.Text, "\n")[s.Line-1], "kernel void") {
				t.Errorf("line %d of %q is no definition", s.Line, s.Text)
			}
		})
	}
}

func TestEachLaunchHasItsOwnArgumentsAndReadBack(t *testing.T) {
	b := tracetest.New(trace.Header{})
	queue, kernel, buffer := b.Queue(0), b.Kernel("k"), b.Buffer(4)
	b.Call(api.ClSetKernelArg, tracetest.Args{"kernel": kernel, "size": 8, "value": buffer})
	var launches, reads []int64
	deliver := func(read int64) {
		b.Write(&trace.Memory{Role: trace.Output, Call: read, Shape: trace.Linear(4), Blob: b.Store([]byte("data"))})
	}
	for i := range surveyCalls / 2 {
		b.Call(api.ClSetKernelArg, tracetest.Args{"kernel": kernel, "index": 1, "size": 8, "value": uint64(i)})
		if launches = append(launches, b.Launch(queue, kernel).Index); i > 0 {
			deliver(reads[i-1]) // after this launch, which it does not show
		}
		reads = append(reads, b.Call(api.ClEnqueueReadBuffer, tracetest.Args{"queue": queue, "mem": buffer, "size": 4}).Index)
	}
	deliver(reads[len(reads)-1])
	c := newClient(t, b.File(t))
	for i, call := range launches {
		arguments := ask[[]argument](c, fmt.Sprint("arguments?trace=0&call=", call))
		if after := arguments[0].After; arguments[1].Value != fmt.Sprint(i) || after == nil || after.Call != reads[i] || after.Touched != 0 {
			t.Fatalf("launch %d has %+v and %+v", i, arguments[1], after)
		}
	}
}

func TestSampleTakesAGridAcrossPieces(t *testing.T) {
	b := tracetest.New(trace.Header{})
	var data []byte
	for i := range 50 {
		data = binary.LittleEndian.AppendUint16(data, uint16(i))
	}
	// The pieces end in the middle of an element.
	blob := slices.Concat(b.Store(data[:5]), b.Store(data[5:47]), b.Store(data[47:]))
	s := &store{Timeline: timeline.New(b.File(t))}
	grid, err := s.sample(blob, 2, 0, 7, 3, 100)
	if err != nil {
		t.Fatal(err)
	}
	want(t, "grid", grid, []byte{0, 0, 3, 0, 6, 0, 21, 0, 24, 0, 27, 0, 42, 0, 45, 0, 48, 0})
}
