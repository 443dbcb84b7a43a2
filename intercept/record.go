package intercept

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/cltape/cltape/trace"
)

// Recorder records every process that a command starts.
type Recorder struct {
	listener *net.UnixListener
	env      []string
	stop     context.CancelFunc
	sessions sync.WaitGroup

	mutex      sync.Mutex
	recordings []Recording
}

// NewRecorder starts a recorder. Errors of single recordings go to warn when they happen.
func NewRecorder(o Options, warn func(error)) (*Recorder, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	// What the placeholders stand for is not known yet, so a folder named by one is checked later.
	if !strings.Contains(o.Output[:strings.LastIndex(o.Output, "/")+1], "%") {
		if err := checkOutput(outputPath(o.Output, dir, &trace.Header{Command: []string{"program"}})); err != nil {
			return nil, err
		}
	}
	library, err := Library()
	if err != nil {
		return nil, err
	}
	run := rand.Text()
	socket := "cltape-" + rand.Text()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "@" + socket})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r := &Recorder{listener: listener, stop: stop, env: append(o.environ(), "CLTAPE_SOCKET="+socket, "CLTAPE_RUN="+run+":"+dir,
		withLibrary("LD_PRELOAD", library), withLibrary("OPENCL_LAYERS", library))}
	r.sessions.Go(func() {
		for {
			conn, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			r.sessions.Go(func() { r.add(Serve(ctx, conn, warn)) })
		}
	})
	return r, nil
}

// withLibrary puts the shim last in a list of libraries. That makes it the layer nearest the program,
// and leaves a sanitizer's runtime first among the preloaded.
func withLibrary(variable, library string) string {
	list := strings.FieldsFunc(os.Getenv(variable), func(r rune) bool { return r == ':' })
	list = slices.DeleteFunc(list, func(path string) bool { return strings.HasSuffix(path, "/"+libraryName) })
	return fmt.Sprintf("%s=%s", variable, strings.Join(append(list, library), ":"))
}

// Attach makes a command that has not started run under the recorder.
func (r *Recorder) Attach(cmd *exec.Cmd) { cmd.Env = append(cmd.Environ(), r.env...) }

func (r *Recorder) add(recording Recording) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if recording.Path != "" || recording.Err != nil {
		r.recordings = append(r.recordings, recording)
	}
}

// Wait returns the recordings in the order they began, once their processes have ended. If ctx ends
// first, the traces are completed as they are. A process that begins later starts a recorder of its own.
func (r *Recorder) Wait(ctx context.Context) []Recording {
	r.listener.Close()
	defer r.stop()
	defer context.AfterFunc(ctx, r.stop)()
	r.sessions.Wait()
	slices.SortFunc(r.recordings, func(a, b Recording) int { return a.Header.Start.Compare(b.Header.Start) })
	return r.recordings
}

// ServeInherited records the one process whose shim started this program with a socket as its input.
func ServeInherited(warn func(error)) error {
	conn, err := net.FileConn(os.Stdin)
	socket, ok := conn.(*net.UnixConn)
	if err != nil || !ok {
		return fmt.Errorf("only the shim starts this command; use cltape record")
	}
	os.Stdin.Close()
	Serve(context.Background(), socket, warn)
	return nil
}
