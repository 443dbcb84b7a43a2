package intercept

/*
#include <signal.h>
#include <stdint.h>

// Go's runtime replaces most inherited dispositions before any Go code can ask for them.
static uint32_t ignored;

__attribute__((constructor)) static void note_ignored(void) {
  struct sigaction action;
  for (int s = 1; s < 32; s++)
    if (sigaction(s, 0, &action) == 0 && action.sa_handler == SIG_IGN) ignored |= 1u << s;
}

static int ignored_at_start(int s) { return ignored >> s & 1; }
*/
import "C"

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var relayed = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM}

// sameSending is how far apart two processes may get a signal that was sent to both.
const sameSending = 50 * time.Millisecond

func ignoredAtStart(s os.Signal) bool { return C.ignored_at_start(C.int(s.(syscall.Signal))) != 0 }

// relay makes a signal reach the program once, whoever sends it.
//
// The program shares this process's group, so it already has what a terminal or a job scheduler sends to the
// group, and lacks what was sent to this process alone. A signal does not say which it is. A witness in the
// same group does: it gets only the first kind.
type relay struct {
	received chan os.Signal
	witness  *witness
}

func newRelay() *relay {
	r := &relay{received: make(chan os.Signal, 16)}
	signal.Notify(r.received, relayed...)
	r.witness = startWitness() // after Notify, since a shell cannot trap a signal that it inherits ignored
	return r
}

func (r *relay) close() {
	signal.Stop(r.received)
	r.witness.dismiss()
}

// start starts a program that ignores the signals which this process was started ignoring.
func (r *relay) start(cmd *exec.Cmd) error {
	for _, s := range append([]os.Signal{unix.SIGPIPE, unix.SIGXFSZ}, relayed...) {
		if ignoredAtStart(s) {
			signal.Ignore(s)
		}
	}
	defer signal.Notify(r.received, relayed...)
	return start(cmd)
}

// forward passes signals on to the program until ctx ends.
func (r *relay) forward(ctx context.Context, program *os.Process) {
	witnessed, sentToGroup := map[os.Signal]bool{}, map[os.Signal]time.Time{}
	for {
		select {
		case s := <-r.received:
			// One sending may arrive twice: timeout(1) signals its child and then the group.
			if time.Since(sentToGroup[s]) < sameSending {
				continue
			}
			time.Sleep(sameSending)
			for _, seen := range r.witness.ask() {
				witnessed[seen] = true
			}
			if group, _ := unix.Getpgid(program.Pid); !witnessed[s] || group != unix.Getpgrp() {
				program.Signal(s)
			}
			if witnessed[s] {
				witnessed[s], sentToGroup[s] = false, time.Now()
			}
		case <-ctx.Done():
			return
		}
	}
}

// await returns when a signal comes or ctx ends. It is for after the program's end, and passes over the signal
// that may have caused that.
func (r *relay) await(ctx context.Context) {
	for began := time.Now(); ; {
		select {
		case s := <-r.received:
			if time.Since(began) > sameSending && !ignoredAtStart(s) {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}
