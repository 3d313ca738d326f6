package viewer

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// contentPolicy lets the page run and load its own files alone, and lets no other page frame it.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// guard refuses what another web site makes a browser send.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		switch origin := r.Header.Get("Origin"); {
		case !s.knowsHost(r.Host):
			http.Error(w, "The viewer is not known by this host name. Use its IP address, or start it with --allow-host.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host:
			http.Error(w, "The viewer answers only its own page.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knowsHost passes any port, since a tunnel changes it, and any IP address, since only a name can be rebound.
func (s *Server) knowsHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	return host != "" && slices.ContainsFunc(s.options.Hosts, func(known string) bool { return strings.EqualFold(known, host) })
}

// needToken takes no cookie: a browser would send that to every other port of the host too.
func (s *Server) needToken(next http.Handler) http.Handler {
	want := []byte("Bearer " + s.options.Token)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "This needs the token in the URL that 'shmgraph view' printed.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// OneTimeURL returns an address that leads to the page once. It is for a browser's command line, which every user
// of the host can read.
func (s *Server) OneTimeURL(view string) string {
	ticket := rand.Text()
	s.tickets.Store(ticket, view)
	return s.origin() + "/open?ticket=" + ticket
}

func (s *Server) redeem(w http.ResponseWriter, r *http.Request) {
	view, unused := s.tickets.LoadAndDelete(r.URL.Query().Get("ticket"))
	if !unused {
		http.Error(w, "This link has been used. Open the URL that shmgraph printed.", http.StatusUnauthorized)
		return
	}
	http.Redirect(w, r, s.pagePath(view.(string)), http.StatusSeeOther)
}
