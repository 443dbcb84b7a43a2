package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for _, path := range outputs {
		want, err := render(path)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(filepath.Join("..", root, path)); !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run: go generate ./trace/api", path)
		}
	}
}
