package viewer

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"github.com/cltape/cltape/trace"
)

// client asks a server's routes directly, past the guard.
type client struct {
	t      testing.TB
	routes http.Handler
}

func newClient(t testing.TB, files ...*trace.File) client {
	s := newSession(files)
	return client{t, (&Server{files: files, session: func() *session { return s }}).routes()}
}

func (c client) try(path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	c.routes.ServeHTTP(w, httptest.NewRequest("GET", path, nil))
	return w
}

func (c client) bytes(query string) []byte {
	c.t.Helper()
	w := c.try("/api/" + query)
	if w.Code != http.StatusOK {
		c.t.Fatalf("%s: %d %s", query, w.Code, w.Body)
	}
	return w.Body.Bytes()
}

func ask[T any](c client, query string) (answer T) {
	c.t.Helper()
	if err := json.Unmarshal(c.bytes(query), &answer); err != nil {
		c.t.Fatalf("%s: %v", query, err)
	}
	return answer
}

// shown is one record of the answer to "spans".
type shown struct{ Lane, Start, End, Label, Call, Count, Busy, Dimmed float64 }

func (c client) spans(query string) []shown {
	c.t.Helper()
	data := c.bytes("spans?" + query)
	all := make([]shown, len(data)/binary.Size(shown{}))
	if _, err := binary.Decode(data, binary.LittleEndian, all); err != nil {
		c.t.Fatal(err)
	}
	return all
}

func want[T any](t testing.TB, what string, got, wanted T) {
	t.Helper()
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("%s: got %+v, want %+v", what, got, wanted)
	}
}
