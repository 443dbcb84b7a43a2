package sources

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cltape/cltape/trace"
)

var (
	sourceName = regexp.MustCompile(`^[^.].*\.(cl|h)$`) // an editor's own files begin with a dot
	hashInName = regexp.MustCompile(`-([0-9a-f]{10})\.\w+$`)
)

// Edits holds new texts by the hashes of the recorded ones.
type Edits map[string][]byte

// ReadEdits returns those of a folder's files that differ from the trace's sources, and what a user should
// know of the folder.
func ReadEdits(file *trace.File, dir string) (edits Edits, remarks []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; make the folder with cltape sources", err)
	}
	l, err := List(file)
	if err != nil {
		return nil, nil, err
	}
	known, names := map[string]bool{}, map[string]string{}
	for _, s := range l.Sources {
		known[s.hash] = true
	}
	edits = Edits{}
	for _, entry := range entries {
		name := entry.Name()
		if !sourceName.MatchString(strings.ToLower(name)) {
			continue
		}
		match := hashInName.FindStringSubmatch(strings.ToLower(name))
		if match == nil {
			remarks = append(remarks, fmt.Sprintf("%s is not used, since its name lacks the ending that cltape sources gives", name))
			continue
		}
		hash := match[1]
		if !known[hash] {
			continue // it belongs to a part of the recording that was not extracted
		} else if other := names[hash]; other != "" {
			return nil, nil, fmt.Errorf("%s and %s stand for the same source; move one out of %s", other, name, dir)
		}
		names[hash] = name
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, nil, err
		}
		// Drivers put lines of their own first, after which a byte order mark is an error.
		if plain := bytes.TrimPrefix(text, []byte("\ufeff")); hashOf(text) != hash && hashOf(plain) != hash {
			edits[hash] = plain
			remarks = append(remarks, name+" replaces the recorded source")
		}
	}
	if len(names) == 0 {
		return nil, nil, fmt.Errorf("no file in %s stands for a source of %s; make the folder with cltape sources, and keep the files' names", dir, file.Path)
	} else if len(edits) == 0 {
		remarks = append(remarks, fmt.Sprintf("none of the trace's sources is changed in %s", dir))
	}
	return edits, remarks, nil
}

// Edited is a trace whose sources are loaded with edits.
type Edited struct {
	File  *trace.File
	Edits Edits
}

// LoadBlob returns a source, or the text that replaces it.
func (e Edited) LoadBlob(blob trace.Blob) ([]byte, error) {
	text, err := e.File.LoadBlob(blob)
	if edited, ok := e.Edits[hashOf(text)]; ok && err == nil {
		return bytes.Clone(edited), nil
	}
	return text, err
}
