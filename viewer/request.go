package viewer

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
)

// request is a question from the page. A bad parameter sets err, which a query checks once it has read
// them all.
type request struct {
	*session
	ctx    context.Context
	values url.Values
	err    error
}

// maxTime bounds times, so that sums of them cannot overflow.
const maxTime = 1 << 61

func (r *request) float(name string, least, most float64) float64 {
	value, err := strconv.ParseFloat(r.values.Get(name), 64)
	if err == nil && value >= least && value <= most {
		return value
	}
	if r.err == nil {
		r.err = fmt.Errorf("there is no %s %q; it must be a number from %.0f to %.0f", name, r.values.Get(name), least, most)
	}
	return least
}

func (r *request) int(name string, least, most int) int {
	return int(r.float(name, float64(least), float64(most)))
}

func (r *request) time(name string) int64 { return int64(r.float(name, -maxTime, maxTime)) }

func (r *request) store() *store { return r.stores[r.int("trace", 0, len(r.stores)-1)] }

func (r *request) call() (*store, int) {
	s := r.store()
	return s, r.int("call", 0, s.calls.len-1)
}

// query answers a request with bytes, or with a value to send as JSON.
type query func(*request) (any, error)

func (q query) serve(s *session, w http.ResponseWriter, r *http.Request) {
	answer, err := q(&request{session: s, ctx: r.Context(), values: r.URL.Query()})
	data, raw := answer.([]byte)
	if err == nil && !raw {
		data, err = json.Marshal(answer)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	if w.Header().Set("Content-Type", "application/json"); raw {
		w.Header().Set("Content-Type", "application/octet-stream")
	}
	w.Write(data)
}
