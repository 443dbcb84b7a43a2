package viewer

import (
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// The page loads nothing from elsewhere, and runs no script that is not one of its files.
const contentPolicy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// guard lets a request through only if its path begins with the secret, which it takes off. The secret is
// in the path because a cookie would also go to every other port of this machine, whoever listens there.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")

		key, _, slash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch origin := r.Header.Get("Origin"); {
		case !isLoopback(r.Host) || origin != "" && origin != "http://"+r.Host:
			http.Error(w, "cltape view answers only its own page, at localhost or 127.0.0.1. From another machine, use an SSH tunnel.", http.StatusForbidden)
		case equal(key, s.secret) && slash:
			http.StripPrefix("/"+key, next).ServeHTTP(w, r)
		case equal(key, s.secret) || equal(key, s.ticket) && s.isOwn(r):
			http.Redirect(w, r, "/"+s.secret+"/", http.StatusSeeOther)
		default:
			http.Error(w, "Open the whole address that cltape view printed. It is new at every start.", http.StatusForbidden)
		}
	})
}

func equal(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// isLoopback takes any port, since a tunnel may have another at its near end. It refuses other names
// that resolve to this machine, by which a foreign site could pass for the page.
func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || name == "127.0.0.1" || name == "::1"
}

// isOwn reports whether a request comes from a process of the user who runs the server.
func (s *Server) isOwn(r *http.Request) bool {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return false
	}
	table, err := os.ReadFile("/proc/net/tcp")
	return err == nil && owner(string(table), client, s.listener.Addr().(*net.TCPAddr).AddrPort()) == strconv.Itoa(os.Geteuid())
}

// owner returns the user id of the client's end of an open connection, from the text of /proc/net/tcp.
func owner(table string, client, server netip.AddrPort) string {
	const local, remote, state, user, established = 1, 2, 3, 7, "01"
	spell := func(a netip.AddrPort) string {
		return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(a.Addr().Unmap().AsSlice()), a.Port())
	}
	from, to := spell(client), spell(server)
	for line := range strings.Lines(table) {
		if f := strings.Fields(line); len(f) > user && f[local] == from && f[remote] == to && f[state] == established {
			return f[user]
		}
	}
	return ""
}
