package dump_test

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode"

	"github.com/cltape/cltape/formats/dump"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/tracetest"
	"github.com/google/go-cmp/cmp"
)

type args = tracetest.Args

func lines(t *testing.T, file *trace.File, options dump.Options) []string {
	t.Helper()
	var out strings.Builder
	if caveat, err := dump.Write(&out, file, options); caveat != nil || err != nil {
		t.Fatal(caveat, err)
	}
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}

func TestValues(t *testing.T) {
	b := tracetest.New(trace.Header{})
	var objects trace.Objects
	made := b.Prepare(api.ClCreateKernel, args{"name": "add\x1b"})
	made.Result = 7
	objects.AddCall(made)
	for _, c := range []struct {
		fn         api.ID
		param      string
		args       args
		text, json string
	}{
		{api.ClReleaseKernel, "kernel", args{"kernel": 7}, `kernel#7 "add\x1b"`, `"kernel#7"`},
		{api.ClCreateBuffer, "flags", args{"flags": 0x24 | 1<<40}, "CL_MEM_READ_ONLY|CL_MEM_COPY_HOST_PTR|0x10000000000", `"CL_MEM_READ_ONLY|CL_MEM_COPY_HOST_PTR|0x10000000000"`},
		{api.ClCreateBuffer, "host_ptr", nil, "NULL", "null"},
		{api.ClCreateContext, "properties", args{"properties": []uint64{api.CL_CONTEXT_PLATFORM, 1, 0}}, "{CL_CONTEXT_PLATFORM=platform#1}", `{"CL_CONTEXT_PLATFORM":"platform#1"}`},
		{api.ClCreateImage, "format", args{"format": uint64(api.CL_FLOAT<<32 | api.CL_RGBA)}, "{order=CL_RGBA, type=CL_FLOAT}", `{"order":"CL_RGBA","type":"CL_FLOAT"}`},
		{api.ClWaitForEvents, "wait_list", args{"wait_list": 9}, "[event#9]", `["event#9"]`},
		{api.ClEnqueueMarker, "event", args{"event": 9}, "event#9", `"event#9"`},
		{api.ClEnqueueMarker, "event", args{"event": trace.Arg{Pointer: trace.Unread}}, "(not written)", `"(not written)"`},
		{api.ClGetDeviceInfo, "param_value", args{"param_name": api.CL_DEVICE_NAME, "param_value": "é\n"}, `"é\n"`, `"é\n"`},
		{api.ClGetDeviceInfo, "param_value", args{"param_name": api.CL_DEVICE_MAX_WORK_ITEM_SIZES, "param_value": []uint64{1, 2}}, "[1, 2]", "[1,2]"},
		{api.ClGetDeviceInfo, "param_value", args{"param_name": 1, "param_value": []byte{1, 2}}, "<0102>", `"0102"`},
		{api.ClBuildProgram, "options", args{"options": "0123456789abcdefXY"}, `"0123456789abcdef"... 2 more bytes`, `"0123456789abcdefXY"`},
		{api.ClSetKernelArg, "value", args{"value": []byte{0xfe, 0xff, 0xff, 0xff}}, "-2", `"feffffff"`},
		{api.ClSetKernelArg, "value", args{"value": []byte{0, 0, 0x20, 0x40}}, "0x40200000 (2.5)", `"00002040"`},
	} {
		call := b.Prepare(c.fn, c.args)
		for asJSON, want := range map[bool]string{false: c.text, true: c.json} {
			f := dump.Formatter{Objects: &objects, JSON: asJSON, Limit: 16}
			if got := string(f.AppendArg(nil, call, call.Func.Param(c.param))); got != want {
				t.Errorf("%s of %s is %s, want %s", c.param, call.Func.Name, got, want)
			}
		}
	}
}

// session has a write that another thread overtakes, and a call that never returns.
func session(t *testing.T) *trace.File {
	b := tracetest.New(trace.Header{})
	queue, kernel := b.Queue(0), b.Kernel("add")
	write := b.Prepare(api.ClEnqueueWriteBuffer, args{"queue": queue, "size": 2})
	write.Phase = trace.Entered
	b.Emit(write)
	b.Thread = 2
	launch := b.Launch(queue, kernel)
	b.Write(&trace.Memory{Call: write.Index, Address: 16, Shape: trace.Linear(2), Blob: b.Store([]byte("hi"))})
	b.Thread, write.Phase = 1, trace.Resumed
	b.Emit(write)
	finish := b.Prepare(api.ClFinish, args{"queue": queue})
	finish.Phase = trace.Entered
	b.Emit(finish)
	b.Write(tracetest.Timing(launch, 2000, 2500))
	return b.File(t)
}

