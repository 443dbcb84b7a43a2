// Package outfile writes what is derived from traces: whole or not at all, never over an input, and for
// its owner alone, since it may hold a program's source and data.
package outfile

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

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

// Write makes the file at path from what write produces. "-" is standard output.
func Write(path string, inputs []string, write func(io.Writer) error) error {
	fill := func(file *os.File) error {
		buffered := bufio.NewWriterSize(file, 256<<10)
		if err := write(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	}
	if path == "-" {
		return fill(os.Stdout)
	}
	if err := Check(path, inputs...); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(fill(file), file.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".cltape-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(fill(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
