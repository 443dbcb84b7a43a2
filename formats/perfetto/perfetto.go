// Package perfetto writes timelines as Perfetto's protobuf, which is smaller than JSON and loads faster.
//
// Perfetto has no Go module, and a trace is only a series of packets, so the few messages are encoded here
// as they come. All packets are on one sequence, which sends each name once and its number after that.
package perfetto

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/cltape/cltape/formats/internal/tracks"
	"github.com/cltape/cltape/trace/timeline"
	"google.golang.org/protobuf/encoding/protowire"
)

// Write streams the timelines to w. timeline.Caveats then tells what they lack.
func Write(w io.Writer, timelines []*timeline.Timeline) error {
	return tracks.Write(w, timelines, &format{})
}

type format struct {
	sent []bool // by tracks.Name.ID, which serves for both the name and its category
}

// message is a buffer with methods that append a field.
type message []byte

// tag is for fields under 2,048. Inlined with constants, it leaves one append and no loop.
func (m message) tag(field protowire.Number, kind protowire.Type) message {
	if field < 16 {
		return append(m, byte(field<<3)|byte(kind))
	}
	return append(m, byte(field<<3)|byte(kind)|0x80, byte(field>>4))
}

// number uses the varints of encoding/binary, which are inlined, as protowire's are not.
func (m message) number(field protowire.Number, v uint64) message {
	return binary.AppendUvarint(m.tag(field, protowire.VarintType), v)
}

func (m message) fixed(field protowire.Number, v uint64) message {
	return protowire.AppendFixed64(m.tag(field, protowire.Fixed64Type), v)
}

func (m message) text(field protowire.Number, text []byte) message {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
	}
	return append(binary.AppendUvarint(m.tag(field, protowire.BytesType), uint64(len(text))), text...)
}

// open begins a nested message, and returns where its content starts. It leaves one byte for the length.
func (m message) open(field protowire.Number) (message, int) {
	m = append(m.tag(field, protowire.BytesType), 0)
	return m, len(m)
}

func (m message) close(start int) message {
	if m[start-1] = byte(len(m) - start); len(m)-start >= 0x80 {
		m = m.lengthen(start)
	}
	return m
}

// lengthen makes room for a length of more than one byte.
func (m message) lengthen(start int) message {
	var length [binary.MaxVarintLen64]byte
	return slices.Replace(m, start-1, start, binary.AppendUvarint(length[:0], uint64(len(m)-start))...)
}

// packet begins a packet with one nested message, which endPacket closes.
func packet(dst []byte, field protowire.Number) (m message, outer, inner int) {
	m, outer = message(dst).open(tracePacket)
	m, inner = m.number(packetSequence, 1).open(field)
	return m, outer, inner
}

func (m message) endPacket(outer, inner int) message { return m.close(inner).close(outer) }

// event is packet for a track event.
func event(dst []byte, kind uint64, t *tracks.Track, time int64) (m message, outer, inner int) {
	m, outer = message(dst).open(tracePacket)
	m = m.number(packetTimestamp, uint64(time)).number(packetSequence, 1).number(packetSequenceFlags, needsState)
	m, inner = m.open(packetTrackEvent)
	return m.number(eventType, kind).number(eventTrack, trackUUID(t)), outer, inner
}

func groupUUID(g *tracks.Group) uint64 { return 2 * uint64(g.ID) }
func trackUUID(t *tracks.Track) uint64 { return 2*uint64(t.ID) + 1 }

func (f *format) Begin(dst []byte) []byte {
	m, start := message(dst).open(tracePacket)
	dst = m.number(packetSequence, 1).number(packetSequenceFlags, stateCleared).close(start)
	for key, word := range tracks.Keys {
		dst = intern(dst, internedAnnotationName, key+1, word)
	}
	return dst
}

