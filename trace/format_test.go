package trace

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/cltape/cltape/trace/api"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

var sameRecords = cmp.Options{cmpopts.EquateEmpty(), cmp.Comparer(func(a, b *api.Func) bool { return a == b }), cmpopts.IgnoreFields(Call{}, "Launch")}

func clone(r Record) Record {
	switch r := r.(type) {
	case *Call:
		return r.Clone()
	case *Memory:
		return &Memory{r.Role, r.Call, r.Address, r.Shape, slices.Clone(r.Blob)}
	case *Timing:
		return new(*r)
	case *Fact:
		return &Fact{r.Object, r.Device, r.Name, bytes.Clone(r.Value)}
	case *Include:
		return &Include{r.Call, r.Dir, r.Path, slices.Clone(r.Blob)}
	case *Stack:
		return &Stack{r.ID, slices.Clone(r.Frames)}
	case *Note:
		return new(*r)
	}
	return new(*r.(*End))
}

type fataler interface{ Fatal(...any) }

func openBytes(t fataler, data []byte) *File {
	f, err := NewFile("test.cltape", bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func readAll(r *Reader) (records []Record) {
	for record := range r.All() {
		records = append(records, clone(record))
	}
	return records
}

func written(t fataler, write func(*Writer)) []byte {
	var file bytes.Buffer
	w := NewWriter(&file, Header{Command: []string{"./app"}})
	write(w)
	if _, err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func drawCall(t *rapid.T) *Call {
	f := rapid.SampledFrom(api.Funcs).Draw(t, "func")
	c := &Call{Func: f, Timed: rapid.Bool().Draw(t, "timed"), Thread: rapid.Uint32().Draw(t, "thread"), Stack: rapid.Uint32().Draw(t, "stack"),
		Status: rapid.Int32().Draw(t, "status"), Start: rapid.Int64Range(0, 1<<60).Draw(t, "start"), Args: make([]Arg, len(f.Params))}
	c.End = c.Start + rapid.Int64Range(0, 1<<40).Draw(t, "duration")
	if f.Result.Kind > api.Status {
		c.Result = rapid.Uint64().Draw(t, "result")
	}
	for i, p := range f.Params {
		a := &c.Args[i]
		if !p.Indirect || p.Kind == api.Argument {
			a.Word = rapid.Uint64().Draw(t, p.Name)
		}
		if p.Indirect {
			a.Pointer = Pointer(rapid.IntRange(0, int(Read)).Draw(t, p.Name))
		}
		if a.Pointer == Read {
			a.Data = noise(byte(i), rapid.SampledFrom([]int{0, 4, 8, 24, 300}).Draw(t, p.Name))
		}
	}
	return c
}

func drawRecord(t *rapid.T, w *Writer) Record {
	data := rapid.SliceOf(rapid.Byte()).Draw(t, "data")
	switch rapid.IntRange(0, 10).Draw(t, "kind") {
	case 0:
		return &Memory{Role(rapid.IntRange(0, int(roles)-1).Draw(t, "role")), rapid.Int64().Draw(t, "call"), rapid.Uint64().Draw(t, "address"), Linear(uint64(len(data))), w.Store(data)}
	case 1:
		return new(rapid.Make[Timing]().Draw(t, "timing"))
	case 2:
		return new(rapid.Make[Fact]().Draw(t, "fact"))
	case 3:
		return &Include{rapid.Int64().Draw(t, "call"), rapid.Make[WorkingDir]().Draw(t, "dir"), string(data), w.Store(data)}
	case 4:
		return new(rapid.Make[Stack]().Draw(t, "stack"))
	case 5:
		return &Note{Approximate, string(data)}
	case 6:
		return new(rapid.Make[End]().Draw(t, "end"))
	}
	return drawCall(t)
}

func TestRecordsReadBackAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want []Record
		f := openBytes(t, written(t, func(w *Writer) {
			for range rapid.IntRange(0, 40).Draw(t, "count") {
				r := drawRecord(t, w)
				w.Write(r)
				if want = append(want, r); rapid.IntRange(0, 9).Draw(t, "flush") == 0 {
					w.Flush()
				}
			}
		}))
		r := f.Reader()
		if diff := cmp.Diff(want, readAll(r), sameRecords); diff != "" || r.Err() != nil {
			t.Fatal(r.Err(), diff)
		}
	})
}

func TestArgumentShortCutWritesTheSameFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		runs := rapid.SliceOf(rapid.SliceOfN(rapid.Make[Argument](), 1, 5)).Draw(t, "runs")
		short := written(t, func(w *Writer) {
			for i, run := range runs {
				for j := range run {
					run[j].Start, run[j].End = int64(100*i+10*j), int64(100*i+11*j)
					if len(run[j].Value) == 0 {
						run[j].Value = nil
					}
				}
				w.WriteArguments(uint32(i/2+1), run)
			}
		})
		general := written(t, func(w *Writer) {
			for i, run := range runs {
				for _, a := range run {
					value := Arg{uint64(a.Object), a.Value, Read}
					if a.Value == nil {
						value.Pointer = Null
					}
					w.Write(&Call{Func: api.Funcs[api.ClSetKernelArg], Thread: uint32(i/2 + 1), Start: a.Start, End: a.End, Args: []Arg{
						{Word: uint64(a.Kernel)}, {Word: uint64(a.Index)}, {Word: a.Size}, value}})
				}
			}
		})
		if !bytes.Equal(short, general) {
			t.Fatal("the files differ")
		}
	})
}

func TestArgumentRunsReadBackInTheOrderGiven(t *testing.T) {
	const threads, calls = 2 * blocksInFlight, 20
	write := func(run func(w *Writer, thread uint32, half []Argument)) []Record {
		return readAll(openBytes(t, written(t, func(w *Writer) {
			w.Write(finishCall(Whole, 0))
			for i := range uint32(threads) {
				run(w, i+1, slices.Repeat([]Argument{{Kernel: Object(i), Value: bytes.Repeat([]byte{byte(i)}, int(i%2*eventBlockSize/10+1)), Start: 5, End: 9}}, calls/2))
			}
			w.Write(finishCall(Whole, 0))
		})).Reader())
	}
	want := write(func(w *Writer, thread uint32, half []Argument) {
		w.WriteArguments(thread, half)
		w.WriteArguments(thread, half)
	})
	var run ArgumentRun
	got := write(func(w *Writer, thread uint32, half []Argument) {
		run.Add(thread, half)
		run.Add(thread, half)
		w.WriteArgumentRun(&run)
	})
	if !reflect.DeepEqual(want, got) || len(want) != threads*calls+2 {
		t.Errorf("%d records written one way differ from %d written the other", len(want), len(got))
	}
}

func finishCall(phase Phase, index int64) *Call {
	return &Call{Func: api.Funcs[api.ClFinish], Phase: phase, Index: index, Thread: 1, Args: []Arg{{Word: 1}}}
}

func TestCallThatNeverReturnedComesLast(t *testing.T) {
	f := openBytes(t, written(t, func(w *Writer) {
		for _, r := range []Record{finishCall(Entered, 0), finishCall(Entered, 0), finishCall(Whole, 0), finishCall(Resumed, 1), &End{Time: 99}} {
			w.Write(r)
		}
	}))
	records := readAll(f.Reader())
	last := records[len(records)-1].(*Call)
	if s := f.Summary(); last.Phase != Unfinished || last.Index != 0 || last.End != 99 || s.Calls != 3 || s.Unfinished != 1 {
		t.Errorf("the last record is %+v, and the summary %+v", last, s)
	}
}

