package intercept

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cltape/cltape/trace"
	"golang.org/x/sys/unix"
)

// output is a trace file, which has a temporary name until publish.
type output struct {
	file    *os.File
	header  *trace.Header
	wanted  string
	chosen  bool   // by the user, so it replaces an earlier run's file
	path    string // once published
	special bool   // a device or a pipe, written in place
}

// outputPath returns the file that a process's settings ask for.
func outputPath(pattern, dir string, h *trace.Header) string {
	path := strings.NewReplacer("%%", "%", "%p", strconv.Itoa(h.PID), "%h", h.Host, "%r", cmp.Or(h.Rank, "0")).Replace(pattern)
	if pattern == "" {
		path = filepath.Base(cmp.Or(h.Command[0], "program"))
		if h.Rank != "" {
			path += "-" + h.Rank
		}
		path += ".cltape"
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && pattern != "" {
		return target
	}
	return path
}

// checkOutput returns an error if no trace could be written at path.
func checkOutput(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		err = errors.New("it is a folder")
	} else if err != nil || info.Mode().IsRegular() {
		err = unix.Access(filepath.Dir(path)+"/", unix.W_OK|unix.X_OK)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w; name another file with -o or CLTAPE_OUTPUT", path, err)
	}
	return nil
}

func newOutput(p *process) (o *output, err error) {
	o = &output{header: &p.header, wanted: outputPath(p.options.Output, p.runDir, &p.header), chosen: p.options.Output != ""}
	if err := checkOutput(o.wanted); err != nil {
		return nil, err
	}
	if info, err := os.Stat(o.wanted); err == nil && o.chosen && !info.Mode().IsRegular() {
		o.special = true
		o.file, err = os.OpenFile(o.wanted, os.O_WRONLY, 0)
		return o, err
	}
	if o.file, err = os.CreateTemp(filepath.Dir(o.wanted), ".cltape-*"); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", o.wanted, err)
	}
	// See trace.BeingWritten. A file system without locks only loses that courtesy.
	_ = unix.Flock(int(o.file.Fd()), unix.LOCK_EX)
	return o, nil
}

// publish gives the file its name.
func (o *output) publish() error {
	if o.special {
		o.path = o.wanted
		return nil
	}
	// Recorders that want the same name take turns.
	if dir, err := os.Open(filepath.Dir(o.wanted)); err == nil {
		defer dir.Close()
		_ = unix.Flock(int(dir.Fd()), unix.LOCK_EX)
	}
	path := o.wanted
	if !o.chosen || o.taken() {
		extension := filepath.Ext(path)
		stem := strings.TrimSuffix(path, extension)
		if o.chosen {
			stem += "." + strconv.Itoa(o.header.PID)
		}
		path = stem + extension
		for n := 2; ; n++ {
			// Making the file claims the name even where the lock does not reach.
			claim, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
			if err == nil {
				claim.Close()
				break
			} else if !errors.Is(err, fs.ErrExist) {
				return err
			}
			path = fmt.Sprintf("%s-%d%s", stem, n, extension)
		}
	}
	if err := os.Rename(o.file.Name(), path); err != nil {
		return err
	}
	o.path = path
	return nil
}

// taken reports whether the wanted name holds a trace of this run, or one that is still being written.
func (o *output) taken() bool {
	file, err := os.Open(o.wanted)
	if err != nil {
		return false
	}
	defer file.Close()
	if trace.BeingWritten(file) {
		return true
	}
	info, err := file.Stat()
	if err != nil {
		return false
	}
	earlier, err := trace.NewFile(o.wanted, file, info.Size())
	return err == nil && o.header.Run != "" && earlier.Header.Run == o.header.Run
}

// close removes a file that was never published.
func (o *output) close() error {
	if o.path == "" && !o.special {
		os.Remove(o.file.Name())
	}
	return o.file.Close()
}
