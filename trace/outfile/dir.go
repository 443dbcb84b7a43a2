package outfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// CheckDir returns an error unless path is free or an empty folder. What is there may be someone's edits.
func CheckDir(path string) error {
	entries, err := os.ReadDir(path)
	if len(entries) > 0 || errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%s exists; remove it, or name a new folder", path)
	} else if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(filepath.Clean(path)))
	}
	return err
}

// WriteDir makes the folder at path from what fill puts in an empty one.
func WriteDir(path string, fill func(dir string) error) error {
	if err := CheckDir(path); err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if filepath.Clean(path) == "." {
		return errors.New("the working folder cannot be replaced; name a new folder")
	}
	dir, err := os.MkdirTemp(filepath.Dir(filepath.Clean(path)), ".cltape-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer os.RemoveAll(dir)
	if err := fill(dir); err != nil {
		return err
	}
	// Unlike os.Rename, the system call replaces an empty folder, and nothing else.
	if err := syscall.Rename(dir, path); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

var unplain = regexp.MustCompile(`\W+`)

// PlainName returns a short form of a name from a trace that is safe in a path, a shell and a C identifier.
func PlainName(name string) string {
	const longest = 48
	name = unplain.ReplaceAllString(name, "_")
	return name[:min(len(name), longest)]
}
