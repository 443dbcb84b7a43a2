// Package outfile writes what is derived from traces: whole or not at all, never over an input, and for
// its owner alone, since it may hold a program's source and data.
package outfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cltape/cltape/trace"
	"golang.org/x/sys/unix"
)

// Stdout is the path that stands for standard output.
const Stdout = "-"

// tempPrefix begins the name of what is not whole yet.
const tempPrefix = ".cltape-"

// Check returns an error if path is one of the inputs, under whatever name, or is a folder.
func Check(path string, inputs ...string) error {
	target, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if target.IsDir() {
		return fmt.Errorf("%s is a folder; name a file to write", path)
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, target) {
			return fmt.Errorf("%s is the input; name another file to write", path)
		}
	}
	return nil
}

// CheckWritable returns the error that Write would begin with, so that long work is not done in vain.
func CheckWritable(path string, inputs ...string) error {
	if path == Stdout {
		return nil
	}
	if err := Check(path, inputs...); err != nil || isStream(path) {
		return err
	}
	return checkFolderOf(path, resolve(path))
}

// CheckNoTrace returns an error if path holds a trace, which a slip in naming an export would destroy.
func CheckNoTrace(path string) error {
	if path == Stdout || isStream(path) {
		return nil
	}
	f, err := trace.Open(path)
	if err != nil {
		return nil
	}
	f.Close()
	return fmt.Errorf("%s is a trace, which this would replace; name another file to write", path)
}

// checkFolderOf returns an error that names path unless a file can be made beside its target.
func checkFolderOf(path, target string) error {
	folder := filepath.Dir(target)
	switch err := unix.Access(folder+"/", unix.W_OK|unix.X_OK); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot write %s: there is no folder %s; make it first", path, folder)
	case err != nil:
		return cannotWrite(path, err)
	}
	return nil
}

// cannotWrite leaves out the temporary name, which means nothing to the user.
func cannotWrite(path string, err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot write %s: %w; name another place with -o", path, err)
}

// resolve returns where a link leads, so that the link stays.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// isStream reports whether path is a pipe or a device, which cannot be replaced.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// Write makes the file at path from what write produces.
func Write(path string, inputs []string, write func(io.Writer) error) error {
	fill := func(file *os.File) error {
		buffered := bufio.NewWriterSize(file, 256<<10)
		if err := write(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	}
	if err := CheckWritable(path, inputs...); err != nil {
		return err
	}
	switch {
	case path == Stdout || path == os.Stdout.Name():
		return fill(os.Stdout)
	case isStream(path):
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return cannotWrite(path, err)
		}
		return cmp.Or(fill(file), file.Close())
	}
	return replace(path, fill)
}

// replace fills a new file, and then puts it at path. Where the file system allows, the file has no name
// until it is whole, so that nothing is left of it if the process is interrupted.
func replace(path string, fill func(*os.File) error) error {
	target := resolve(path)
	temp := filepath.Join(filepath.Dir(target), tempPrefix+rand.Text())
	defer os.Remove(temp)
	fd, err := unix.Open(filepath.Dir(target), unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	unnamed := err == nil
	if !unnamed {
		if fd, err = unix.Open(temp, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY|unix.O_CLOEXEC, 0o600); err != nil {
			return cannotWrite(path, err)
		}
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	if err := fill(file); err != nil {
		return err
	}
	if unnamed {
		err = unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", fd), unix.AT_FDCWD, temp, unix.AT_SYMLINK_FOLLOW)
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		err = os.Rename(temp, target)
	}
	if err != nil {
		return cannotWrite(path, err)
	}
	return nil
}
