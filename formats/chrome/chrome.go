// Package chrome writes timelines in the JSON of Chrome's trace viewer, which Perfetto reads too.
//
// Times are microseconds with three decimals. They count from the first trace's start, so that a double
// keeps their nanoseconds.
package chrome

import (
	"encoding/json"
	"io"
	"strconv"

	"github.com/cltape/cltape/formats/internal/tracks"
	"github.com/cltape/cltape/trace/timeline"
)

// Write streams the timelines to w. timeline.Caveats then tells what they lack.
func Write(w io.Writer, timelines []*timeline.Timeline) error {
	return tracks.Write(w, timelines, &format{})
}

// format puts each event on a line, after a comma: Begin supplies the one event that has none.
type format struct {
	heads  [][]byte // how a slice of each name begins, by its ID
	places [][]byte // the pid and tid of each track, by its ID
}

func (f *format) Begin(dst []byte) []byte {
	f.places = [][]byte{nil}
	return append(dst, `{"displayTimeUnit":"ns","traceEvents":[`+"\n"+`{"ph":"M","name":"process_labels","pid":1,"args":{"labels":"OpenCL"}}`...)
}

func (f *format) End(dst []byte, caveats []string) []byte {
	dst = append(dst, "\n"+`],"otherData":{"caveats":[`...)
	for i, text := range caveats {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendString(dst, []byte(text))
	}
	return append(dst, "]}}\n"...)
}

// appendMetadata names a "process" or a "thread", and gives its place among the others.
func appendMetadata(dst []byte, kind string, place []byte, name string, order int) []byte {
	dst = append(append(dst, ",\n"+`{"ph":"M","name":"`+kind+`_name"`...), place...)
	dst = append(appendString(append(dst, `,"args":{"name":`...), []byte(name)), "}}"...)
	dst = append(append(dst, ",\n"+`{"ph":"M","name":"`+kind+`_sort_index"`...), place...)
	return append(strconv.AppendInt(append(dst, `,"args":{"sort_index":`...), int64(order), 10), "}}"...)
}

func (f *format) Group(dst []byte, g *tracks.Group) []byte {
	return appendMetadata(dst, "process", []byte(`,"pid":`+strconv.Itoa(g.ID)), g.Name, g.ID)
}

// firstTID keeps tids apart from pids, as Perfetto takes a thread whose id is a process's for its main one.
const firstTID = 1_000_000

func (f *format) Track(dst []byte, t *tracks.Track) []byte {
	place := []byte(`,"pid":` + strconv.Itoa(t.Group.ID))
	if !t.Counter {
		place = append(place, `,"tid":`+strconv.Itoa(firstTID+t.ID)...)
		dst = appendMetadata(dst, "thread", place, t.Name, t.Order)
	}
	f.places = append(f.places, place)
	return dst
}

func (f *format) at(dst []byte, t *tracks.Track, time int64) []byte {
	return appendTime(append(append(dst, f.places[t.ID]...), `,"ts":`...), time)
}

// members holds how the member for each key begins.
var members = func() (all [len(tracks.Keys)]string) {
	for key, word := range tracks.Keys {
		all[key] = `"` + word + `":`
	}
	return all
}()

func (f *format) Slice(dst []byte, s *tracks.Slice) []byte {
	for len(f.heads) <= s.Name.ID {
		f.heads = append(f.heads, nil)
	}
	head := f.heads[s.Name.ID]
	if head == nil {
		head = appendString([]byte(",\n"+`{"ph":"X","name":`), []byte(s.Name.Text))
		head = appendString(append(head, `,"cat":`...), []byte(s.Name.Category))
		f.heads[s.Name.ID] = head
	}
	dst = f.at(append(dst, head...), s.Track, s.Start)
	dst = append(appendTime(append(dst, `,"dur":`...), s.End-s.Start), `,"args":{`...)
	for i := range s.Args {
		if i > 0 {
			dst = append(dst, ',')
		}
		a := &s.Args[i]
		if dst = append(dst, members[a.Key]...); a.Text == nil {
			dst = strconv.AppendInt(dst, a.Number, 10)
		} else {
			dst = appendString(dst, a.Text)
		}
	}
	dst = append(dst, "}}"...)
	// Both ends of an arrow are written with the command, so a call whose command has no slice gets neither.
	if c := s.Cause; c.Track != nil && c.Start <= s.Start {
		dst = f.arrow(dst, "enqueue", s.Flow, c.Track, min(c.Start+1, c.End), s.Span)
	}
	return dst
}

func (f *format) Dependency(dst []byte, flow uint64, from, to tracks.Span) []byte {
	return f.arrow(dst, "wait list", flow, from.Track, max(from.End-1, from.Start), to)
}

// arrow writes a flow. Its ends bind to the slices around them, so they lie just inside, clear of a neighbour.
func (f *format) arrow(dst []byte, name string, id uint64, from *tracks.Track, time int64, to tracks.Span) []byte {
	end := func(head string, t *tracks.Track, time int64) {
		dst = append(append(append(dst, head...), name...), `","cat":"flow","id":`...)
		dst = append(f.at(strconv.AppendUint(dst, id, 10), t, time), '}')
	}
	end(",\n"+`{"ph":"s","name":"`, from, time)
	end(",\n"+`{"ph":"f","bp":"e","name":"`, to.Track, min(to.Start+1, to.End))
	return dst
}

func (f *format) Counter(dst []byte, t *tracks.Track, time, bytes int64) []byte {
	dst = f.at(appendString(append(dst, ",\n"+`{"ph":"C","name":`...), []byte(t.Name)), t, time)
	return append(strconv.AppendInt(append(dst, `,"args":{"bytes":`...), bytes, 10), "}}"...)
}

func appendTime(dst []byte, nanoseconds int64) []byte {
	ns := uint64(nanoseconds)
	fraction := ns % 1000
	return append(strconv.AppendUint(dst, ns/1000, 10), '.', byte('0'+fraction/100), byte('0'+fraction/10%10), byte('0'+fraction%10))
}

// appendString leaves all but printable ASCII to encoding/json, which is too slow for every slice.
func appendString(dst, text []byte) []byte {
	start, done := len(dst), 0
	dst = append(dst, '"')
	for i := plainPrefix(text); i < len(text); i += 1 + plainPrefix(text[i+1:]) {
		if text[i] != '"' && text[i] != '\\' {
			quoted, _ := json.Marshal(string(text)) // a string always has an encoding
			return append(dst[:start], quoted...)
		}
		dst, done = append(append(dst, text[done:i]...), '\\'), i
	}
	return append(append(dst, text[done:]...), '"')
}

// special is 1 for the bytes that cannot be copied into a JSON string.
var special = func() (table [256]uint8) {
	for b := range table {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			table[b] = 1
		}
	}
	return table
}()

// plainPrefix returns how many bytes come before the first special one.
func plainPrefix(text []byte) int {
	rest := text
	for len(rest) >= 4 && special[rest[0]]|special[rest[1]]|special[rest[2]]|special[rest[3]] == 0 {
		rest = rest[4:]
	}
	for len(rest) > 0 && special[rest[0]] == 0 {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}
