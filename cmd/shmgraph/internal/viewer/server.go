// Package viewer serves a live view of a graph to web browsers, and its figures to Prometheus.
//
// One watcher, which polls and so wakes no writer, keeps a model of what exists and when it last changed. A page
// asks for a hint, fetches what it shows of the things that the hint names, and asks again. The server keeps
// nothing for a page between requests, so a slow page only skips states.
package viewer

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"golang.org/x/sync/errgroup"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/health"
	"github.com/shmgraph/shmgraph/graph/rt"
)

// bundle is the page, which `make bundle` builds from _web.
//
//go:embed dist
var bundle embed.FS

// patience is how long a client may take to send a request, or to take its reply.
const patience = time.Minute

// Options say where and how to serve.
type Options struct {
	// Listen is a TCP address. Port 0 picks a free one.
	Listen string
	// Token is what a request needs in order to get anything of the graph. The default is a random one.
	Token string
	// Hosts are names by which the server may be reached, besides localhost, IP addresses and the name in Listen.
	Hosts []string
	// ReadOnly refuses every edit.
	ReadOnly bool
	// ParseAttr reads a value that a user has typed, for an object with the existing attributes. typeName may be empty.
	ParseAttr func(name, typeName, text string, existing []graph.AttrInfo) (graph.Attr, error)
}

// Server is a viewer of one graph.
type Server struct {
	g        *graph.Graph
	options  Options
	listener net.Listener
	run      string   // tells a page that the keys it knows are from an earlier server
	tickets  sync.Map // those of OneTimeURL that are unused, each with its view
	model    *model
	follower *follower
	tree     *rt.Tree
	taker    censusTaker
	readers  chan struct{} // a turn at the graph, so that many pages take no more memory or cores than a few
}

// Listen reads the graph and opens the port. The caller must then call Serve, which closes it.
func Listen(g *graph.Graph, options Options) (*Server, error) {
	if options.Token == "" {
		options.Token = rand.Text()
	}
	host, _, err := net.SplitHostPort(options.Listen)
	if err != nil {
		return nil, err
	}
	options.Hosts = append([]string{"localhost", host}, options.Hosts...)
	s := &Server{g: g, options: options, run: rand.Text()[:8], model: newModel(), readers: make(chan struct{}, 3)}
	s.tree, s.taker.monitor = rt.New(g), health.NewMonitor(g)
	if _, err := s.taker.monitor.Sample(); err != nil { // the first sample starts the counts
		return nil, err
	}
	if s.follower, err = newFollower(g, s.model); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", options.Listen); err != nil {
		return nil, errors.Join(err, s.follower.watcher.Close())
	}
	return s, nil
}

// URL returns the page's address. view names the tab to start with, or is empty.
func (s *Server) URL(view string) string { return s.origin() + s.pagePath(view) }

// pagePath has the token in its fragment, which browsers send to nobody.
func (s *Server) pagePath(view string) string {
	fragment := url.Values{"token": {s.options.Token}}
	if view != "" {
		fragment.Set("view", view)
	}
	return "/#" + fragment.Encode()
}

// Address returns the address that the server listens on, with its port.
func (s *Server) Address() string { return s.listener.Addr().String() }

// MetricsURL returns the address for Prometheus, which must give the token as a bearer token.
func (s *Server) MetricsURL() string { return s.origin() + "/metrics" }

// Loopback reports whether only this host can connect.
func (s *Server) Loopback() bool { return s.address().IP.IsLoopback() }

func (s *Server) address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

func (s *Server) origin() string {
	if s.address().IP.IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d", s.address().Port)
	}
	return "http://" + s.address().String()
}

// Serve answers requests until ctx ends, which is no error, or the graph fails.
func (s *Server) Serve(ctx context.Context) error {
	defer s.follower.watcher.Close()
	server := &http.Server{
		Handler: s.routes(), ReadTimeout: patience, WriteTimeout: patience, MaxHeaderBytes: 256 << 10,
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.follower.run(ctx) })
	group.Go(func() error {
		if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	<-ctx.Done()
	return errors.Join(server.Close(), group.Wait())
}

func (s *Server) routes() http.Handler {
	private := http.NewServeMux()
	private.HandleFunc("GET /api/hint", s.serveHint)
	private.Handle("GET /api/structure", s.inTurn(s.structure))
	private.Handle("GET /api/object", s.inTurn(s.inspect))
	private.Handle("GET /api/text", s.inTurn(s.wholeText))
	private.Handle("GET /api/numbers", s.inTurn(s.numbers))
	private.Handle("GET /api/image", s.inTurn(s.image))
	private.Handle("GET /api/scene", s.inTurn(s.scene))
	private.Handle("GET /api/points", s.inTurn(s.points))
	private.Handle("GET /api/conflicts", s.inTurn(s.conflicts))
	private.Handle("GET /api/status", s.inTurn(s.status))
	private.HandleFunc("POST /api/edit", s.serveEdit)
	private.Handle("GET /metrics", s.metrics())

	page, _ := fs.Sub(bundle, "dist") // fails only for a malformed name
	all := http.NewServeMux()
	all.Handle("/", http.FileServerFS(page))
	all.HandleFunc("GET /open", s.redeem)
	all.Handle("/api/", s.needToken(private))
	all.Handle("/metrics", s.needToken(private))
	return s.guard(gzhttp.GzipHandler(all))
}
