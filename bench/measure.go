package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// sample is what one run cost.
type sample struct {
	loop, wall, cpu time.Duration // wall and cpu cover every process that the run started
	programKiB      int64         // as the load reports it
	largestKiB      int64         // of the command and the children that it waited for
	orphanKiB       int64         // of a recorder that the shim started
	stdout          string
}

// measure runs a shell command line. With discard, what it prints goes to /dev/null.
func measure(line string, discard bool) (s sample, err error) {
	cmd := exec.Command("sh", "-c", "exec env "+line)
	var stdout, stderr bytes.Buffer
	if cmd.Stderr = &stderr; !discard {
		cmd.Stdout = &stdout
	}
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return s, fmt.Errorf("%s: %w\n%s", line, err, bytes.TrimSpace(stderr.Bytes()))
	}
	s.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	s.largestKiB = peakKiB(cmd.ProcessState)
	for {
		var usage unix.Rusage
		if _, err := unix.Wait4(-1, nil, 0, &usage); err == unix.ECHILD {
			break
		}
		s.cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		s.orphanKiB = max(s.orphanKiB, usage.Maxrss)
	}
	s.wall, s.stdout = time.Since(began), stdout.String()
	if _, result, ok := strings.Cut(s.stdout, "result "); ok {
		fmt.Sscan(result, &s.loop, &s.programKiB)
	}
	return s, nil
}

func peakKiB(state *os.ProcessState) int64 { return state.SysUsage().(*syscall.Rusage).Maxrss }

// medians returns the median of each field.
func medians(samples []sample) sample {
	median := func(field func(sample) int64) int64 {
		var values []int64
		for _, s := range samples {
			values = append(values, field(s))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return sample{
		loop:       time.Duration(median(func(s sample) int64 { return int64(s.loop) })),
		wall:       time.Duration(median(func(s sample) int64 { return int64(s.wall) })),
		cpu:        time.Duration(median(func(s sample) int64 { return int64(s.cpu) })),
		programKiB: median(func(s sample) int64 { return s.programKiB }),
		largestKiB: median(func(s sample) int64 { return s.largestKiB }),
		orphanKiB:  median(func(s sample) int64 { return s.orphanKiB }),
	}
}
