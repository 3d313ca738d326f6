package cli

import "github.com/spf13/cobra"

func (a *app) viewerCommands() []*cobra.Command { return nil }
