package outfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// CheckDir returns an error unless path is free or an empty folder. What is there may be someone's edits.
func CheckDir(path string) error {
	entries, _ := os.ReadDir(path)
	if info, err := os.Stat(path); len(entries) > 0 || err == nil && !info.IsDir() {
		return fmt.Errorf("%s exists; name a new or an empty folder", path)
	}
	target := resolve(filepath.Clean(path))
	if target == "." {
		return errors.New("the working folder cannot be replaced; name a new folder")
	}
	return checkFolderOf(path, target)
}

// WriteDir makes the folder at path from what fill puts in an empty one.
func WriteDir(path string, fill func(dir string) error) error {
	if err := CheckDir(path); err != nil {
		return err
	}
	target := resolve(filepath.Clean(path))
	dir, err := os.MkdirTemp(filepath.Dir(target), tempPrefix)
	if err != nil {
		return cannotWrite(path, err)
	}
	defer os.RemoveAll(dir)
	if err := fill(dir); err != nil {
		return err
	}
	// Unlike os.Rename, the system call replaces an empty folder, and nothing else.
	if err := syscall.Rename(dir, target); err != nil {
		return cannotWrite(path, err)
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
