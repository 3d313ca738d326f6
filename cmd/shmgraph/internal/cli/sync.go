package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/replica"
)

const convertTheGraph = "Stop its agents and convert it: 'shmgraph save FILE', 'shmgraph destroy', 'SHMGRAPH_STRATEGY=mv shmgraph restore FILE'."

func (a *app) hostCommands() []*cobra.Command {
	return []*cobra.Command{
		a.keygenCommand(), a.syncCommand(), a.conflictsCommand(), a.resolveCommand(), a.historyCommand(), a.rulesCommand(), a.forgetCommand(),
	}
}

func (a *app) keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen FILE",
		Short: "Make a key for the hosts of one graph",
		Long: `Write a new key to FILE, which must not exist. Copy it to each host. Whoever has it
can read and change the graph, and hosts with the same key share one graph.`,
		Example: "  shmgraph keygen robot.key",
		Args:    operandsOfUse,
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] == "-" {
				return usagef("a key is written only to a file")
			}
			if err := replica.NewKey().Save(args[0]); err != nil {
				return advise(err, fs.ErrExist, "A key is never replaced, as other hosts may use it. Remove the file, or name another.")
			}
			note("Wrote %s. Copy it to each host, and keep it secret.", text.Name(args[0]))
			return nil
		},
	}
}

// syncFlags is what the command line says of replica.Settings.
type syncFlags struct {
	replica.Settings
	keyFile                      string
	creds, ca, cert, certKeyFile string
}

func (a *app) syncCommand() *cobra.Command {
	var given syncFlags
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Keep the graph alike on several hosts",
		Long: `Exchange the graph's changes with other hosts, until interrupted, and print what
becomes of peers, their lag and conflicts. Run one on each host. It creates the
graph if need be; one that exists must have the strategy mv.

An address is HOST, HOST:PORT or :PORT, and the default port is 4747. It is enough
for one of two hosts to name the other, and hosts relay for each other.`,
		Example: `  shmgraph sync --key robot.key --listen :4747
  shmgraph sync --key robot.key --listen :4747 --peer robot.local
  shmgraph sync --key robot.key --nats nats://10.0.0.1,nats://10.0.0.2
  shmgraph sync status`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := given.settings()
			if err != nil {
				return err
			}
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			return a.sync(ctx, settings)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&given.keyFile, "key", "", "`file` from 'shmgraph keygen'")
	flags.StringVar(&given.Listen, "listen", "", "`address` at which other hosts can reach this one")
	flags.StringSliceVar(&given.Peers, "peer", nil, "`address` that another host listens at (repeatable)")
	flags.StringVar(&a.settings.Host, "host", "", "`name` of this host in a new graph, or set SHMGRAPH_HOST (default the hostname)")
	flags.StringVar(&given.NATS, "nats", "", "`URLs` of your own NATS servers, with commas between them")
	flags.StringVar(&given.creds, "nats-creds", "", "credentials `file` for --nats")
	flags.StringVar(&given.ca, "nats-ca", "", "`file` of the authorities that sign the certificates of --nats")
	flags.StringVar(&given.cert, "nats-cert", "", "`file` of this host's certificate for --nats")
	flags.StringVar(&given.certKeyFile, "nats-key", "", "`file` of that certificate's private key")
	flags.BoolVar(&given.Hub, "hub", false, "relay for the other hosts on --nats; give it to the best connected")
	a.addCreationFlags(cmd)
	cmd.AddCommand(a.syncStatusCommand())
	return cmd
}

func (f syncFlags) settings() (settings replica.Settings, err error) {
	switch {
	case f.keyFile == "":
		return settings, usagef("missing --key FILE; 'shmgraph keygen FILE' makes one")
	case f.Listen == "" && len(f.Peers) == 0 && f.NATS == "":
		return settings, usagef("missing --listen, --peer or --nats")
	case (f.cert == "") != (f.certKeyFile == ""):
		return settings, usagef("--nats-cert and --nats-key go together")
	}
	settings = f.Settings
	if settings.Key, err = replica.ReadKey(f.keyFile); err != nil {
		return settings, fixableError{err, "Copy the key from another host, or make the first with 'shmgraph keygen FILE'."}
	}
	if info, err := os.Stat(f.keyFile); err == nil && info.Mode().IsRegular() && info.Mode()&0o004 != 0 {
		warn("every user can read " + text.Name(f.keyFile) + "; 'chmod 600' mends that")
	}
	if f.creds != "" {
		settings.NATSOptions = append(settings.NATSOptions, nats.UserCredentials(f.creds))
	}
	if f.ca != "" {
		settings.NATSOptions = append(settings.NATSOptions, nats.RootCAs(f.ca))
	}
	if f.cert != "" {
		settings.NATSOptions = append(settings.NATSOptions, nats.ClientCert(f.cert, f.certKeyFile))
	}
	if err := settings.Check(); err != nil {
		return settings, usageError{err}
	}
	return settings, nil
}

func (a *app) sync(ctx context.Context, settings replica.Settings) error {
	a.settings.AgentName, a.settings.Strategy = "sync", graph.MVRegister
	err := attach(a.settings, func(g *graph.Graph) error {
		r, err := replica.Start(g, settings)
		if err != nil {
			return err
		}
		return errors.Join(a.narrate(ctx, g, r), r.Close())
	})
	err = advise(err, graph.ErrStrategy, convertTheGraph)
	err = advise(err, fs.ErrNotExist, createTheDirectory)
	err = advise(err, syscall.EADDRINUSE, "Give --listen another port.")
	return advise(err, replica.ErrRunning, "One sync serves all of a host's agents. 'shmgraph sync status' shows it.")
}
