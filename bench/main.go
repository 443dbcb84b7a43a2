// Command bench measures what cltape costs. It runs each load untraced, under cltape and under any
// peers, interleaved, and prints medians. `make bench` builds and runs it; docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

// named is a command line with a label.
type named struct{ name, command string }

type bench struct {
	cltape, loads, shim string
	runs                int
	scale               float64
	peers, programs     []named
}

func namedFlag(list *[]named) func(string) error {
	return func(value string) error {
		name, command, ok := strings.Cut(value, "=")
		if !ok {
			return fmt.Errorf("want NAME=COMMAND")
		}
		*list = append(*list, named{name, command})
		return nil
	}
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.cltape, "cltape", "build/cltape", "the cltape to measure")
	flag.StringVar(&b.loads, "loads", "build/loads", "the program built from bench/loads")
	flag.IntVar(&b.runs, "runs", 5, "runs of each variant")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies the size of every load")
	flag.Func("peer", "`NAME=COMMAND` that runs the program appended to it under another tool; may be repeated", namedFlag(&b.peers))
	flag.Func("program", "`NAME=COMMAND` to time whole, as one more load; may be repeated", namedFlag(&b.programs))
	only := flag.String("only", "", "run only the loads whose name matches this `regexp`")
	dir := flag.String("dir", "", "`folder` on the disk to write traces to (default: the temporary folder)")
	flag.Parse()

	wanted, err := regexp.Compile(*only)
	check(err)
	b.cltape, err = filepath.Abs(b.cltape)
	check(err)
	b.loads, err = filepath.Abs(b.loads)
	check(err)
	shim, err := exec.Command(b.cltape, "shim").Output()
	check(err)
	b.shim = strings.TrimSpace(string(shim))
	work, err := os.MkdirTemp(*dir, "cltape-bench")
	check(err)
	defer os.RemoveAll(work)
	check(os.Chdir(work))
	// The recorder of a bare preload is nobody's child. This makes it ours, so that its work is counted.
	check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))

	for _, l := range b.allLoads() {
		if wanted.MatchString(l.name) {
			b.compare(l)
		}
	}
	if wanted.MatchString("readers") {
		b.readers()
	}
	if wanted.MatchString("shapes") {
		b.readShapes()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
