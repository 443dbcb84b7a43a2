// Package progress shows on a terminal how far long work has got through its traces.
//
// The line uses no escape sequences, leaves the cursor at its start, and is erased before anything else is
// printed. Work that ends or prints within a second shows nothing.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/cltape/cltape/trace"
	"golang.org/x/sys/unix"
)

const (
	patience    = time.Second
	redrawEvery = 100 * time.Millisecond
	// staleAfter is when a line goes whose reader has stopped short of the end.
	staleAfter = 5 * time.Second
	barWidth   = 30
	lineWidth  = barWidth + len("[] 100%")
)

// Line is a progress bar. Its methods may be called from several goroutines.
type Line struct {
	terminal *os.File

	mutex    sync.Mutex
	nextDraw time.Time
	stale    *time.Timer // nil unless the line is shown
}

// New returns a line that appears on terminal, if that is one.
func New(terminal *os.File) *Line { return &Line{terminal: terminal} }

// Follow makes the line show the share of the files that lies behind their readers.
func (l *Line) Follow(files []*trace.File) {
	l.nextDraw = time.Now().Add(patience)
	var done, total int64
	for _, f := range files {
		total += f.Size
		var reached int64
		f.Progress = func(offset int64) {
			l.mutex.Lock()
			defer l.mutex.Unlock()
			done, reached = done+offset-reached, offset
			if offset == f.Size {
				l.erase()
			} else if now := time.Now(); now.After(l.nextDraw) {
				l.nextDraw = now.Add(redrawEvery)
				l.draw(float64(done) / float64(total))
			}
		}
	}
}

func (l *Line) draw(share float64) {
	// This also fails for what is not the process's terminal. A job in the background would draw over the prompt.
	if group, err := unix.IoctlGetUint32(int(l.terminal.Fd()), unix.TIOCGPGRP); err != nil || int(group) != unix.Getpgrp() {
		return
	}
	fmt.Fprintf(l.terminal, "[%-*s] %3d%%\r", barWidth, strings.Repeat("=", int(share*barWidth)), int(share*100))
	if l.stale == nil {
		l.stale = time.AfterFunc(staleAfter, l.Erase)
	}
	l.stale.Reset(staleAfter)
}

func (l *Line) erase() {
	if l.stale != nil {
		l.stale.Stop()
		l.stale = nil
		fmt.Fprintf(l.terminal, "%*s\r", lineWidth, "")
	}
}

// Erase removes the line, and keeps it away for a while.
func (l *Line) Erase() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.erase()
	l.nextDraw = time.Now().Add(patience)
}

// Before returns a writer that erases the line before it writes to out, unless out is a file on disk and so
// cannot be seen.
func (l *Line) Before(out *os.File) io.Writer {
	if info, err := out.Stat(); err == nil && info.Mode().IsRegular() {
		return out
	}
	return erasing{l, out}
}

type erasing struct {
	line *Line
	out  io.Writer
}

func (e erasing) Write(p []byte) (int, error) {
	e.line.Erase()
	return e.out.Write(p)
}
