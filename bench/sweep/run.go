package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ending is how a command ended.
type ending struct {
	status         int // 128 + the signal if it was killed
	stdout, stderr string
	hung           bool
}

// lastLine returns what a command said last on stderr.
func (e ending) lastLine() string {
	text := strings.TrimSpace(e.stderr)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// run runs a command in dir and appends its output to the log there. With a limit, the command is killed
// once both the time and its CPU time have passed that, so that a busy machine excludes no test.
func (s *sweep) run(dir string, limit time.Duration, env []string, command ...string) ending {
	ctx, cancel := context.WithTimeout(s.ctx, s.hang)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), env...), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	cmd.WaitDelay = s.hang
	check(cmd.Start())
	if limit > 0 {
		seconds := uint64(limit.Seconds())
		defer time.AfterFunc(limit, func() {
			// This fails only if the process has just ended.
			_ = unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_CPU, &unix.Rlimit{Cur: seconds, Max: seconds}, nil)
		}).Stop()
	}
	if err := cmd.Wait(); cmd.ProcessState == nil {
		check(err)
	}
	e := ending{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String(), ctx.Err() != nil}
	if end := cmd.ProcessState.Sys().(syscall.WaitStatus); end.Signaled() {
		e.status = 128 + int(end.Signal())
	}
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	check(err)
	fmt.Fprintf(log, "$ %s\n%s%sexit status %d\n\n", strings.Join(append(env[:len(env):len(env)], command...), " "), e.stdout, e.stderr, e.status)
	check(log.Close())
	return e
}
