package cli

import "github.com/spf13/cobra"

func (a *app) frameCommands() []*cobra.Command { return nil }
