package trace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/cltape/cltape/trace/api"
)

// sample is a trace of many blocks, some compressed and some not. Memory record i holds sampleData(i).
func sample(t *testing.T) []byte {
	return written(t, func(w *Writer) {
		for i := range 60 {
			data := sampleData(uint64(i))
			w.Write(&Memory{Input, w.NextCall(), uint64(i), Linear(uint64(len(data))), w.Store(data)})
			for range 20 {
				w.Write(finishCall(Whole, 0))
			}
			if i%3 == 0 {
				w.Flush()
			}
		}
	})
}

func sampleData(i uint64) []byte { return bytes.Repeat(noise(byte(i), 50), 1+int(i%2*20)) }

// soundPrefix checks that all which a harmed file gives is true, and returns how many records that was.
func soundPrefix(t *testing.T, harmed []byte, want []Record) (int, *Summary) {
	f, err := NewFile("harmed", bytes.NewReader(harmed), int64(len(harmed)))
	if err != nil {
		return 0, nil
	}
	got := readAll(f.Reader())
	if len(got) > 0 && !reflect.DeepEqual(got, want[:min(len(got), len(want))]) {
		t.Fatal("the records are not a prefix of the original's")
	}
	for _, r := range got {
		if m, ok := r.(*Memory); ok {
			if data, err := f.LoadBlob(m.Blob); err == nil && !bytes.Equal(data, sampleData(m.Address)) {
				t.Fatalf("memory record %d has wrong bytes and no error", m.Address)
			}
		}
	}
	return len(got), f.Verify()
}

func TestCutFileGivesWhatCameBefore(t *testing.T) {
	file := sample(t)
	f := openBytes(t, file)
	want, random := readAll(f.Reader()), rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		size := random.IntN(len(file))
		count, summary := soundPrefix(t, file[:size], want)
		if summary == nil && int64(size) >= f.firstEnd || summary != nil && (summary.Complete || openBytes(t, file[:size]).Summary().Complete) {
			t.Fatalf("cut at %d: the summary is %+v", size, summary)
		}
		for _, b := range f.blocks().events {
			if b.offset <= int64(size) && count < int(b.position) {
				t.Fatalf("cut at %d: only %d records, but the %d calls before byte %d are whole", size, count, b.position, b.offset)
			}
		}
	}
}

func TestFlippedBitIsFoundAndLocated(t *testing.T) {
	file := sample(t)
	want, random := readAll(openBytes(t, file).Reader()), rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		harmed, at := bytes.Clone(file), random.IntN(len(file))
		harmed[at] ^= 1 << random.IntN(8)
		if _, summary := soundPrefix(t, harmed, want); summary != nil {
			var located int
			if _, err := fmt.Sscanf(summary.Damage, "the block at byte %d", &located); err != nil || summary.Complete || located > at || at-located > 2000 {
				t.Fatalf("a flip at byte %d gives %q", at, summary.Damage)
			}
		}
	}
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	file := sample(t)
	newer := bytes.Clone(file)
	binary.LittleEndian.PutUint32(newer[len(magic):], FormatVersion+1)
	dir := t.TempDir()
	for message, content := range map[string][]byte{
		"does not exist":         nil,
		"is empty":               {},
		"is not a cltape trace":  []byte("#!/bin/sh\necho hello, world\n"),
		"ends inside its header": file[:100],
		"copied in text mode":    bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n")),
		fmt.Sprint("has format version ", FormatVersion+1): newer,
	} {
		path := filepath.Join(dir, fmt.Sprint(len(message), len(content)))
		if content != nil {
			os.WriteFile(path, content, 0o600)
		}
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), message) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the file's name and %q", err, message)
		}
	}
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "folder") {
		t.Errorf("opening a folder gives %v", err)
	}
}

// withEvents returns a trace whose one event block has the given columns and a true checksum.
func withEvents(t fataler, body, times []byte) []byte {
	return written(t, func(w *Writer) {
		w.Store(noise(1, 100))
		w.codec.body.data, w.codec.times.data = body, times
	})
}

func TestHostileSizesAreRefusedBeforeAllocation(t *testing.T) {
	huge := binary.AppendUvarint(nil, 1<<50)
	for name, body := range map[string][]byte{
		"frames":   append([]byte{stackTag, 1}, huge...),
		"text":     append([]byte{noteTag, 0}, huge...),
		"extents":  append([]byte{includeTag, 0, 0}, huge...),
		"rows":     append(append([]byte{memoryTag, 0, 0, 0, 1}, huge...), 1, 0, 0, 0),
		"argument": append([]byte{firstCallTag + byte(api.ClSetKernelArg), 0, 0, 0, 0}, huge...),
		"function": huge,
	} {
		r := openBytes(t, withEvents(t, body, []byte{0, 0})).Reader()
		if records := readAll(r); len(records) > 0 || !errors.As(r.Err(), new(*DamageError)) {
			t.Errorf("%s: got %v and %v", name, records, r.Err())
		}
	}
}

// FuzzEvents gets past the checksums, as a hostile file would.
func FuzzEvents(f *testing.F) {
	golden, err := Open(goldenPath)
	if err != nil {
		f.Fatal(err)
	}
	defer golden.Close()
	for _, b := range golden.blocks().events {
		data, _ := new(payload).read(golden, b)
		f.Add(data[:b.size-b.tail], data[b.size-b.tail:])
	}
	f.Fuzz(func(t *testing.T, body, times []byte) {
		file := openBytes(t, withEvents(t, body, times))
		for _, r := range readAll(file.Reader()) {
			if m, ok := r.(*Memory); ok && m.Blob.Size() < 1<<20 {
				if data, err := file.LoadBlob(m.Blob); err == nil && len(m.Blob) > 0 && uint64(len(data)) != m.Shape.Size() {
					t.Fatalf("%d bytes for the shape %v", len(data), m.Shape)
				}
			}
		}
		if s := file.Verify(); s.Calls > int64(len(body)) || s.Unfinished < 0 {
			t.Fatalf("%+v from %d bytes", s, len(body))
		}
	})
}

func FuzzFile(f *testing.F) {
	golden, err := os.ReadFile(goldenPath)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(golden)
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := NewFile("fuzz", bytes.NewReader(data), int64(len(data))); err == nil && file.Verify().Complete && !file.Summary().Complete {
			t.Fatal("a file verifies whole but has no stored summary")
		}
	})
}

// goldenPath is a real recording in format version 1. It is never rewritten: every release must open it.
const goldenPath = "testdata/version1.cltape"
