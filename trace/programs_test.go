package trace_test

import (
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/tracetest"
)

func TestSourceThroughLinkAndBinary(t *testing.T) {
	type args = tracetest.Args
	b := tracetest.New(trace.Header{})
	elements := func(texts ...string) {
		for i, text := range texts {
			b.Write(&trace.Memory{Role: trace.Element, Call: b.NextCall(), Address: uint64(i), Shape: trace.Linear(uint64(len(text))), Blob: b.Store([]byte(text))})
		}
	}
	var parts []trace.Object
	for _, texts := range [][]string{{"one ", "two "}, {"three"}} {
		elements(texts...)
		parts = append(parts, b.Create(api.ClCreateProgramWithSource, nil))
		b.Call(api.ClCompileProgram, args{"program": parts[len(parts)-1], "options": "-DA"})
	}
	linked := b.Create(api.ClLinkProgram, args{"programs": parts})
	elements("binary")
	b.Call(api.ClGetProgramInfo, args{"program": linked})
	elements("binary")
	loaded := b.Create(api.ClCreateProgramWithBinary, nil)
	b.Call(api.ClBuildProgram, args{"program": loaded})
	elements("another binary")
	foreign := b.Create(api.ClCreateProgramWithBinary, nil)

	var programs trace.Programs
	file := b.File(t)
	for record := range file.Reader().All() {
		programs.Add(record)
	}
	for id, want := range map[trace.Object]string{parts[1]: "three", linked: "one two three", loaded: "one two three", foreign: ""} {
		if got, err := programs.Get(id).Source(file); got != want || err != nil {
			t.Errorf("program %d has the source %q (%v), want %q", id, got, err, want)
		}
	}
	if remarks := file.Summary().Remarks; len(remarks) != 1 {
		t.Errorf("want a remark on the binary without a source, got %q", remarks)
	}
	if options := programs.Get(loaded).Units[0].Options; options != "-DA" {
		t.Errorf("the binary's source has the options %q", options)
	}
}
