package ui

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"statewalk/internal/campaign/service"
)

// documents are those of one moment. Requests are answered from the latest, and never reach the campaign.
type documents struct {
	campaign, sweep resource
	// sweepComplete says that the sweep waits for no replies.
	sweepComplete bool
}

type resource struct {
	data    []byte
	version string
}

func newResource(data []byte) resource {
	sum := sha256.Sum256(data)
	return resource{data, fmt.Sprintf(`"%x"`, sum[:12])}
}

// ParseListen returns the address for Serve. A port alone means loopback, with or without a colon.
func ParseListen(address string) (string, error) {
	// A page cannot be off, as a service's metrics can.
	address, err := service.ParseListen(address)
	if err != nil || address == "" {
		return "", errors.New("give a port or HOST:PORT; 0.0.0.0:PORT lets other machines in")
	}
	return address, nil
}

// Serve shows the campaign until ctx ends. It calls ready once there is a page, and says whether other
// machines can reach that. They then need the token, which is in the URL.
func Serve(ctx context.Context, source Source, address string, ready func(url string, public bool)) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("serve the page: %w; --listen names another address", err)
	}
	defer listener.Close()
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	s := &site{shell: newShell(true), cookie: fmt.Sprint("statewalk-token-", bound.Port())}
	query := ""
	if !bound.Addr().IsLoopback() {
		s.token = rand.Text()
		query = "?token=" + s.token
	}
	s.name, _, _ = net.SplitHostPort(address)
	const patience = time.Minute
	server := &http.Server{Handler: s.routes(), ReadTimeout: patience, WriteTimeout: patience}

	group, working := errgroup.WithContext(ctx)
	publish := func(e *documents) {
		if s.latest.Swap(e) != nil {
			return
		}
		group.Go(func() error { return server.Serve(listener) })
		if bound.Addr().IsUnspecified() {
			bound = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), bound.Port())
		}
		ready("http://"+netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port()).String()+"/"+query, s.token != "")
	}
	group.Go(func() error {
		defer server.Close()
		return (&follower{source: source, publish: publish}).run(working)
	})
	if err := group.Wait(); ctx.Err() == nil && !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type site struct {
	shell  *shell
	latest atomic.Pointer[documents]
	// name is the host that the user gave.
	name string
	// token is empty on loopback. The cookie that keeps it is named after the port, since browsers do not tell ports apart.
	token, cookie string
}

func (s *site) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", s.page)
	routes.HandleFunc("GET /campaign.json", func(w http.ResponseWriter, r *http.Request) { s.latest.Load().campaign.serve(w, r) })
	routes.HandleFunc("GET /sweep.json", func(w http.ResponseWriter, r *http.Request) { s.latest.Load().sweep.serve(w, r) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": s.shell.Policy + "; frame-ancestors 'none'", "Cross-Origin-Resource-Policy": "same-origin",
			"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "private, no-cache",
		} {
			w.Header().Set(name, value)
		}
		switch {
		case s.token == "" && !s.answersTo(r.Host):
			http.Error(w, "statewalk ui does not answer to this host name; use the address that it printed", http.StatusForbidden)
		case s.token != "" && !s.admit(w, r):
			http.Error(w, "statewalk ui needs its token; use the address that it printed when it last started, which ends in ?token=", http.StatusForbidden)
		default:
			routes.ServeHTTP(w, r)
		}
	})
}

// admit reports whether the request has the token. A browser that has it in the address gets a cookie for its later requests.
func (s *site) admit(w http.ResponseWriter, r *http.Request) bool {
	isToken := func(given string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(s.token)) == 1 }
	if isToken(r.URL.Query().Get("token")) {
		http.SetCookie(w, &http.Cookie{Name: s.cookie, Value: s.token, HttpOnly: true, SameSite: http.SameSiteLaxMode})
		return true
	}
	cookie, err := r.Cookie(s.cookie)
	return err == nil && isToken(cookie.Value)
}

// answersTo keeps out a web site that points its own name at this machine. The port may be any, as with a tunnel.
func (s *site) answersTo(host string) bool {
	host = (&url.URL{Host: host}).Hostname()
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return strings.EqualFold(host, "localhost") || strings.EqualFold(host, s.name)
}

func (s *site) page(w http.ResponseWriter, _ *http.Request) {
	latest := s.latest.Load()
	page, err := s.shell.fill(latest.campaign.data, latest.sweep.data)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(page) // The browser may have gone.
}

func (r resource) serve(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", r.version)
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(r.data))
}