func TestFilters(t *testing.T) {
	type line struct {
		Type string
		Call int64
	}
	launch, write := []line{{"call", 6}, {"timing", 6}}, []line{{"call", 5}, {"memory", 5}}
	for _, c := range []struct {
		filter dump.Filter
		want   []line
	}{
		{dump.Filter{Functions: []string{"clenqueuewrite*"}}, write},
		{dump.Filter{Kernels: []string{"a?d"}}, append([]line{{"call", 4}}, launch...)},
		{dump.Filter{Threads: []uint{2}}, launch},
		{dump.Filter{Range: "6"}, launch},
		{dump.Filter{Range: "5:5"}, write},
		{dump.Filter{Range: "4:", Failed: true}, []line{{"call", 7}}},
	} {
		var got []line
		for _, text := range lines(t, session(t), dump.Options{Filter: c.filter, JSON: true}) {
			got = append(got, line{})
			if err := json.Unmarshal([]byte(text), &got[len(got)-1]); err != nil {
				t.Fatal(text, err)
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%+v:\n%s", c.filter, diff)
		}
	}
	for _, bad := range []dump.Filter{{Range: "3:2"}, {Range: "x"}, {Range: "-1"}, {Functions: []string{"clNothing"}}, {Kernels: []string{"["}}} {
		if _, err := dump.Write(io.Discard, session(t), dump.Options{Filter: bad}); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func TestText(t *testing.T) {
	got := lines(t, session(t), dump.Options{Filter: dump.Filter{Functions: []string{"clFinish", "clEnqueueWriteBuffer"}}, Bytes: 1})
	if diff := cmp.Diff([]string{
		"      5  0.000001700       0.100us [1] clEnqueueWriteBuffer(queue=queue#4, mem=NULL, blocking=false, offset=0, size=2, ptr=NULL, num_events=0, wait_list=NULL, event=NULL) = CL_SUCCESS",
		`                                   memory role="input" call=5 address=0x10 size=2 bytes=<68>`,
		"      7  0.000001800       0.100us [1] clFinish(queue=queue#4) did not return",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestKernelFilter(t *testing.T) {
	b := tracetest.New(trace.Header{})
	b.Kernel("_ZN3app4blurIfEEvPT_")
	file := b.File(t)
	for pattern, found := range map[string]bool{"app::blur": true, "_ZN3app*": true, "sharpen": false} {
		var out strings.Builder
		caveat, err := dump.Write(&out, file, dump.Options{Filter: dump.Filter{Kernels: []string{pattern}}})
		if err != nil || (caveat == nil) != found || (out.Len() > 0) != found {
			t.Errorf("%s gives %q, %v, %v", pattern, &out, caveat, err)
		}
	}
}

func TestCutTraceSaysSo(t *testing.T) {
	data := tracetest.New(trace.Header{}).Bytes(t)
	var out bytes.Buffer
	if caveat, err := dump.Write(&out, tracetest.Open(t, data[:len(data)-10]), dump.Options{}); caveat == nil || err != nil || !strings.Contains(out.String(), "clBuildProgram") {
		t.Errorf("%v, %v, %s", caveat, err, &out)
	}
}

func TestHostileTraces(t *testing.T) {
	for seed := range uint64(10) {
		file := tracetest.Noise(t, seed)
		for _, line := range lines(t, file, dump.Options{JSON: true, Full: true, Bytes: 8}) {
			if !json.Valid([]byte(line)) {
				t.Fatalf("not JSON: %s", line)
			}
		}
		for _, line := range lines(t, file, dump.Options{Full: true}) {
			if strings.ContainsFunc(line, unicode.IsControl) {
				t.Fatalf("not safe: %q", line)
			}
		}
		if n := int64(len(lines(t, file, dump.Options{CallsOnly: true}))); n != file.Summary().Calls {
			t.Errorf("%d lines for %d calls", n, file.Summary().Calls)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for name, asJSON := range map[string]bool{"text": false, "json": true} {
		b.Run(name, func(b *testing.B) {
			tracetest.Benchmark(b, func(f *trace.File) {
				if _, err := dump.Write(io.Discard, f, dump.Options{JSON: asJSON}); err != nil {
					b.Fatal(err)
				}
			})
		})
	}
}
