package perfetto

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/timeline"
	"github.com/cltape/cltape/trace/tracetest"
	"google.golang.org/protobuf/encoding/protowire"
)

// decoded is a message's fields, each with all its values.
type decoded struct {
	numbers map[protowire.Number]uint64
	bytes   map[protowire.Number][][]byte
}

func decode(t *testing.T, data []byte) decoded {
	d := decoded{map[protowire.Number]uint64{}, map[protowire.Number][][]byte{}}
	for len(data) > 0 {
		field, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			t.Fatal(protowire.ParseError(size))
		}
		switch value := data[protowire.SizeTag(field):]; kind {
		case protowire.VarintType:
			d.numbers[field], _ = protowire.ConsumeVarint(value)
		case protowire.Fixed64Type:
			d.numbers[field], _ = protowire.ConsumeFixed64(value)
		default:
			content, _ := protowire.ConsumeBytes(value)
			d.bytes[field] = append(d.bytes[field], content)
		}
		data = data[size:]
	}
	return d
}

func (d decoded) one(field protowire.Number) []byte { return bytes.Join(d.bytes[field], nil) }

// lines spells each event of a trace as its track, its time, and what it says. The field numbers are written
// out, so that a slip in fields.go shows.
func lines(t *testing.T, data []byte) (all []string) {
	tracks, names := map[uint64]string{}, map[[2]uint64]string{}
	for _, content := range decode(t, data).bytes[1] {
		packet := decode(t, content)
		track, event := decode(t, packet.one(60)), decode(t, packet.one(11))
		tracks[track.numbers[1]] = string(track.one(2))
		for table, entries := range decode(t, packet.one(12)).bytes {
			entry := decode(t, entries[0])
			names[[2]uint64{uint64(table), entry.numbers[1]}] = string(entry.one(2))
		}
		words := []string{tracks[event.numbers[11]], fmt.Sprint(packet.numbers[8]),
			[]string{"", "begin", "end", "instant", "counter"}[event.numbers[9]], names[[2]uint64{2, event.numbers[10]}] + string(event.one(23))}
		for _, field := range []protowire.Number{30, 47, 48} {
			if n, ok := event.numbers[field]; ok {
				words = append(words, fmt.Sprint(map[protowire.Number]string{30: "value=", 47: "out=", 48: "in="}[field], n))
			}
		}
		for _, content := range event.bytes[4] {
			if a := decode(t, content); a.bytes[6] != nil {
				words = append(words, names[[2]uint64{3, a.numbers[1]}]+"="+string(a.one(6)))
			}
		}
		all = append(all, strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " "))
	}
	return all
}

func TestScene(t *testing.T) {
	var out bytes.Buffer
	if err := Write(&out, timeline.Align(tracetest.Scene(t, trace.Header{}))); err != nil {
		t.Fatal(err)
	}
	got := lines(t, out.Bytes())
	for _, want := range []string{
		"device memory 1800 counter value=4096",
		"thread 1 2000 begin clEnqueueNDRangeKernel out=21 arguments=",
		"queue 5 5000 begin blur in=21 global_size=1024 local_size=auto arguments=mem#8 caller=step<float> app.cpp:12",
		"queue 5 8000 end",
		"queue 5 (2) 6000 begin " + strings.ToValidUTF8(tracetest.AwkwardName, "\ufffd"),
		"queue 5 waiting 2050 begin queued",
		"queue 4 4999 instant signal out=2",
		"queue 5 5001 instant wait list in=2",
	} {
		if !slices.ContainsFunc(got, func(line string) bool { return strings.HasPrefix(line, want) }) {
			t.Errorf("no %q in:\n%s", want, strings.Join(got, "\n"))
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	tracetest.Benchmark(b, func(f *trace.File) { Write(io.Discard, timeline.Align(f)) })
}
