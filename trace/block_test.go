package trace

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
)

// unseal reads a block that lies alone in a file.
func unseal(stored []byte) ([]byte, error) {
	f := &File{source: bytes.NewReader(stored), Size: int64(len(stored))}
	b, err := f.readBlock(0)
	if err != nil {
		return nil, err
	}
	return new(payload).read(f, b)
}

func TestEventBlocksKeepToTheRatio(t *testing.T) {
	for _, size := range []int{maxRatio, 5000, eventBlockSize, maxBlock} {
		raw := append(make([]byte, blockHeaderSize), bytes.Repeat([]byte("ab"), size/2)...)
		stored := block{kind: eventBlock, tail: 2}.seal(raw, new([]byte))
		if data, err := unseal(stored); err != nil || !bytes.Equal(data, raw[blockHeaderSize:]) || len(stored) > 500+size/maxRatio {
			t.Errorf("%d bytes stored in %d come back as %d: %v", size, len(stored), len(data), err)
		}
	}
}

func TestEventBlockPastTheRatioIsRefused(t *testing.T) {
	stored := block{kind: summaryBlock}.seal(make([]byte, maxBlock), new([]byte))
	stored[0] = byte(eventBlock)
	binary.LittleEndian.PutUint32(stored[40:], uint32(xxh3.Hash(stored[:40])))
	if _, err := unseal(stored); err == nil || !strings.Contains(err.Error(), "larger than the format allows") {
		t.Errorf("%d bytes that unpack to %d give: %v", len(stored), maxBlock, err)
	}
}
