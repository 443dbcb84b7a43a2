package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
)

// load is something to time, and the variants that it has besides the usual ones.
type load struct {
	name, about string
	operations  int64
	callsEach   int64    // that the trace must hold, or a call was lost
	floor       string   // a scenario that does the unavoidable part of the work without cltape
	options     []string // of record, each a variant
	replay      bool
	peers       bool
	command     string // of a whole program, instead of a scenario
}

func (b *bench) allLoads() []load {
	loads := []load{
		{name: "setarg", about: "clSetKernelArg", operations: 21_000_000, callsEach: 1, peers: true},
		{name: "setarg_threads", about: "clSetKernelArg from each of 8 threads at once", operations: 3_000_000, callsEach: 8},
		{name: "cheap_calls", about: "a retain, a release, a query or an argument of local memory", operations: 10_000_000, callsEach: 1, peers: true},
		{name: "round_trip", about: "a small write, a launch and a small read, chained by events", operations: 100_000, callsEach: 9, replay: true, peers: true},
		{name: "launch", about: "three arguments and a tiny launch, 20 frames deep, with a clFinish every 1,000", operations: 300_000, callsEach: 4,
			floor: "launch_timed", options: []string{"--timing sampled", "--timing off", "--stacks"}, replay: true, peers: true},
		{name: "upload_new", about: "a blocking write of 32 MiB of new, incompressible data", operations: 48, callsEach: 1, floor: "plain_write", replay: true},
		{name: "upload_same", about: "a blocking write of the same 32 MiB", operations: 200, callsEach: 1, replay: true},
		{name: "shared_memory", about: "a launch and a clFinish with 1 GiB of untouched shared memory live", operations: 1000, callsEach: 3},
	}
	for i := range loads {
		loads[i].operations = max(1, int64(float64(loads[i].operations)*b.scale))
	}
	loads = append(loads, load{name: "nothing", about: "start-up and shutdown", operations: 1, callsEach: 1, peers: true})
	for _, p := range b.programs {
		loads = append(loads, load{name: p.name, about: p.command, operations: 1, callsEach: 1, command: p.command, peers: true,
			options: []string{"--no-data", "--no-data --timing off"}})
	}
	return loads
}

const traceFile, shortTrace = "load.cltape", "short.cltape"

func (b *bench) scenario(name string, operations int64) string {
	return fmt.Sprint(text.ShellWords(b.loads), " ", name, " ", operations)
}

func (b *bench) record(file, options string) string {
	return text.ShellWords(b.cltape) + " record -o " + file + " " + options + " -- "
}

func (b *bench) variants(l load) []named {
	program := l.command
	if program == "" {
		program = b.scenario(l.name, l.operations)
	}
	variants := []named{{"untraced", program}}
	if l.floor != "" {
		variants = append(variants, named{"floor: " + l.floor, b.scenario(l.floor, l.operations)})
	}
	variants = append(variants, named{"record", b.record(traceFile, "") + program})
	if l.replay {
		variants = append(variants, named{"replay", text.ShellWords(b.cltape) + " replay " + traceFile})
	}
	variants = append(variants, named{"preload", "LD_PRELOAD=" + text.ShellWords(b.shim) + " CLTAPE_OUTPUT=" + traceFile + " " + program})
	for _, option := range l.options {
		variants = append(variants, named{"record " + option, b.record(traceFile, option) + program})
	}
	for _, peer := range b.peers {
		if l.peers {
			variants = append(variants, named{peer.name, peer.command + " " + program})
		}
	}
	return variants
}

// runVariant runs a variant once, and returns the size of the trace if it made one.
func (b *bench) runVariant(l load, v named) (sample, int64, error) {
	if v.name == "replay" {
		s, err := b.replayLoop(l, v)
		return s, 0, err
	}
	// Deleting and writing back the last run's files is not this run's cost.
	leftovers, _ := filepath.Glob("*")
	for _, name := range leftovers {
		os.RemoveAll(name)
	}
	s, err := measure(v.command, false)
	f, absent := trace.Open(traceFile)
	if err != nil || absent != nil {
		return s, 0, err
	}
	defer f.Close()
	if summary := f.Summary(); !summary.Complete || summary.Calls < l.operations*l.callsEach {
		err = fmt.Errorf("%s lost calls: the trace has %d of %d", v.name, summary.Calls, l.operations*l.callsEach)
	}
	return s, f.Size, err
}

// replayLoop takes as a replay's loop all the time that it needs beyond a replay of no operations.
func (b *bench) replayLoop(l load, v named) (s sample, err error) {
	if s, err = measure(v.command, true); err != nil {
		return s, err
	}
	if _, err = measure(b.record(shortTrace, "")+b.scenario(l.name, 0), true); err != nil {
		return s, err
	}
	short, err := measure(text.ShellWords(b.cltape)+" replay "+shortTrace, true)
	s.loop = s.wall - short.wall
	return s, err
}

func (b *bench) compare(l load) {
	fmt.Printf("%s: %s × %s\n", l.name, text.Count(l.operations), l.about)
	variants := b.variants(l)
	samples, sizes := make([][]sample, len(variants)), make([]int64, len(variants))
	for range b.runs {
		for i, v := range variants {
			s, size, err := b.runVariant(l, v)
			if err != nil {
				fmt.Printf("  not measured: %v\n\n", err)
				return
			}
			if l.command != "" || l.name == "nothing" {
				s.loop = s.wall
			}
			samples[i], sizes[i] = append(samples[i], s), size
		}
	}

	t := text.Table{Align: "lrrrrrrrr", Indent: "  "}
	t.Row("", "each", "added", "ratio", "whole run", "all CPU", "program", "recorder", "trace, each")
	base := medians(samples[0])
	for i, v := range variants {
		m := medians(samples[i])
		t.Row(v.name, per(m.loop, l.operations), per(m.loop-base.loop, l.operations), fmt.Sprintf("%.2f", float64(m.loop)/float64(base.loop)),
			per(m.wall, 1), per(m.cpu, 1), kibibytes(m.programKiB), kibibytes(m.orphanKiB), bytesEach(sizes[i], l.operations))
	}
	t.Print(os.Stdout)
	fmt.Println()
}

func per(d time.Duration, n int64) string { return text.Duration((int64(d) + n/2) / n) }

func kibibytes(n int64) string {
	if n == 0 {
		return ""
	}
	return text.Bytes(uint64(n) << 10)
}

func bytesEach(size, n int64) string {
	if each := float64(size) / float64(n); size == 0 {
		return ""
	} else if each < 1000 {
		return fmt.Sprintf("%.1f B", each)
	}
	return text.Bytes(uint64(size / n))
}
