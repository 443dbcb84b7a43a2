package trace

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/cltape/cltape/trace/api"
	"golang.org/x/sys/unix"
)

// File is an open trace. Its methods may be called from several goroutines.
type File struct {
	Path   string
	Size   int64
	Header Header
	// Progress, if set, is told the offset that a Reader has reached, and Size when it ends.
	Progress func(offset int64)

	source   io.ReaderAt
	funcs    []*api.Func // by position in the header
	firstEnd int64       // where the header block ends

	indexOnce sync.Once
	index     index
	cache     dataCache
}

// Open opens a trace. One that is cut short or damaged past its header opens with what it has.
func Open(path string) (*File, error) {
	// Without O_NONBLOCK, opening a named pipe would hang before it could be refused.
	source, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; %s", path, howToRecord)
	} else if err != nil {
		return nil, err
	}
	f, err := open(source)
	if err != nil {
		source.Close()
	}
	return f, err
}

const howToRecord = "make a trace with: cltape record -o FILE -- PROGRAM"

func open(source *os.File) (*File, error) {
	info, err := source.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is a folder, pipe or device; name a trace file", source.Name())
	}
	// A program that ends with _exit cannot wait for its recorder, which holds the lock until it is done.
	for wait := time.Millisecond; wait < time.Second && BeingWritten(source); wait *= 2 {
		time.Sleep(wait)
	}
	size, err := source.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	return NewFile(source.Name(), source, size)
}

// BeingWritten reports whether a recorder has the file open.
func BeingWritten(file *os.File) bool {
	defer unix.Flock(int(file.Fd()), unix.LOCK_UN)
	return unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == unix.EWOULDBLOCK
}

// NewFile opens the trace in the first size bytes of source. The name is for messages.
func NewFile(name string, source io.ReaderAt, size int64) (*File, error) {
	f := &File{Path: name, Size: size, source: source}
	if err := f.readHeader(); err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return f, nil
}

// Close closes the underlying file.
func (f *File) Close() error {
	if closer, ok := f.source.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (f *File) readHeader() error {
	preamble := make([]byte, min(f.Size, int64(preambleSize)))
	if _, err := f.source.ReadAt(preamble, 0); err != nil && f.Size > 0 {
		return fmt.Errorf("cannot be read: %w", err)
	}
	errCut := errors.New("ends inside its header; copy or record it again")
	switch n := min(len(preamble), len(magic)); {
	case n == 0:
		return errors.New("is empty; " + howToRecord)
	case string(preamble[:n]) == magic[:n]:
	case bytes.Contains(preamble, []byte("cltape")) && preamble[0] >= 0x80:
		return errors.New("is damaged at its start, as if copied in text mode; copy it again as a binary file")
	default:
		return errors.New("is not a cltape trace (unpack it if it is an archive); " + howToRecord)
	}
	if len(preamble) < preambleSize {
		return errCut
	}
	if v := binary.LittleEndian.Uint32(preamble[len(magic):]); v != FormatVersion {
		return fmt.Errorf("has format version %d and this cltape reads version %d; install a newer cltape", v, FormatVersion)
	}
	var stored storedHeader
	b, err := f.readJSON(int64(preambleSize), headerBlock, &stored)
	if err == io.EOF {
		return errCut
	} else if err != nil {
		return fmt.Errorf("cannot be opened: %w", err)
	} else if len(stored.Signatures) > maxFuncs {
		return fmt.Errorf("describes more than %d functions", maxFuncs)
	}
	f.Header, f.firstEnd = stored.Header, b.end()
	for _, signature := range stored.Signatures {
		fn, err := api.Resolve(signature)
		if err != nil {
			return fmt.Errorf("cannot be opened: %w", err)
		}
		f.funcs = append(f.funcs, fn)
	}
	return nil
}

// maxJSON bounds the header and the summary, whose decoded form is larger than their text.
const maxJSON = 8 << 20

func (f *File) readJSON(offset int64, kind blockKind, into any) (block, error) {
	b, err := f.readBlock(offset)
	if err != nil {
		return b, err
	}
	if b.kind != kind || b.size > maxJSON {
		return b, &DamageError{offset, errors.New("it is of the wrong kind or size")}
	}
	text, err := new(payload).read(f, b)
	if err != nil {
		return b, err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return b, &DamageError{offset, err}
	}
	return b, nil
}

// Summary returns the trace's totals. They are stored at the end of a complete trace; any other is
// read through, and Damage then says why it ends where it does.
func (f *File) Summary() *Summary {
	if trailer, err := f.readBlock(max(0, f.Size-blockHeaderSize)); err == nil && trailer.kind == trailerBlock {
		var s Summary
		if _, err := f.readJSON(int64(trailer.position%uint64(f.Size)), summaryBlock, &s); err == nil {
			s.Complete = true
			return &s
		}
	}
	return f.Verify()
}

// Intact reports whether all blocks have their checksums, which is much quicker than Verify.
func (f *File) Intact() bool {
	var p payload
	for offset := f.firstEnd; offset < f.Size; {
		b, err := f.readBlock(offset)
		if err != nil || p.load(f, b) != nil {
			return false
		}
		offset = b.end()
	}
	return true
}

// Verify reads every block and returns the summary of what is sound.
func (f *File) Verify() *Summary {
	z := newSummarizer(f.Header)
	r := f.Reader()
	r.decoder.verifyAll = true
	for record := range r.All() {
		z.add(record)
	}
	if r.Err() != nil {
		z.note(Approximate, Incomplete)
	}
	s := z.finish()
	s.Complete = r.Err() == nil
	if r.Err() != nil {
		s.Damage = r.Err().Error()
	}
	return s
}
