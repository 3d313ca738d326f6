// Command shmgraph loads, inspects, edits, watches, checks and saves shared-memory graphs.
// Run "shmgraph help" for its commands.
package main

import (
	"os"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:]))
}
