package check

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/signature"
)

const (
	maxHolds    = 16      // uploads remembered for one storage
	maxContents = 1 << 16 // distinct contents remembered in all
	maxArriving = 16      // reads under way whose destinations are remembered

	// Bytes that go to new places, or replace others, are worth a word only if they are this many and
	// sent this often. Clearing a few buffers from one array of zeros is not.
	leastResent, resentTimes = 4096, 4
)

// upload is bytes from the host in a storage.
type upload struct {
	region
	content     uint64 // a hash of the Blob, since equal bytes have equal Blobs
	call, epoch int64
}

// sending counts the uploads of one content.
type sending struct{ first, times int64 }

// arrival is host memory that a read has yet to fill.
type arrival struct {
	call int64
	region
}

type uploads struct {
	// The latest Input, which comes just before its call.
	call          int64
	content, size uint64

	sent     map[uint64]sending
	arriving []arrival
	// unplaced counts the reads under way that are not in arriving.
	unplaced int
	// epoch counts the commands that may have written anything.
	epoch int64
}

var seed = maphash.MakeSeed()

// mix adds a value to a hash.
func mix[T comparable](hash uint64, value T) uint64 {
	return maphash.Comparable(seed, [2]uint64{hash, maphash.Comparable(seed, value)})
}

func mixBlob(hash uint64, blob trace.Blob) uint64 {
	for _, extent := range blob {
		hash = mix(hash, extent)
	}
	return hash
}

func (u *uploads) addMemory(m *trace.Memory) {
	switch m.Role {
	case trace.Input:
		// What a read has yet to deliver is stale in the record, and would look the same each time.
		source := span(m.Address, m.Shape.Span())
		if u.unplaced == 0 && !slices.ContainsFunc(u.arriving, func(a arrival) bool { return a.mayOverlap(&source) }) {
			u.call, u.content, u.size = m.Call, mixBlob(0, m.Blob), m.Blob.Size()
		}
	case trace.Output, trace.Dropped:
		if i := slices.IndexFunc(u.arriving, func(a arrival) bool { return a.call == m.Call }); i >= 0 {
			u.arriving = slices.Delete(u.arriving, i, i+1)
		} else {
			u.unplaced = max(u.unplaced-1, 0)
		}
	}
}

// expect notes a command that will deliver to the host after its call has returned.
func (u *uploads) expect(c *trace.Call) {
	if c.Func.Command != api.Read || c.Blocks() {
		return
	}
	if size := c.Arg("size").Word; size > 0 && len(u.arriving) < maxArriving {
		u.arriving = append(u.arriving, arrival{c.Index, span(c.Arg("ptr").Word, size)})
	} else {
		u.unplaced++
	}
}

// carries reports whether the call sends bytes that are known. Behind a user event they may yet change.
func (k *checker) carries(c *trace.Call) bool {
	return k.uploads.call == c.Index && k.uploads.size > 0 && k.order.closed == 0
}

func (s *storage) overwrite(r *region, e signature.Effect) {
	if e != signature.Reads && len(s.holds) > 0 {
		s.holds = slices.DeleteFunc(s.holds, func(old upload) bool { return old.mayOverlap(r) })
	}
}

func (k *checker) rememberUpload(c *trace.Call, s *storage, r *region) {
	// The host can change an allocation without a call.
	if k.carries(c) && (s.id != 0 || !k.allocations.Find(s.address).Shared) {
		s.holds = append(s.holds[max(0, len(s.holds)+1-maxHolds):], upload{*r, k.uploads.content, c.Index, k.uploads.epoch})
	}
}

// checkCreation looks at a call that may have made a buffer from the host's bytes.
func (k *checker) checkCreation(c *trace.Call) {
	if c.Func.Result.Object != api.Mem || c.Arg("flags").Word&api.CL_MEM_COPY_HOST_PTR == 0 {
		return
	}
	if v := k.viewOf(trace.Object(c.Result)); v != nil {
		whole := span(0, v.size)
		if f := k.checkUpload(c, v.storage, &whole); f != nil {
			f.Cost += c.End - c.Start
		}
		k.rememberUpload(c, v.storage, &whole)
	}
}

// checkUpload returns the finding that a call is a repeat of, or nil.
func (k *checker) checkUpload(c *trace.Call, s *storage, r *region) *Finding {
	u := &k.uploads
	if !k.carries(c) {
		return nil
	}
	for _, old := range s.holds {
		if old.content == u.content && old.region == *r && old.epoch == u.epoch {
			f, first := k.noteCall(group{rule: RepeatedUpload, level: Advice}, c)
			if f.Bytes += u.size; first {
				f.Message = fmt.Sprintf("%s sends %v the bytes that it has held since call %d", c.Func.Name, s, old.call)
				f.Related, f.Hint = old.call, "upload them once"
			}
			return f
		}
	}
	if u.size < leastResent {
		return nil
	}
	if u.sent == nil || len(u.sent) == maxContents {
		u.sent = map[uint64]sending{}
	}
	sent, known := u.sent[u.content]
	if !known {
		sent.first = c.Index
	}
	sent.times++
	if u.sent[u.content] = sent; sent.times < resentTimes {
		return nil
	}
	f, first := k.noteCall(group{rule: RepeatedUpload, level: Advice, subject: "elsewhere"}, c)
	if f.Bytes += u.size; first {
		f.Message = fmt.Sprintf("%s sends the same bytes as call %d and at least %d calls since", c.Func.Name, sent.first, resentTimes-2)
		f.Related, f.Hint = sent.first, "keep them in a buffer and reuse it or copy from it, or use clEnqueueFillBuffer for a pattern"
	}
	return f
}
