package intercept

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// witness is a shell that notes the signals it gets, and ends when this process does. It is not a second cltape,
// because a signal sent to every process of that name would then seem sent to the group.
//
// A nil witness, on a machine with no shell, has seen nothing. Every signal is then passed on: twice is better
// than never.
type witness struct {
	process *exec.Cmd
	socket  *os.File
	answers *bufio.Reader
}

func startWitness() *witness {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	unix.SetNonblock(pair[0], true) // for deadlines
	ours, theirs := os.NewFile(uintptr(pair[0]), "witness"), os.NewFile(uintptr(pair[1]), "witness")
	defer theirs.Close()
	script := ""
	for _, s := range relayed {
		script += fmt.Sprintf("trap 'echo %d; interrupted=1' %[1]d; ", s)
	}
	process := exec.Command(shell, "-c", script+`while interrupted=; read line && echo end || [ "$interrupted" ]; do :; done`)
	process.Env, process.Stdin, process.Stdout = []string{}, theirs, theirs
	if process.Start() != nil {
		ours.Close()
		return nil
	}
	w := &witness{process, ours, bufio.NewReader(ours)}
	w.ask() // its traps are set once it answers
	return w
}

// ask returns the signals that came since it was last called.
func (w *witness) ask() (seen []os.Signal) {
	if w == nil {
		return nil
	}
	w.socket.SetDeadline(time.Now().Add(5 * time.Second))
	fmt.Fprintln(w.socket)
	for {
		line, _, _ := w.answers.ReadLine()
		number, err := strconv.Atoi(string(line))
		if err != nil {
			return seen
		}
		seen = append(seen, syscall.Signal(number))
	}
}

func (w *witness) dismiss() {
	if w != nil {
		w.socket.Close()
		w.process.Process.Kill() // it may be stopped
		w.process.Wait()
	}
}
