// Command sweep records and replays every test of an outside suite that passes untraced, and counts the outcomes.
// `make sweep-piglit` and `make sweep-cts` build and run it; docs/conformance.md has the method.
//
// Its folder keeps the results, which are saved after each test, and the trace and log of each test that did not match.
// A test's untraced result is taken once, so delete the folder when the suite or the runtime changes.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"
)

type sweep struct {
	ctx                context.Context
	cltape, layer, dir string
	hang               time.Duration
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s := sweep{ctx: ctx}
	flag.StringVar(&s.cltape, "cltape", "build/cltape", "the cltape to test")
	flag.StringVar(&s.layer, "layer", "build/layer.so", "the `library` built from replay/testdata/layer.c")
	flag.StringVar(&s.dir, "dir", "build/sweep", "the `folder` for results, traces and logs")
	flag.DurationVar(&s.hang, "hang", 10*time.Minute, "how long a run may take before it counts as hung")
	piglit := flag.String("piglit", "", "sweep the piglit installed in this `folder`")
	cts := flag.String("cts", "", "sweep the Khronos conformance suite built in this `folder`")
	only := flag.String("only", "", "run only the tests whose name matches this `regexp`")
	failed := flag.Bool("failed", false, "run only the tests that failed last time or have not run yet")
	flag.Parse()

	wanted, err := regexp.Compile(*only)
	check(err)
	for _, path := range []*string{&s.cltape, &s.layer, &s.dir} {
		*path, err = filepath.Abs(*path)
		check(err)
	}
	_, err = os.Stat(s.layer) // a loader would pass over a missing one in silence
	check(err)
	var tests []test
	switch {
	case *piglit != "" && *cts == "":
		tests = piglitTests(*piglit)
	case *cts != "" && *piglit == "":
		tests = ctsTests(*cts, s.quirk("khr_queue"))
	default:
		log.Fatal("name one suite, with -piglit or -cts")
	}
	check(os.MkdirAll(s.dir, 0o755))
	path := filepath.Join(s.dir, "results.json")
	all := loadResults(path)
	for i, t := range tests {
		last, tried := all[t.name]
		if !wanted.MatchString(t.name) || last.Class == excluded || *failed && tried && !last.Class.isFailure() {
			continue
		}
		r := s.try(t, tried)
		check(ctx.Err())
		all[t.name] = r
		all.save(path)
		fmt.Fprintf(os.Stderr, "%d/%d %s: %v\n", i+1, len(tests), t.name, r)
	}
	if failures := all.print(os.Stdout); failures > 0 {
		log.Fatalf("%d failed; their traces and logs are in %s", failures, s.dir)
	}
}

// quirk returns the variables that give the driver one of the layer's quirks.
func (s *sweep) quirk(name string) []string {
	return []string{"OPENCL_LAYERS=" + s.layer, "QUIRK=" + name}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
