package viewer

import (
	"io"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/tracetest"
)

func TestGuard(t *testing.T) {
	s, err := Listen([]*trace.File{tracetest.New(trace.Header{Command: []string{"confidential"}}).File(t)}, 0)
	if err != nil {
		t.Fatal(err)
	}
	go s.Serve(t.Context())
	own := netip.MustParseAddrPort(s.listener.Addr().String())
	want(t, "loopback", own.Addr().IsLoopback(), true)
	if _, err := Listen(s.files, own.Port()); err == nil || !strings.Contains(err.Error(), "--port") {
		t.Errorf("a port in use gives %v", err)
	}

	const session = "/api/session"
	for _, test := range []struct {
		path, host, origin string
		status             int
	}{
		{s.secret + session, "", "", http.StatusOK},
		{s.secret + session, "", "http://" + own.String(), http.StatusOK},
		{s.secret + session, "localhost:9", "http://localhost:9", http.StatusOK}, // as through a tunnel
		{s.secret + session, "[::1]:9", "", http.StatusOK},
		{s.secret + session, "site.test", "", http.StatusForbidden},
		{s.secret + session, "localhost.site.test:9", "", http.StatusForbidden},
		{s.secret + session, "", "http://site.test", http.StatusForbidden},
		{s.secret + session, "", "http://127.0.0.1:9", http.StatusForbidden},
		{s.secret + session, "", "null", http.StatusForbidden},
		{s.secret[1:] + session, "", "", http.StatusForbidden},
		{session[1:], "", "", http.StatusForbidden},
		{"export/pprof", "", "", http.StatusForbidden},
		{"", "", "", http.StatusForbidden},
		{s.secret, "", "", http.StatusSeeOther},
		{s.ticket, "", "", http.StatusSeeOther},
		{s.ticket + session, "", "", http.StatusSeeOther},
	} {
		// Every request goes to the test's own port, whatever its headers say.
		r, _ := http.NewRequest("GET", s.address(test.path), nil)
		if r.Host = test.host; test.origin != "" {
			r.Header.Set("Origin", test.origin)
		}
		response, err := new(http.Transport).RoundTrip(r)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != test.status || strings.Contains(string(body), "confidential") != (test.status == http.StatusOK) {
			t.Errorf("%+v: %s: %.80s", test, response.Status, body)
		}
	}
}

func TestOwnerOfAConnection(t *testing.T) {
	const table = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:1F90 0100007F:C350 01 00000000:00000000 00:00000000 00000000  1000        0 11
   1: 0100007F:C350 0100007F:1F90 01 00000000:00000000 00:00000000 00000000  1001        0 12
   2: 0100007F:C351 0100007F:1F90 05 00000000:00000000 00:00000000 00000000     0        0 0
`
	server := netip.MustParseAddrPort("127.0.0.1:8080")
	want(t, "another user's client", owner(table, netip.MustParseAddrPort("127.0.0.1:50000"), server), "1001")
	want(t, "a closed client, which the kernel lists as root's", owner(table, netip.MustParseAddrPort("127.0.0.1:50001"), server), "")
}

func TestTheBrowserIsNotGivenTheSecret(t *testing.T) {
	s, err := Listen(nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer s.listener.Close()
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/xdg-open", []byte("#!/bin/sh\nprintf %s \"$*\" >\"$0.given\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("BROWSER", "any")
	if err := s.OpenBrowser(); err != nil {
		t.Fatal(err)
	}
	given, _ := os.ReadFile(dir + "/xdg-open.given")
	want(t, "arguments", string(given), s.address(s.ticket))
}
