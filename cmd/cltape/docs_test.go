package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^ *```sh\n(.*?)^ *```$")
	// setUp matches the lines that fetch, build or install cltape, which the test has done its own way.
	setUp = regexp.MustCompile(`(?m)^ *(make|go install|git|cd cltape)\b.*$`)
	link  = regexp.MustCompile(`\]\(([^):#]+)[#)]`)
)

// prelude ends a page's script at the first command that fails. A closed pipe is no failure, and neither is a
// finding of diff or check. The viewer, which serves until it is interrupted, gets two seconds.
const prelude = `set -E -o pipefail
trap 'status=$?; [ $status = 141 ] || { echo "status $status from: $BASH_COMMAND" >&2; exit 1; }' ERR
cltape() {
  case $1 in
  view) timeout --preserve-status 2 cltape "$@" --no-browser ;;
  diff | check) command cltape "$@" || [ $? = 1 ] ;;
  *) command cltape "$@" ;;
  esac
}
`

// pages returns the text of the README and of the manual, by path.
func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(filepath.Join(cltest.Root(), "docs/*.md"))
	top, _ := filepath.Glob(filepath.Join(cltest.Root(), "*.md"))
	texts := map[string]string{}
	for _, path := range append(paths, top...) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

// Each page's sh blocks run as one script, in a folder that holds only the examples.
func TestCommandsInDocs(t *testing.T) {
	programs := []string{example(t, "matmul"), example(t, "pipeline"), example(t, "histogram"), example(t, "brighten")}
	for path, text := range pages(t) {
		script := ""
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			script += setUp.ReplaceAllString(block[1], "")
		}
		if strings.TrimSpace(script) == "" {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			env := cltest.PoCL(t).With("PATH=" + filepath.Dir(cltest.Binary(t)) + ":" + os.Getenv("PATH"))
			cmd := env.Command(t, "bash", "-c", prelude+script)
			cmd.Dir = t.TempDir()
			env.Run(t, append([]string{"cp", "-t", cmd.Dir}, programs...)...).Want(t, 0)
			if result := cltest.Finish(t, cmd); result.Status != 0 {
				t.Errorf("%s%s", result.Stdout, result.Stderr)
			}
		})
	}
}

func TestLinksInDocs(t *testing.T) {
	code := regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	for path, text := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(path), match[1])
			}
		}
	}
}