func TestCallStaysOpenAcrossBatches(t *testing.T) {
	entered := &Call{Func: api.Funcs[api.ClWaitForEvents], Phase: Entered, Args: []Arg{{Word: 2}, {Data: noise(1, 16), Pointer: Read}}}
	records := readAll(openBytes(t, written(t, func(w *Writer) {
		w.Write(entered)
		for range 200_000 {
			w.Write(finishCall(Whole, 0))
		}
	})).Reader())
	last := records[len(records)-1].(*Call)
	if diff := cmp.Diff(entered.Args, last.Args); diff != "" || last.Phase != Unfinished {
		t.Error(last.Phase, diff)
	}
}

func TestReaderAtStartsNearTheCall(t *testing.T) {
	launch := &Call{Func: api.Funcs[api.ClEnqueueTask], Args: make([]Arg, 5)}
	f := openBytes(t, written(t, func(w *Writer) {
		for range 200_000 {
			w.Write(finishCall(Whole, 0))
			w.Write(launch)
		}
	}))
	skipped := 0
	for record := range f.ReaderAt(300_001).All() {
		if c := record.(*Call); c.Index == 300_001 && c.Launch == 150_000 && skipped < 100_000 {
			return
		}
		skipped++
	}
	t.Errorf("call 300,001 was not found as launch 150,000 within a block, in %d records", skipped)
}

func TestEqualDataIsStoredOnce(t *testing.T) {
	data := noise(1, 3<<20+17)
	changed := bytes.Clone(data)
	changed[2<<20]++
	var whole, pieced, edited Blob
	file := written(t, func(w *Writer) {
		whole = w.Store(data)
		b := w.NewBlob()
		for piece := range slices.Chunk(data, 10_007) {
			b.Write(piece)
		}
		pieced, edited = b.Finish(), w.Store(changed)
	})
	if whole.Key() != pieced.Key() || len(file) > len(data)+2*ChunkSize {
		t.Errorf("blobs %v and %v, in a file of %d bytes for %d", whole, pieced, len(file), len(data))
	}
	f := openBytes(t, file)
	for blob, want := range map[*Blob][]byte{&whole: data, &edited: changed, new(edited.Slice(2<<20-5, 10)): changed[2<<20-5:][:10]} {
		if got, err := f.LoadBlob(*blob); err != nil || !bytes.Equal(got, want) {
			t.Errorf("blob %v reads back wrong: %v", *blob, err)
		}
	}
}

func TestPendingActsAsAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p Pending[int]
		model := map[int64]int{}
		for step, call := range rapid.SliceOf(rapid.Int64Range(0, 40)).Draw(t, "calls") {
			want, present := model[call]
			if got, ok := p.Take(call); ok != present || got != want {
				t.Fatalf("Take(%d) = %d, %v; want %d, %v", call, got, ok, want, present)
			}
			if delete(model, call); !present {
				model[call] = step
				p.Put(call, step)
			}
		}
		for call, value := range p.All {
			if model[call] == value {
				delete(model, call)
			}
		}
		if len(model) > 0 {
			t.Fatal("All missed", model)
		}
	})
}

// A record must stay as it is while the batches after it are decoded, in the same block or later ones.
func TestRecordsOutlastTheWorkAhead(t *testing.T) {
	const calls = 400_000
	value := func(i int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(i)) }
	r := openBytes(t, written(t, func(w *Writer) {
		for i := range int64(calls) {
			w.WriteArguments(1, []Argument{{Kernel: Object(i), Value: value(i)}})
			if i < calls/4 && i%1000 == 0 {
				w.Flush() // then each batch has its own block
			}
		}
	})).Reader()
	var count int64
	for record := range r.All() {
		for r.ahead != nil && r.at == 1 && len(r.ahead.idle) == 0 && count < calls/2 {
			runtime.Gosched() // until the decoder has filled all that it may
		}
		if c := record.(*Call); c.Index != count || c.Args[0].Word != uint64(count) || !bytes.Equal(c.Args[3].Data, value(count)) {
			t.Fatalf("call %d reads as %+v", count, c)
		}
		count++
	}
	if count != calls || r.Err() != nil || r.Next() != nil {
		t.Errorf("got %d calls and %v", count, r.Err())
	}
}
