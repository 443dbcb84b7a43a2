package viewer

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime/debug"
	"sync"
	"time"

	"github.com/cltape/cltape/formats"
	"github.com/cltape/cltape/trace"
)

//go:embed page
var page embed.FS

var queries = map[string]query{
	"session":   func(r *request) (any, error) { return r.session, nil },
	"findings":  findings,
	"compare":   comparison,
	"spans":     spans,
	"match":     nextMatch,
	"neighbour": neighbour,
	"range":     shares,
	"kernel":    kernelLaunches,
	"calls":     callList,
	"call":      callDetail,
	"arguments": launchArguments,
	"contents":  contentGrid,
	"source":    launchSource,
}

// Server serves the viewer on a loopback port.
type Server struct {
	files    []*trace.File
	listener net.Listener
	secret   string
	// ticket leads to the secret, but only for this user. A browser is started with it, because everyone
	// can read a command line.
	ticket  string
	session func() *session
}

// Listen takes a port, or any free one for 0, on which to show one or more traces.
func Listen(files []*trace.File, port uint16) (*Server, error) {
	listener, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --port, or leave it out to get a free one", err)
	}
	return &Server{files, listener, rand.Text(), rand.Text(), sync.OnceValue(func() *session { return newSession(files) })}, nil
}

// URL returns the address of the page. Whoever has it and can reach the port can read the traces.
func (s *Server) URL() string { return s.address(s.secret) + "/" }

func (s *Server) address(key string) string {
	return "http://" + s.listener.Addr().String() + "/" + key
}

// OpenBrowser shows the page in the user's browser, if there is a desktop.
func (s *Server) OpenBrowser() error {
	// With no desktop, xdg-open would take over the terminal with a text browser.
	if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY")+os.Getenv("BROWSER") == "" {
		return nil
	}
	if err := exec.Command("xdg-open", s.address(s.ticket)).Run(); err != nil {
		return fmt.Errorf("could not start a browser (%w); open the address yourself", err)
	}
	return nil
}

// Serve loads the traces and answers requests until the context ends.
func (s *Server) Serve(ctx context.Context) error {
	// A heap without pointers is cheap to collect, and by default garbage would grow as large as the traces.
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	go s.session()
	server := &http.Server{Handler: s.guard(s.routes()), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	files, _ := fs.Sub(page, "page")
	mux.Handle("GET /", http.FileServerFS(files))
	for name, q := range queries {
		mux.HandleFunc("GET /api/"+name, func(w http.ResponseWriter, r *http.Request) { q.serve(s.session(), w, r) })
	}
	for _, format := range formats.Exports {
		mux.HandleFunc("GET /export/"+format.Name, func(w http.ResponseWriter, _ *http.Request) { s.download(w, format) })
	}
	return mux
}