// End puts the caveats at the start of the global track, as the format has no place for remarks.
func (f *format) End(dst []byte, caveats []string) []byte {
	for _, text := range caveats {
		m, outer, inner := packet(dst, packetTrackEvent)
		dst = m.number(eventType, instant).number(eventTrack, 0).text(eventName, []byte(text)).close(inner).number(packetTimestamp, 0).close(outer)
	}
	return dst
}

func (f *format) Group(dst []byte, g *tracks.Group) []byte {
	m, outer, inner := packet(dst, packetTrackDescriptor)
	m, process := m.number(descriptorUUID, groupUUID(g)).number(descriptorChildOrdering, explicitOrder).open(descriptorProcess)
	return m.number(processPID, uint64(g.ID)).text(processName, []byte(g.Name)).close(process).endPacket(outer, inner)
}

func (f *format) Track(dst []byte, t *tracks.Track) []byte {
	m, outer, inner := packet(dst, packetTrackDescriptor)
	m = m.number(descriptorUUID, trackUUID(t)).number(descriptorParent, groupUUID(t.Group))
	m = m.text(descriptorName, []byte(t.Name)).number(descriptorSiblingRank, uint64(t.Order))
	if t.Counter {
		var start int
		m, start = m.open(descriptorCounter)
		m = m.number(counterUnit, unitBytes).close(start)
	}
	return m.endPacket(outer, inner)
}

func intern(dst []byte, table protowire.Number, id int, text string) []byte {
	m, outer, inner := packet(dst, packetInternedData)
	m, entry := m.open(table)
	return m.number(internedID, uint64(id)).text(internedText, []byte(text)).close(entry).endPacket(outer, inner)
}

// sendName interns a slice's name, if it is the first to use it.
func (f *format) sendName(dst []byte, s *tracks.Slice) []byte {
	for len(f.sent) <= s.Name.ID {
		f.sent = append(f.sent, false)
	}
	if !f.sent[s.Name.ID] {
		f.sent[s.Name.ID] = true
		dst = intern(intern(dst, internedEventName, s.Name.ID, s.Name.Text), internedCategory, s.Name.ID, s.Name.Category)
	}
	return dst
}

func (f *format) Slice(dst []byte, s *tracks.Slice) []byte {
	m, outer, inner := event(f.sendName(dst, s), sliceBegin, s.Track, s.Start)
	m = m.number(eventNameID, uint64(s.Name.ID)).number(eventCategoryID, uint64(s.Name.ID))
	if s.Cause.Track != nil {
		m = m.fixed(eventTerminatingFlow, s.Flow)
	} else if s.Flow != 0 {
		m = m.fixed(eventFlow, s.Flow)
	}
	for i := range s.Args {
		a, start := &s.Args[i], 0
		m, start = m.open(eventAnnotation)
		if m = m.number(annotationNameID, uint64(a.Key)+1); a.Text == nil {
			m = m.number(annotationInt, uint64(a.Number)).close(start)
		} else {
			m = m.text(annotationString, a.Text).close(start)
		}
	}
	m, outer, inner = event(m.endPacket(outer, inner), sliceEnd, s.Track, s.End)
	return m.endPacket(outer, inner)
}

// Dependency joins two instants, because a slice is written before it is known what will wait for it.
func (f *format) Dependency(dst []byte, flow uint64, from, to tracks.Span) []byte {
	m, outer, inner := event(dst, instant, from.Track, max(from.End-1, from.Start))
	m = m.text(eventName, []byte("signal")).fixed(eventFlow, flow).endPacket(outer, inner)
	m, outer, inner = event(m, instant, to.Track, min(to.Start+1, to.End))
	return m.text(eventName, []byte("wait list")).fixed(eventTerminatingFlow, flow).endPacket(outer, inner)
}

func (f *format) Counter(dst []byte, t *tracks.Track, time, bytes int64) []byte {
	m, outer, inner := event(dst, counter, t, time)
	return m.number(eventCounterValue, uint64(bytes)).endPacket(outer, inner)
}
