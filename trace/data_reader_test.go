package trace

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

// patchwork returns a trace with large data, the second version of which has chunks from all over the file.
func patchwork(t *testing.T) (file, data []byte, blob Blob) {
	// Some blocks are stored as they are, and some compressed.
	data = noise(1, 3*dataBlockSize)
	for i := range byte(2 * dataBlockSize / ChunkSize) {
		data = append(data, bytes.Repeat([]byte{i}, ChunkSize)...)
	}
	data = append(data, "an odd end"...)
	file = written(t, func(w *Writer) {
		w.Store(data)
		for at := dataBlockSize; at < 2*dataBlockSize; at += 3 * ChunkSize {
			data[at]++
			blob = w.Store(data)
		}
	})
	return file, data, blob
}

func TestLargeBlobIsReadAndCompared(t *testing.T) {
	file, data, blob := patchwork(t)
	f := openBytes(t, file)
	for _, size := range []int{0, 100, 3*dataBlockSize + 5, len(data)} {
		got := make([]byte, size)
		if err := f.ReadBlob(blob, got); err != nil || !bytes.Equal(got, data[:size]) {
			t.Fatalf("the first %d bytes are wrong: %v", size, err)
		}
		if equal, err := f.EqualBlob(blob, got); err != nil || equal != (size == len(data)) {
			t.Errorf("EqualBlob of %d bytes gives %t, %v", size, equal, err)
		}
	}
	for at := len(data) - 1; at >= 0; at -= dataBlockSize / 2 {
		other := slices.Clone(data)
		other[at]++
		if equal, err := f.EqualBlob(blob, other); equal || err != nil {
			t.Errorf("a change at %d gives %t, %v", at, equal, err)
		}
	}
}

func TestDamageToALargeBlobIsNeverEqual(t *testing.T) {
	file, data, blob := patchwork(t)
	for _, b := range openBytes(t, file).blocks().data {
		harmed := slices.Clone(file)
		harmed[b.end()-1] ^= 1
		f := openBytes(t, harmed)
		equal, err := f.EqualBlob(blob, data)
		for _, err := range []error{err, f.ReadBlob(blob, make([]byte, len(data)))} {
			if damage := new(DamageError); equal || !errors.As(err, &damage) || damage.Offset != b.offset {
				t.Errorf("damage to the block at %d gives %t, %v", b.offset, equal, err)
			}
		}
	}
}
