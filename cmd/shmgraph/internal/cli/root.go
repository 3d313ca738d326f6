// Package cli holds the commands of shmgraph.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/graph"
)

// app is what all commands share: the global flags and standard output.
type app struct {
	settings graph.GraphSettings
	json     bool
	out      *bufio.Writer // keeps its first error, which the final Flush reports
	running  bool          // an error before the command runs is one of usage
}

// Run runs one command line and returns its exit status.
func Run(args []string) int {
	a := &app{out: bufio.NewWriter(os.Stdout)}
	root := a.rootCommand()
	root.SetArgs(protectNegativeNumbers(root, args))
	cmd, err := root.ExecuteC()
	if err != nil && !a.running {
		err = usageError{err}
	}
	return exitStatus(cmd, cmp.Or(err, a.out.Flush()))
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "shmgraph",
		Short: "A graph in shared memory for a robot's agents",
		Long: `shmgraph works on the graphs that a robot's agents share in memory.
There is no server: each command attaches as one more agent, and leaves.`,
		Example: `  shmgraph demo
  shmgraph load world.json
  shmgraph set base speed 0.4
  shmgraph watch base`,
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			a.running = true
			// An unset shell variable must not select the default graph.
			if a.settings.Name == "" || a.settings.Dir == "" {
				return usagef("--graph and --dir must not be empty")
			}
			return nil
		},
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}

	flags := root.PersistentFlags()
	flags.StringVarP(&a.settings.Name, "graph", "g", cmp.Or(os.Getenv("SHMGRAPH_NAME"), "default"), "`name` of the graph, or set SHMGRAPH_NAME")
	flags.StringVar(&a.settings.Dir, "dir", cmp.Or(os.Getenv("SHMGRAPH_DIR"), "/dev/shm"), "`directory` of the graphs, or set SHMGRAPH_DIR")
	flags.StringVar(&a.settings.Group, "group", "", "Unix `group` that shares the graph")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	completeFlag(root, "graph", a.graphNames)
	cobra.CheckErr(root.MarkPersistentFlagDirname("dir"))

	addGroup(root, "Look:", a.lsCommand(), a.getCommand(nodeTarget), a.watchCommand(), a.demoCommand())
	addGroup(root, "Change:", a.setCommand(nodeTarget), a.unsetCommand(nodeTarget), a.nodeCommand(), a.edgeCommand())
	addGroup(root, "Files:", a.loadCommand(), a.dumpCommand(), a.saveCommand(), a.restoreCommand())
	addGroup(root, "Look:", a.viewerCommands()...)
	addGroup(root, "Look:", a.frameCommands()...)
	addGroup(root, "Files:", a.recordingCommands()...)
	addGroup(root, "Hosts:", a.hostCommands()...)
	addGroup(root, "Manage:", a.graphsCommand(), a.agentsCommand(), a.statCommand(), a.checkCommand(), a.destroyCommand())
	root.AddCommand(a.demoAgentCommand())
	adoptBuiltInCommands(root)
	return root
}

// adoptBuiltInCommands gives cobra's help and completion commands examples, and makes them refuse a wrong name.
func adoptBuiltInCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  shmgraph help edge add"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			cmd.Example = "  source <(shmgraph completion bash)"
			withSubcommands(cmd)
		}
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	if !root.ContainsGroup(title) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
	}
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// withSubcommands makes parent refuse an unknown subcommand; cobra would print help and succeed.
func withSubcommands(parent *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	parent.Args = cobra.NoArgs
	parent.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	parent.AddCommand(commands...)
	return parent
}

// untilInterrupted returns a context that the first Ctrl-C or SIGTERM ends. A second one ends the process.
func untilInterrupted(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
