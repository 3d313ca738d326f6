package cli

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/viewer"
	"github.com/shmgraph/shmgraph/graph"
)

const (
	viewerAgentName = "shmgraph view"
	defaultListen   = "127.0.0.1:7420"
	// lookPeriod is how often the viewer looks for a graph that has gone, or for the end of a transient one.
	lookPeriod = 100 * time.Millisecond
)

// errDeserted ends the viewer's stay on a transient graph, which it would otherwise keep alive.
var errDeserted = errors.New("the transient graph's last agent has left")

type viewFlags struct {
	options   viewer.Options
	tokenFile string
	open      bool
	exitOnEOF bool
}

func (f *viewFlags) addListen(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.options.Listen, "listen", defaultListen, "`address` of the viewer; port 0 picks a free one")
}

func (a *app) viewerCommands() []*cobra.Command {
	var flags viewFlags
	cmd := &cobra.Command{
		Use:   "view",
		Short: "See and edit the graph live in a web browser",
		Long: `Serve a page that shows the graph, its frames and its scene as they change, and
print the page's URL. The URL has a random token, without which nothing of the
graph is served. /metrics is for Prometheus, with the token as a bearer token.

From another machine, run 'ssh -L 7420:localhost:7420 ROBOT' and open the same URL.`,
		Example: `  shmgraph view
  shmgraph view --open --read-only
  shmgraph view --listen :9000 --token-file viewer.token`,
		Args:              operandsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			return a.runViewer(ctx, flags)
		},
	}
	flags.addListen(cmd)
	cmd.Flags().BoolVar(&flags.open, "open", false, "open the page in a browser")
	cmd.Flags().BoolVar(&flags.options.ReadOnly, "read-only", false, "refuse every edit")
	cmd.Flags().StringVar(&flags.tokenFile, "token-file", "", "keep the token in this `file`, so that it outlasts a restart")
	cmd.Flags().StringArrayVar(&flags.options.Hosts, "allow-host", nil, "a host `name` by which the viewer may be reached, besides localhost")
	cmd.Flags().BoolVar(&flags.exitOnEOF, "exit-on-eof", false, "end when standard input does, and so with the program that started the viewer")
	return []*cobra.Command{cmd}
}

// runViewer serves the graph and, at the same URL, each that takes its place.
func (a *app) runViewer(ctx context.Context, flags viewFlags) (err error) {
	a.settings.AgentName = viewerAgentName
	if flags.options.Token, err = tokenFrom(flags.tokenFile); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var current atomic.Pointer[viewer.Server]
	for {
		err := a.onGraph(func(g *graph.Graph) error {
			server, err := listen(g, flags.options)
			if err != nil {
				return err
			}
			if current.Swap(server) == nil {
				flags.options.Listen = server.Address()
				a.announceViewer(server, flags.open, "")
				if flags.exitOnEOF {
					go func() { answerParent(&current); stop() }()
				}
			}
			return serveWhileInUse(ctx, g, server)
		})
		switch {
		case errors.Is(err, graph.ErrUnlinked) || errors.Is(err, errDeserted):
			note("The graph has gone. Waiting for a new one.")
		case current.Load() == nil || !errors.Is(err, graph.ErrNoGraph):
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(5 * lookPeriod):
		}
	}
}

// answerParent gives a one-time URL for each view that is named on standard input, until that ends.
func answerParent(current *atomic.Pointer[viewer.Server]) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if json.NewEncoder(os.Stdout).Encode(map[string]string{"open": current.Load().OneTimeURL(lines.Text())}) != nil {
			return
		}
	}
}

func serveWhileInUse(ctx context.Context, g *graph.Graph, server *viewer.Server) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	stats, err := g.Stat()
	for err == nil && stats.Transient {
		select {
		case err := <-served:
			return err
		case <-time.After(lookPeriod):
		}
		var agents []graph.Agent
		if agents, err = g.Agents(); err == nil && !slices.ContainsFunc(agents, func(a graph.Agent) bool { return a.Name != viewerAgentName }) {
			err = errDeserted
		}
	}
	if err != nil {
		cancel()
	}
	return errors.Join(err, <-served)
}

// startViewer serves the demo's graph until stop is called.
func (a *app) startViewer(ctx context.Context, g *graph.Graph, flags viewFlags) (stop func() error, err error) {
	server, err := listen(g, flags.options)
	if err != nil {
		return nil, err
	}
	a.announceViewer(server, os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "", "overview")
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	return func() error { cancel(); return <-served }, nil
}

func listen(g *graph.Graph, options viewer.Options) (*viewer.Server, error) {
	options.ParseAttr = parseAttr
	server, err := viewer.Listen(g, options)
	return server, advise(err, syscall.EADDRINUSE, "Pick another port with --listen, or a free one with --listen 127.0.0.1:0.")
}

// parseAttr reads a value from the page as `shmgraph set` would.
func parseAttr(name, typeName, text string, existing []graph.AttrInfo) (graph.Attr, error) {
	given, err := newAssignment(name, typeName, text)
	if err != nil {
		return graph.Attr{}, err
	}
	attrs, err := resolve([]assignment{given}, existing)
	if err != nil {
		return graph.Attr{}, err
	}
	return attrs[0], nil
}

func (a *app) announceViewer(server *viewer.Server, open bool, view string) {
	// a.out keeps an error until the command ends.
	_ = a.print(map[string]string{"url": server.URL(view), "metrics": server.MetricsURL()}, func() { a.line("%s", server.URL(view)) })
	_ = a.out.Flush()
	if !server.Loopback() {
		warn("other hosts can connect, and the traffic is not encrypted; an SSH tunnel to the default address is safer")
	}
	if open {
		go func() {
			if err := exec.Command("xdg-open", server.OneTimeURL(view)).Run(); err != nil {
				warn("cannot open a browser: " + err.Error())
			}
		}()
	}
}

// bearerToken is RFC 6750's form, and long enough not to be guessed. Compiling it would slow every command.
const bearerToken = `^[\w.~+/-]{16,256}={0,2}$`

// tokenFrom returns the token in a file, which it creates if need be. Without a file the token is new.
func tokenFrom(path string) (string, error) {
	if path == "" {
		return rand.Text(), nil
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		token := rand.Text()
		return token, os.WriteFile(path, []byte(token+"\n"), 0o600)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if err == nil && !regexp.MustCompile(bearerToken).MatchString(token) {
		err = fmt.Errorf("%s: want one line of 16 to 256 ASCII letters and digits; remove the file to get a new token", path)
	}
	return token, err
}
