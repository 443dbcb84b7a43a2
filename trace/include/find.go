package include

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/cltape/cltape/trace"
)

// File is a file that a build can include.
type File struct {
	Path    string // absolute and clean
	Content []byte
}

// Find returns the files that a build can include. The notes say what may be
// missing from them. They hold only if the build succeeds: otherwise the compiler lacked the file too.
func Find(b Build, dir trace.WorkingDir) (files []File, notes []trace.Note) {
	s := newSearch(b, dir, readRegular)
	for _, u := range s.files {
		files = append(files, File{path.Clean(u.path), u.original})
	}
	for _, problem := range s.problems {
		notes = append(notes, Incomplete(problem))
	}
	for _, r := range s.references {
		if !r.certain || len(s.problems) > 0 || r.found() != nil {
			continue
		}
		if _, literal := literalName(r.operand); literal {
			notes = append(notes, trace.Note{Text: fmt.Sprintf("the trace lacks the file of #include %.200s; unless the driver provides it, a replay cannot build that program", r.operand)})
		} else {
			notes = append(notes, Incomplete(fmt.Errorf("cannot tell which file #include %.200s means", r.operand)))
		}
	}
	return files, notes
}

// Incomplete returns the note for a build whose files could not all be collected.
func Incomplete(why error) trace.Note {
	return trace.Note{Fidelity: trace.Approximate, Text: "the trace may lack a file that a program includes: " + why.Error()}
}

// readRegular never opens a pipe or a device, whose bytes would be taken from the compiler.
func readRegular(file string, limit int) ([]byte, error) {
	info, err := os.Stat(file)
	switch {
	case err != nil || info.IsDir():
		return nil, fs.ErrNotExist
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > int64(limit):
		return nil, errTooLarge
	}
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, info.Size()))
}
